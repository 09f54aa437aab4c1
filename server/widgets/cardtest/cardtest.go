// Package cardtest shows a card in Chromium, under the small MCP Apps host in host.html.
package cardtest

import (
	"context"
	_ "embed" // for host.html
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp"

	"devspace/server/browsertest"
)

//go:embed host.html
var hostPage string

// csp is the policy that MCP Apps gives a card that declares no domains.
const csp = "default-src 'none'; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; " +
	"img-src 'self' data:; media-src 'self' data:; connect-src 'none'"

// CallTool answers a card's own tool call with an MCP result. The host rejects the call with an error's text.
type CallTool func(ctx context.Context, name string, input map[string]any) (any, error)

// Show loads the host in tab, gives the card a tool's input and result, and returns the card's frame once it is drawn.
func Show(t testing.TB, tab *browsertest.Tab, card string, input, result any, call CallTool) *browsertest.Tab {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, hostPage) })
	mux.HandleFunc("GET /card", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", csp)
		fmt.Fprint(w, card)
	})
	mux.HandleFunc("GET /first", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]any{"input": input, "result": result})
	})
	mux.HandleFunc("POST /call", func(w http.ResponseWriter, r *http.Request) {
		var params struct {
			Name      string
			Arguments map[string]any
		}
		_ = json.NewDecoder(r.Body).Decode(&params) // the host page wrote it
		answer, err := call(r.Context(), params.Name, params.Arguments)
		if err != nil {
			answer = map[string]string{"rejection": err.Error()}
		}
		_ = json.NewEncoder(w).Encode(answer)
	})
	host := httptest.NewServer(mux)
	t.Cleanup(func() {
		tab.Do(chromedp.Navigate("about:blank")) // a call that lost its host would show on the console
		host.CloseClientConnections()
		host.Close()
	})

	tab.Go(host.URL)
	tab.Wait("initialized")
	frame := tab.Frame()
	frame.See("h1, [role=alert]")
	return frame
}

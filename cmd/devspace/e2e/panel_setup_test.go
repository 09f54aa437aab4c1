package e2e

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"devspace/oauth/oauthtest"
	"devspace/server/browsertest"
)

func TestPanelChecklistTicksItself(t *testing.T) {
	browsertest.Parallel(t)
	var connected atomic.Bool
	s := newServer(t, "DEVSPACE_ALLOWED_ROOTS=")
	target, _ := url.Parse(s.url)
	tunnel := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !connected.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	defer tunnel.Close()
	trust := newFolder(t, s.home, "trust")
	trust.write("tunnel.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: tunnel.Certificate().Raw})))
	s.start("SSL_CERT_FILE=" + trust.path("tunnel.pem"))

	b := signedInPanel(t, s)
	for _, page := range [][2]string{
		{"activity", "No call yet"}, {"changes", "No patches yet"}, {"access", "Nothing is approved"}, {"projects", "No Project"},
	} {
		b.visit("/" + page[0])
		b.See(".empty", page[1])
		b.look(page[0] + "-empty")
	}
	b.visit("/")
	b.SeeCount(".tick:not(.done)", 5)
	b.look("work-new")
	b.visit("/system")
	b.See("#health li", "ok", "Postgres")
	b.See("#health li", "ok", "Runner local")
	b.See("#health li", "not used", "Container engine")
	b.SeeCount(".tick:not(.done)", 5)
	b.Want("setup.innerText.includes('compose')", "false") // a stack would collide with this server's ports
	b.look("connection-new")
	s.cli("config", "set", "allowedRoots", s.root)
	s.cli("config", "set", "publicBaseUrl", tunnel.URL)
	b.See("#setup", tunnel.URL+"/mcp", "did not answer", "502 Bad Gateway")
	b.SeeCount(".tick.done", 2)
	connected.Store(true)
	g := s.approve(t, []string{"alpha"})
	b.SeeCount(".tick.done", 4)
	g.chat().ok("list_projects", nil)
	b.SeeCount(".tick.done", 5)
	b.look("connection")
	b.Eval("navigator.clipboard.writeText = async text => window.copied = text")
	b.press("[data-copy]")
	b.Wait(fmt.Sprintf("copied == %q", tunnel.URL+"/mcp"))
	b.visit("/")
	b.Wait(loaded + " && document.querySelector('#chats .empty') && !document.querySelector('.tick')")
}

func TestPanelSaysWhyChatGPTCannotConnect(t *testing.T) {
	browsertest.Parallel(t)
	cloudflared := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/ready" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, `{"hostname": "quick.invalid"}`)
	}))
	defer cloudflared.Close()
	s := startServer(t, "DEVSPACE_TUNNEL_METRICS_URL="+cloudflared.URL)
	client := oauthtest.New(t, s.url, s.password)
	client.Register(map[string]any{"redirect_uris": []string{"https://other.example/" + browsertest.Markup}})
	client.Token(url.Values{"resource": {"https://old.example/mcp"}})

	b := signedInPanel(t, s)
	b.See("#setup", "There is none for ChatGPT yet", "not connected to Cloudflare", "port 7844")
	b.See("#refusals li", "redirect URI", "https://other.example/", "registration")
	b.See("#refusals li:first-child", "resource", "https://old.example/mcp", "DEVSPACE_OAUTH_RESOURCE_URL")
	b.look("work-refusals")
	b.visit("/doctor")
	b.See("#checks li", "warning", "not connected to Cloudflare")
	report := s.cli("doctor")
	if !strings.Contains(report, "not connected to Cloudflare") || strings.Contains(report+s.log(), "quick.invalid") {
		t.Errorf("only the missing connection should be named:\n%s\n%s", report, s.log())
	}
}

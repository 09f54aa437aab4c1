package server

import (
	"cmp"
	"log/slog"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/felixge/httpsnoop"
	"github.com/gorilla/websocket"

	"devspace/oauth"
	"devspace/runner/api/clip"
	"devspace/server/config"
)

var (
	assetEndings = []string{".css", ".js", ".ico", ".svg", ".png"}
	probePaths   = []string{"/healthz", "/readyz", "/metrics"}
)

// logRequests logs each request's path, and never its query or headers, where secrets travel.
func logRequests(settings func() *config.Settings, log *slog.Logger, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s := settings()
		if !s.Log.Requests || (!s.Log.Assets && slices.Contains(assetEndings, path.Ext(r.URL.Path))) {
			next.ServeHTTP(w, r)
			return
		}
		served := httpsnoop.CaptureMetrics(next, w, r)
		// A websocket writes its 101 to the hijacked connection, where httpsnoop cannot see it.
		if served.Code == http.StatusOK && served.Written == 0 && websocket.IsWebSocketUpgrade(r) {
			served.Code = http.StatusSwitchingProtocols
		}
		level := slog.LevelInfo
		polled := slices.Contains(probePaths, r.URL.Path) ||
			r.Method == http.MethodGet && strings.HasPrefix(r.URL.Path, "/parts/")
		if served.Code == http.StatusOK && polled {
			level = slog.LevelDebug // health checks and an open panel come every few seconds
		}
		log.Log(r.Context(), level, "request", "method", clip.Head(r.Method, 16), "path", clip.Head(r.URL.Path, 200),
			"status", served.Code, "ms", served.Duration.Milliseconds(),
			"address", cmp.Or(oauth.CallerAddress(r, s.TrustProxy), r.RemoteAddr))
	})
}

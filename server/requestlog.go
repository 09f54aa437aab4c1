package server

import (
	"bufio"
	"cmp"
	"log/slog"
	"net"
	"net/http"
	"path"
	"slices"
	"time"

	"devspace/oauth"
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
		began, recorder := time.Now(), &statusRecorder{ResponseWriter: w, status: http.StatusOK}
		next.ServeHTTP(recorder, r)
		level := slog.LevelInfo
		if recorder.status == http.StatusOK && slices.Contains(probePaths, r.URL.Path) {
			level = slog.LevelDebug // health checks come every few seconds
		}
		log.LogAttrs(r.Context(), level, "request",
			slog.String("method", r.Method[:min(len(r.Method), 16)]), slog.String("path", r.URL.Path[:min(len(r.URL.Path), 200)]),
			slog.Int("status", recorder.status), slog.Int64("ms", time.Since(began).Milliseconds()),
			slog.String("address", cmp.Or(oauth.CallerAddress(r, s), r.RemoteAddr)))
	})
}

type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (r *statusRecorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

// Hijack is how a websocket takes the connection.
func (r *statusRecorder) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	r.status = http.StatusSwitchingProtocols
	return http.NewResponseController(r.ResponseWriter).Hijack()
}

func (r *statusRecorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }

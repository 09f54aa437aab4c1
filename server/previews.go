package server

import (
	"net"
	"net/http"
	"strconv"
	"time"
)

// openPreviews gives previews their port. They are a convenience, so the server goes on without if it is taken.
func (e *Edge) openPreviews(app *App) {
	settings, log := e.config.Settings(), e.config.Logger()
	if settings.PreviewPort == 0 {
		return
	}
	if settings.PreviewsOnControlPort {
		app.env.PreviewPort.Store(int32(settings.ControlPort))
		return
	}
	// A browser takes a name under localhost for this address, whatever the other ports bind.
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(settings.PreviewPort)))
	if err != nil {
		log.Warn("dev servers in containers cannot be opened; choose a free DEVSPACE_PREVIEW_PORT", "error", err)
		return
	}
	server := newHTTPServer(http.HandlerFunc(app.servePreview), log)
	e.servers = append(e.servers, server)
	app.env.PreviewPort.Store(int32(settings.PreviewPort))
	go func() { _ = server.Serve(listener) }() // it ends at Close
}

// previewsOr takes the requests for a preview's host name away from the control port, which would refuse them.
// Compose needs this: a published port of their own would stop the whole stack if it were taken.
func (e *Edge) previewsOr(control http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		e.mu.RLock()
		app := e.app
		e.mu.RUnlock()
		if app != nil {
			if _, _, isPreview := app.env.ParsePreviewHost(hostName(r.Host)); isPreview {
				app.servePreview(w, r)
				return
			}
		}
		control.ServeHTTP(w, r)
	})
}

// servePreview logs nothing, since the host name is the credential.
func (a *App) servePreview(w http.ResponseWriter, r *http.Request) {
	if wasForwarded(r) {
		http.Error(w, "Previews open only on this machine, and never through a proxy or tunnel.", http.StatusForbidden)
		return
	}
	// Event streams and uploads may outlast the port's timeouts. These fail only if the browser has gone.
	connection := http.NewResponseController(w)
	_ = connection.SetReadDeadline(time.Time{})
	_ = connection.SetWriteDeadline(time.Time{})
	a.previews.ServeHTTP(w, r)
}

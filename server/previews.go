package server

import (
	"net"
	"net/http"
	"strconv"
)

// servePreviews binds the preview port. Previews are a convenience, so the server goes on without if it is taken.
// Their requests are not logged, since the host name is the credential.
func (e *Edge) servePreviews(app *App) {
	settings, log := e.config.Settings(), e.config.Logger()
	if settings.PreviewPort == 0 {
		return
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(settings.ControlHost, strconv.Itoa(settings.PreviewPort)))
	if err != nil {
		log.Warn("dev servers in containers cannot be opened; choose a free DEVSPACE_PREVIEW_PORT", "error", err)
		return
	}
	const message = "Previews open only on this machine, and never through a proxy or tunnel."
	server := newHTTPServer(guard(app.previews, message, func(r *http.Request) bool { return !wasForwarded(r) }), log)
	server.ReadTimeout, server.WriteTimeout = 0, 0 // event streams and websockets stay open
	e.servers = append(e.servers, server)
	app.env.PreviewPort.Store(int32(settings.PreviewPort))
	go func() { _ = server.Serve(listener) }() // it ends at Close
}

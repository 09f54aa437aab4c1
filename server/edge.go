package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"devspace/db"
	"devspace/oauth"
	"devspace/server/config"
)

// The reasons that /readyz gives for a 503, besides those of db.StartupStatus.
const (
	starting     = "starting"
	shuttingDown = "shutting_down"
)

// Edge owns the public and control listeners. It answers health checks from the start, and the rest between Open and Drain.
type Edge struct {
	config  *config.Live
	servers []*http.Server
	calls   sync.WaitGroup

	servesPublic bool
	requestStop  func()

	mu              sync.RWMutex
	app             *App
	public, control *http.ServeMux
	draining        bool
}

// Listen binds the control port and, if asked, the public one. requestStop is called when the Owner asks to stop.
func Listen(cfg *config.Live, public bool, requestStop func()) (*Edge, error) {
	e, settings := &Edge{config: cfg, servesPublic: public, requestStop: requestStop}, cfg.Settings()
	control := logRequests(cfg.Settings, cfg.Logger(), localOnly(cfg.Settings, http.HandlerFunc(e.serveControl)))
	if settings.PreviewsOnControlPort && settings.PreviewPort != 0 {
		control = e.previewsOr(control)
	}
	err := e.serve(settings.ControlHost, settings.ControlPort, "DEVSPACE_CONTROL_HOST and DEVSPACE_CONTROL_PORT", control)
	if err == nil && public {
		err = e.serve(settings.Host, settings.Port, "HOST and PORT",
			logRequests(cfg.Settings, cfg.Logger(), knownHostOnly(cfg.Settings, http.HandlerFunc(e.servePublic))))
	}
	if err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

func (e *Edge) serve(host string, port int, variables string, handler http.Handler) error {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if err != nil {
		return fmt.Errorf("%w; check %s, and that no other DevSpace uses that port", err, variables)
	}
	log := e.config.Logger()
	server := newHTTPServer(handler, log)
	e.servers = append(e.servers, server)
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("a port stopped listening", "port", port, "error", err)
		}
	}()
	return nil
}

// newHTTPServer sets timeouts that drop slow clients, but are long enough for the longest tool call.
func newHTTPServer(handler http.Handler, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler: handler, MaxHeaderBytes: 64 << 10, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute,
		WriteTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute,
	}
}

func (e *Edge) Open(app *App) {
	mux := func(routes map[string]http.Handler) *http.ServeMux {
		mux := http.NewServeMux()
		for pattern, handler := range routes {
			mux.Handle(pattern, handler)
		}
		return mux
	}
	e.openPreviews(app)
	e.mu.Lock()
	defer e.mu.Unlock()
	app.requestStop = e.requestStop
	e.app, e.public, e.control = app, mux(app.PublicRoutes()), mux(app.ControlRoutes())
}

// Drain refuses new requests, and waits for the public ones in flight until ctx ends.
func (e *Edge) Drain(ctx context.Context) {
	e.mu.Lock()
	e.draining = true
	app := e.app
	e.mu.Unlock()
	app.env.Stop()
	ctx, drained := context.WithCancel(ctx)
	go func() {
		e.calls.Wait()
		drained()
	}()
	<-ctx.Done()
}

// Close ends the listeners, giving answers that are already written a moment to leave.
func (e *Edge) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for _, server := range e.servers {
		if server.Shutdown(ctx) != nil {
			_ = server.Close()
		}
	}
}

// admit returns why a request must get a 503, or "". An admitted public request is counted as in flight.
func (e *Edge) admit(public bool) (refusal string) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	switch {
	case e.draining:
		return shuttingDown
	case e.app == nil:
		return cmp.Or(db.StartupStatus(), starting)
	case public:
		e.calls.Add(1)
	}
	return ""
}

func (e *Edge) servePublic(w http.ResponseWriter, r *http.Request) {
	refusal := e.admit(true)
	if refusal == "" {
		defer e.calls.Done()
	}
	if !e.answerHealth(w, r, refusal) {
		e.public.ServeHTTP(w, r)
	}
}

func (e *Edge) serveControl(w http.ResponseWriter, r *http.Request) {
	if refusal := e.admit(false); !e.answerCommand(w, r, refusal) && !e.answerHealth(w, r, refusal) {
		e.control.ServeHTTP(w, r)
	}
}

// answerHealth answers the health checks, and every request that is refused.
func (e *Edge) answerHealth(w http.ResponseWriter, r *http.Request, refusal string) (answered bool) {
	if r.URL.Path == "/readyz" && refusal == "" {
		ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
		defer cancel()
		if e.app.pool.Ping(ctx) != nil {
			refusal = db.Unreachable
		}
	}
	switch {
	case r.URL.Path == "/healthz":
		oauth.WriteJSON(w, http.StatusOK, map[string]string{"status": "ok"})
	case refusal != "":
		w.Header().Set("Retry-After", "2")
		oauth.WriteJSON(w, http.StatusServiceUnavailable, map[string]string{"status": refusal})
	case r.URL.Path == "/readyz":
		oauth.WriteJSON(w, http.StatusOK, map[string]string{"status": "ready"})
	default:
		return false
	}
	return true
}

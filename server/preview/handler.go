// Package preview opens a container's dev server in the Owner's browser.
//
// Each preview has a secret name under localhost. That name is the credential, and gives it an origin of its own.
package preview

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"devspace/runner/api"
	"devspace/runner/link"
	"devspace/server/core"
	"devspace/server/project"
)

const dialTimeout = 30 * time.Second

// target is where one request goes. It travels in the request's context.
type target struct {
	ex   *project.Execution
	port int
}

type targetKey struct{}

// Handler passes requests and websockets to the container that their host name stands for.
func Handler(env *core.Env, projects *project.Service) http.Handler {
	proxy := &httputil.ReverseProxy{
		// The Host header stays, so that the dev server's redirects and origin checks fit the browser's address.
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = "http", r.In.Host, r.In.URL.RawQuery
		},
		Transport: &http.Transport{
			DialContext:  func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx, env) },
			MaxIdleConns: link.MaxStreams / 4, MaxIdleConnsPerHost: 6, IdleConnTimeout: 4 * time.Second,
			DisableCompression: true,
		},
		FlushInterval: -1,
		ErrorLog:      slog.NewLogLogger(env.Log.Handler(), slog.LevelDebug),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			message := "The server in the container did not answer."
			if refusal, ok := errors.AsType[*api.Error](err); ok {
				message = refusal.Message
			}
			http.Error(w, message, http.StatusBadGateway)
		},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		execution, port, known := env.ParsePreviewHost((&url.URL{Host: r.Host}).Hostname())
		if !known {
			http.Error(w, "This is no preview's address. Open one from the DevSpace panel.", http.StatusNotFound)
			return
		}
		ex, err := projects.ExecutionByID(r.Context(), execution)
		switch {
		case core.NoRows(err) || err == nil && ex.EndedAt != nil:
			http.Error(w, "The chat that ran this server has ended.", http.StatusGone)
		case err != nil:
			env.Log.Warn("could not look up a preview", "error", err)
			http.Error(w, "DevSpace could not look up this preview; its log says why.", http.StatusServiceUnavailable)
		default:
			proxy.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), targetKey{}, target{ex, port})))
		}
	})
}

func dial(ctx context.Context, env *core.Env) (net.Conn, error) {
	to := ctx.Value(targetKey{}).(target)
	runner, err := env.Hub.Runner(to.ex.Project.Runner)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	stream, err := link.Dial(ctx, runner.Link, api.DialPreview, api.PortRequest{Workspace: to.ex.Workspace, Port: to.port})
	if err != nil {
		return nil, err
	}
	return conn{stream}, nil
}

// conn is a stream as a net.Conn. A Transport sets no deadlines on its connections.
type conn struct{ io.ReadWriteCloser }

func (conn) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (conn) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (conn) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (conn) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (conn) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }

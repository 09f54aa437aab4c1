package link

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"strconv"

	"devspace/runner/api"
	"devspace/runner/api/disk"
	"devspace/runner/api/panics"
)

// Handle answers one method. The context ends when the caller gives up or the link breaks.
func Handle[In, Out any](mux *http.ServeMux, method api.Method[In, Out], answer func(context.Context, In) (Out, error)) {
	call := func(r *http.Request) ([]byte, error) {
		body, err := readBody(r.Body, r.ContentLength)
		if err != nil {
			return nil, err
		}
		var in In
		if err := json.Unmarshal(body, &in); err != nil {
			return nil, err
		}
		out, err := answer(r.Context(), in)
		if err != nil {
			return nil, err
		}
		return encode(out)
	}
	mux.HandleFunc("POST /"+method.Name, func(w http.ResponseWriter, r *http.Request) {
		status := http.StatusOK
		var body []byte
		// On a panic net/http would reset the stream, which the server cannot tell from a broken link.
		err := panics.Catch(func() (err error) {
			body, err = call(r)
			return err
		})
		if refusal, ok := errors.AsType[*api.Error](err); ok {
			status = statusRefused
			body, err = encode(refusal)
		}
		if disk.IsFull(err) {
			status, body = http.StatusInsufficientStorage, []byte(err.Error())
		} else if err != nil {
			status, body = http.StatusInternalServerError, []byte(err.Error())
		}
		header := w.Header()
		header.Set("Content-Length", strconv.Itoa(len(body)))
		header["Content-Type"], header["Date"] = nil, nil // nobody reads them, so net/http need not work them out
		w.WriteHeader(status)
		_, _ = w.Write(body) // if the caller is gone, it gets the outcome from api.Resolve later
	})
}

// Serve answers calls on conn until it breaks or ctx ends.
func Serve(ctx context.Context, conn net.Conn, handler http.Handler) {
	server := &http.Server{Handler: handler}
	server.Protocols, server.HTTP2 = http2Only()
	watched := watch(conn)
	defer context.AfterFunc(ctx, func() { _ = watched.Close() })()
	_ = server.Serve(&singleListener{conn: watched}) // always net.ErrClosed
}

// singleListener lets an http.Server serve one existing connection, and closes when that does.
type singleListener struct {
	conn  *watchedConn
	taken bool
}

func (l *singleListener) Accept() (net.Conn, error) {
	if !l.taken {
		l.taken = true
		return l.conn, nil
	}
	<-l.conn.closed
	return nil, net.ErrClosed
}

func (l *singleListener) Close() error   { return l.conn.Close() }
func (l *singleListener) Addr() net.Addr { return l.conn.LocalAddr() }

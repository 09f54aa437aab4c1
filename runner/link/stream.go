package link

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"devspace/runner/api"
)

// MaxStreams is how many connections Dial may have open on one link. Even if none
// of them is read, they cannot fill the link's window, and so they delay no call.
const MaxStreams = 200

// connectionWindow is that window. One stream takes at most 4 MiB of it.
const connectionWindow = 1 << 30

// HandleStream answers a method with a connection. The request's body is a line of JSON, and then what is sent.
func HandleStream[In any](
	mux *http.ServeMux, method api.StreamMethod[In], connect func(context.Context, In) (io.ReadWriteCloser, error),
) {
	mux.HandleFunc("POST /"+method.Name, func(w http.ResponseWriter, r *http.Request) {
		var in In
		var conn io.ReadWriteCloser
		body := bufio.NewReader(r.Body)
		line, err := body.ReadBytes('\n')
		if err == nil {
			err = json.Unmarshal(line, &in)
		}
		if err == nil {
			conn, err = connect(r.Context(), in)
		}
		if refusal, ok := errors.AsType[*api.Error](err); ok {
			w.WriteHeader(statusRefused)
			_ = json.NewEncoder(w).Encode(refusal) // the caller may have gone
			return
		} else if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		defer conn.Close()
		defer context.AfterFunc(r.Context(), func() { _ = conn.Close() })()
		go func() { _, _ = io.Copy(conn, body) }() // ends with the handler
		out := flushingWriter{w}
		if _, err = out.Write(nil); err == nil {
			_, err = io.Copy(out, conn)
		}
		if err != nil {
			panic(http.ErrAbortHandler) // so that a connection that was cut does not look complete
		}
	})
}

type flushingWriter struct{ w http.ResponseWriter }

func (f flushingWriter) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	if err == nil {
		err = http.NewResponseController(f.w).Flush()
	}
	return n, err
}

// Dial opens a connection through a runner. ctx bounds only the opening. Errors are as for Call.
func Dial[In any](ctx context.Context, c *Client, method api.StreamMethod[In], in In) (io.ReadWriteCloser, error) {
	encoded, err := encode(in)
	if err != nil {
		return nil, fmt.Errorf("call %s: %w", method.Name, err)
	}
	select {
	case c.streams <- struct{}{}:
	case <-ctx.Done():
		return nil, fmt.Errorf("wait for one of %d open connections to close: %w", MaxStreams, ctx.Err())
	}
	sent, send := io.Pipe()
	lifetime, end := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(lifetime, func() {
		_ = sent.Close()
		<-c.streams
	})
	defer context.AfterFunc(ctx, end)()
	body := struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(append(encoded, '\n')), sent), sent}
	request, err := http.NewRequestWithContext(lifetime, http.MethodPost, "http://runner/"+method.Name, body)
	var response *http.Response
	if err == nil {
		response, err = c.conn.RoundTrip(request)
	}
	if err != nil {
		end()
		return nil, fmt.Errorf("%w %s: %w", ErrLost, method.Name, err)
	}
	context.AfterFunc(lifetime, func() { _ = response.Body.Close() })
	if response.StatusCode == http.StatusOK {
		return stream{response.Body, send, end}, nil
	}
	defer end()
	text, _ := io.ReadAll(io.LimitReader(response.Body, 4096))
	if refusal := new(api.Error); response.StatusCode == statusRefused && json.Unmarshal(text, refusal) == nil {
		return nil, refusal
	}
	return nil, fmt.Errorf("the runner failed %s: %s", method.Name, bytes.TrimSpace(text))
}

type stream struct {
	io.Reader
	io.Writer
	end context.CancelFunc
}

func (s stream) Close() error {
	s.end()
	return nil
}

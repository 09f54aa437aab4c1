package link

import (
	"context"
	"io"
	"net"
	"net/http"
	"testing"

	"devspace/runner/api"
)

func TestStreamsThatAreNotReadDelayNoCall(t *testing.T) {
	dial, farEnds := api.StreamMethod[bool]{Name: "dial"}, make(chan net.Conn, 1)
	mux := handler(nil).(*http.ServeMux)
	HandleStream(mux, dial, func(_ context.Context, accept bool) (io.ReadWriteCloser, error) {
		if !accept {
			return nil, api.Errorf(api.SandboxUnavailable, "No.")
		}
		near, far := net.Pipe()
		farEnds <- far
		return near, nil
	})
	ours, theirs := net.Pipe()
	go Serve(t.Context(), theirs, mux)
	client, err := NewClient(t.Context(), ours)
	if err != nil {
		t.Fatal(err)
	}
	for range MaxStreams + 1 { // each gives its place back
		if _, err := Dial(t.Context(), client, dial, false); api.CodeOf(err) != api.SandboxUnavailable {
			t.Fatalf("a refusal arrived as %v", err)
		}
	}
	const size = 900 << 10 // within one stream's window, and together far over the default for a connection
	var conn io.ReadWriteCloser
	var far net.Conn
	for range 8 {
		if conn, err = Dial(t.Context(), client, dial, true); err == nil {
			far = <-farEnds
			_, err = conn.Write(make([]byte, size))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if answer, err := Call(t.Context(), client, echo, "still there"); answer != "still there" {
		t.Fatal(answer, err)
	}
	go func() {
		_, _ = io.CopyN(io.Discard, far, size)
		_, _ = io.WriteString(far, "all read")
		_ = far.Close()
	}()
	if answer, err := io.ReadAll(conn); string(answer) != "all read" || err != nil {
		t.Fatal(string(answer), err)
	}
}

package hub

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"devspace/db/dbtest"
	"devspace/runner/api"
	"devspace/runner/link"
)

func TestARunnerStaysAttachedOnlyWhileItsTokenIsPaired(t *testing.T) {
	pool, log := dbtest.New(t), slog.New(slog.DiscardHandler)
	h, token := New(pool, log), NewToken()
	server := httptest.NewServer(h)
	defer server.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	address, err := url.Parse(server.URL)
	must(err)
	dialer := link.Dialer{
		Server: address, Token: func() (string, error) { return token, nil }, OnChange: func(bool) {}, Log: log,
	}
	if err := dialer.Check(ctx); !errors.Is(err, link.ErrRefused) {
		t.Fatalf("before pairing: %v", err)
	}

	must(Pair(ctx, pool, "laptop", token))
	mux, ended := http.NewServeMux(), make(chan error, 1)
	link.Handle(mux, api.Describe, func(context.Context, api.None) (api.Description, error) {
		return api.Description{}, nil
	})
	go func() { ended <- dialer.Run(ctx, mux) }()
	select {
	case <-h.Attached():
	case err := <-ended:
		t.Fatalf("it never attached: %v", err)
	}
	first, err := h.Runner("laptop")
	must(err)
	must(dialer.Check(ctx))
	must(h.DropRevoked(ctx))
	if _, err := link.Call(ctx, first.Link, api.Describe, api.None{}); err != nil {
		t.Fatalf("a paired runner lost its link: %v", err)
	}

	must(Revoke(ctx, pool, "laptop"))
	must(h.DropRevoked(ctx))
	if err := <-ended; !errors.Is(err, link.ErrRefused) {
		t.Errorf("after the revocation: %v", err)
	}
}

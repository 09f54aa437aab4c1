package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"testing"

	"devspace/runner/api"
)

var (
	echo = api.Method[string, string]{Name: "echo"}
	fail = api.Method[bool, api.None]{Name: "fail"}
	hang = api.Method[api.None, api.None]{Name: "hang"}
)

// handler's hang reports its start, and then the end of its context.
func handler(hanging chan<- string) http.Handler {
	mux := http.NewServeMux()
	Handle(mux, echo, func(_ context.Context, in string) (string, error) { return in, nil })
	Handle(mux, fail, func(_ context.Context, public bool) (api.None, error) {
		if public {
			return api.None{}, api.Errorf(api.InvalidPatch, "No.").With("hunk", 2).Advise("Try again.")
		}
		return api.None{}, errors.New("disk on fire")
	})
	Handle(mux, hang, func(ctx context.Context, _ api.None) (api.None, error) {
		hanging <- "started"
		<-ctx.Done()
		hanging <- "ended"
		return api.None{}, ctx.Err()
	})
	return mux
}

func overPipe(t *testing.T, hanging chan<- string) *Client {
	ours, theirs := net.Pipe()
	go Serve(t.Context(), theirs, handler(hanging))
	client, err := NewClient(t.Context(), ours)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// listen accepts runners that present the token "good".
func listen(t *testing.T) (Dialer, <-chan *Client) {
	clients := make(chan *Client, 4)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer good" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if conn, err := Accept(w, r); err == nil {
			client, _ := NewClient(t.Context(), conn)
			clients <- client
		}
	}))
	t.Cleanup(server.Close)
	address, _ := url.Parse(server.URL)
	return Dialer{Server: address, Token: func() (string, error) { return "good", nil }, OnChange: func(bool) {}, Log: slog.New(slog.DiscardHandler)}, clients
}

func TestErrorsKeepTheirKind(t *testing.T) {
	client := overPipe(t, nil)
	_, err := Call(t.Context(), client, fail, true)
	refusal, ok := errors.AsType[*api.Error](err)
	if !ok || refusal.Code != api.InvalidPatch || refusal.Details["hunk"] != 2.0 || refusal.Recovery() != "Try again." {
		t.Errorf("a refusal arrived as %#v", err)
	}
	_, err = Call(t.Context(), client, fail, false)
	if api.CodeOf(err) != api.ToolFailed || errors.Is(err, ErrLost) || !strings.Contains(err.Error(), "disk on fire") {
		t.Errorf("an internal error arrived as %v", err)
	}
}

func TestAFailureOnTheRunnerIsNotTakenForABrokenLink(t *testing.T) {
	mux := http.NewServeMux()
	Handle(mux, echo, func(_ context.Context, cause string) (string, error) {
		switch cause {
		case "panic: a bug":
			panic("a bug")
		case "outside the link's limit":
			return strings.Repeat("x", maxBodyBytes), nil
		case syscall.EDQUOT.Error():
			return "", errors.Join(errors.New("another"), syscall.EDQUOT)
		}
		return "", fmt.Errorf("save: %w", syscall.ENOSPC)
	})
	ours, theirs := net.Pipe()
	go Serve(t.Context(), theirs, mux)
	client, err := NewClient(t.Context(), ours)
	if err != nil {
		t.Fatal(err)
	}
	for cause, full := range map[string]bool{
		"panic: a bug": false, "outside the link's limit": false,
		syscall.EDQUOT.Error(): true, syscall.ENOSPC.Error(): true,
	} {
		_, err := Call(t.Context(), client, echo, cause)
		if err == nil || errors.Is(err, ErrLost) || errors.Is(err, ErrDiskFull) != full ||
			!strings.Contains(err.Error(), cause) {
			t.Errorf("%s arrived as %v", cause, err)
		}
	}
	_ = theirs.Close()
	if <-client.Done(); !errors.Is(client.Err(), io.EOF) {
		t.Errorf("the link ended with %v", client.Err())
	}
}

func TestGivingUpReachesTheHandlerAndSparesTheLink(t *testing.T) {
	hanging := make(chan string, 2)
	client := overPipe(t, hanging)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-hanging; cancel() }()
	if _, err := Call(ctx, client, hang, api.None{}); !errors.Is(err, ErrLost) {
		t.Errorf("got %v", err)
	}
	<-hanging
	if got, err := Call(t.Context(), client, echo, "still here"); got != "still here" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAWebsocketCarriesManyCallsAndALargeOne(t *testing.T) {
	dialer, clients := listen(t)
	go func() { _ = dialer.Run(t.Context(), handler(nil)) }()
	client := <-clients
	var calls sync.WaitGroup
	for size := range 300 {
		if size == 299 {
			size = 8 << 20
		}
		calls.Go(func() {
			sent := strings.Repeat("é", size)
			if got, err := Call(t.Context(), client, echo, sent); got != sent {
				t.Errorf("%d bytes came back as %d: %v", len(sent), len(got), err)
			}
		})
	}
	calls.Wait()
}

func TestABrokenLinkFailsItsCallsAndIsDialledAgain(t *testing.T) {
	dialer, clients := listen(t)
	hanging := make(chan string, 2)
	go func() { _ = dialer.Run(t.Context(), handler(hanging)) }()
	first := <-clients
	go func() { <-hanging; first.Close() }()
	if _, err := Call(t.Context(), first, hang, api.None{}); !errors.Is(err, ErrLost) {
		t.Errorf("got %v", err)
	}
	<-first.Done()
	if got, err := Call(t.Context(), <-clients, echo, "back"); got != "back" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTheServerNoticesARunnerThatLeaves(t *testing.T) {
	dialer, clients := listen(t)
	ctx, leave := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- dialer.Run(ctx, handler(nil)) }()
	client := <-clients
	leave()
	<-client.Done()
	if err := <-ended; err != nil {
		t.Errorf("leaving gave %v", err)
	}
}

func TestAWrongTokenIsFinal(t *testing.T) {
	dialer, _ := listen(t)
	dialer.Token = func() (string, error) { return "bad", nil }
	if err := dialer.Run(t.Context(), handler(nil)); !errors.Is(err, ErrRefused) {
		t.Errorf("got %v", err)
	}
}

func TestACheckTriesTheTokenWithoutAttaching(t *testing.T) {
	dialer, clients := listen(t)
	if err := dialer.Check(t.Context()); err != nil || len(clients) > 0 {
		t.Errorf("got %v and %d links", err, len(clients))
	}
	dialer.Token = func() (string, error) { return "bad", nil }
	if err := dialer.Check(t.Context()); !errors.Is(err, ErrRefused) {
		t.Errorf("got %v", err)
	}
}

func TestAnotherLinkVersionIsRefusedWithTheRemedy(t *testing.T) {
	request, response := httptest.NewRequest(http.MethodGet, Path, nil), httptest.NewRecorder()
	request.Header.Set(versionHeader, "99")
	if _, err := Accept(response, request); err == nil || response.Code != http.StatusUpgradeRequired || !strings.Contains(response.Body.String(), "same release") {
		t.Errorf("got %d %s", response.Code, response.Body)
	}
}

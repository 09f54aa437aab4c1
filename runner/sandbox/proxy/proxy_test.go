package proxy

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"devspace/runner/api/hosts"
	"devspace/runner/sandbox/bridge"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start serves a proxy through a bridge whose both ends are in this process, and returns its address.
func start(t *testing.T, p *Proxy) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, free.Close())
	ours, theirs := net.Pipe()
	session := bridge.NewSession(ours)
	t.Cleanup(func() { _ = session.Close() })
	go bridge.RunInside(theirs)
	go func() { _ = session.Serve(func(stream *bridge.Stream, _ int) { p.Serve(stream) }) }()
	must(t, session.Listen(t.Context(), []int{free.Addr().(*net.TCPAddr).Port}))
	return free.Addr().String()
}

func TestPlainAndTLSRequestsReachOnlyListedServers(t *testing.T) {
	var requests atomic.Int32
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %d %q", r.RequestURI, len(body), r.Header.Get("Proxy-Authorization"))
	})
	plain, secure := httptest.NewServer(handler), httptest.NewTLSServer(handler)
	defer plain.Close()
	defer secure.Close()
	var allowed atomic.Value
	blocked := make(chan string, 1)
	address := start(t, &Proxy{
		Allowed: func() hosts.List { return allowed.Load().(hosts.List) }, Blocked: func(entry string) { blocked <- entry },
	})
	client := secure.Client()
	client.Transport.(*http.Transport).Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: address, User: url.User("me")})
	post := func(to *httptest.Server) string {
		defer client.CloseIdleConnections()
		response, err := client.Post(to.URL+"/a%2Fb?c", "", strings.NewReader(strings.Repeat("x", 3<<20)))
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return string(body)
	}
	for _, to := range []*httptest.Server{plain, secure} {
		host := to.Listener.Addr().String()
		allowed.Store(hosts.List{host})
		if got := post(to); got != `/a%2Fb?c 3145728 ""` {
			t.Errorf("%s answered %q", to.URL, got)
		}
		allowed.Store(hosts.List{"127.0.0.1"})
		if post(to); <-blocked != host {
			t.Errorf("%s was not reported as blocked", to.URL)
		}
	}
	if requests.Load() != 2 {
		t.Errorf("the servers got %d requests", requests.Load())
	}
}

func TestRequestsThatAreNotPassedOnSayWhy(t *testing.T) {
	down := httptest.NewServer(nil)
	down.Close()
	host := down.Listener.Addr().String()
	address := start(t, &Proxy{Allowed: func() hosts.List { return hosts.List{host} }, Blocked: func(string) {}})
	for request, want := range map[string]string{
		"GET / HTTP/1.1\r\nHost: " + host:    "This is an HTTP proxy",
		"GET ftp://" + host + "/ HTTP/1.1":   "This is an HTTP proxy",
		"\x05\x01\x00":                       "This is an HTTP proxy",
		"CONNECT 127.0.0.1 HTTP/1.1":         "no valid host and port",
		"CONNECT " + host + " HTTP/1.1":      "502 Bad Gateway",
		"GET http://unlisted.test/ HTTP/1.1": "unlisted.test is not an allowed host (DEVSPACE_SANDBOX_ALLOW_HOSTS)",
	} {
		conn, err := net.Dial("tcp", address)
		must(t, err)
		_, err = io.WriteString(conn, request+"\r\n\r\n")
		must(t, err)
		if answer, _ := io.ReadAll(conn); !strings.Contains(string(answer), want) {
			t.Errorf("%q got %q", request, answer)
		}
		must(t, conn.Close())
	}
}

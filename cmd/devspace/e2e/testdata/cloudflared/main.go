// Command cloudflared stands in for the real one on a network that blocks UDP. It shows its arguments, and its metrics
// name a quick tunnel at once. It counts as connected only with --protocol http2, and only after a POST to /connect.
// Port 8080 stands for its public address.
package main

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
)

func main() {
	fmt.Println("arguments:", strings.Join(os.Args[1:], " "))
	hostname := "quick-tunnel.invalid"
	if slices.Contains(os.Args, "run") {
		hostname = ""
	}
	var connected atomic.Bool
	http.HandleFunc("GET /quicktunnel", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"hostname":%q}`, hostname)
	})
	http.HandleFunc("GET /ready", func(w http.ResponseWriter, _ *http.Request) {
		if !connected.Load() {
			fmt.Println("asked while not connected")
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})

	public := http.NewServeMux()
	public.HandleFunc("POST /connect", func(w http.ResponseWriter, _ *http.Request) {
		if flag("--protocol") != "http2" {
			http.Error(w, "QUIC needs UDP, which is blocked", http.StatusBadGateway)
			return
		}
		connected.Store(true)
	})
	target, err := url.Parse(flag("--url"))
	if err != nil {
		log.Fatal(err)
	}
	public.Handle("/", &httputil.ReverseProxy{Transport: &http.Transport{}, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.SetXForwarded()
		r.Out.Host = hostname
	}})
	go func() { log.Fatal(http.ListenAndServe(":8080", public)) }()
	log.Fatal(http.ListenAndServe(flag("--metrics"), nil))
}

func flag(name string) string {
	if i := slices.Index(os.Args, name); i >= 0 && i+1 < len(os.Args) {
		return os.Args[i+1]
	}
	return ""
}

package server

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"devspace/runner/link"
	"devspace/server/config"
)

var forwardingHeaders = []string{
	"Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip",
	"Cf-Connecting-Ip", "Cf-Ray", "True-Client-Ip", "Tailscale-User-Login", "Tailscale-Funnel-Request",
}

func hostName(hostPort string) string {
	return strings.ToLower((&url.URL{Host: hostPort}).Hostname())
}

func hostOfURL(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return hostName(parsed.Host)
}

// knownHostOnly keeps a web page from reaching the public port under a name of its own (DNS rebinding).
func knownHostOnly(settings func() *config.Settings, next http.Handler) http.Handler {
	known := func(host string) bool {
		s := settings()
		return host != "" && (host == hostOfURL(s.Origin()) || host == hostOfURL(s.OAuth.ResourceURL) || slices.Contains(s.AllowedHosts, host))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if host := hostName(r.Host); !config.IsLoopback(host) && !known(host) {
			http.Error(w, "DevSpace does not serve this host name. Set publicBaseUrl to it, or add it to allowedHosts.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// ownOriginOnly lets a browser call only from our own pages or from a client that may be approved.
func ownOriginOnly(settings func() *config.Settings, next http.Handler) http.Handler {
	allowed := func(origin string) bool {
		s, host := settings(), hostOfURL(origin)
		return origin == s.Origin() || (slices.Contains(s.OAuth.RedirectHosts, host) && (config.IsLoopback(host) || strings.HasPrefix(origin, "https://")))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if origin := r.Header.Get("Origin"); origin != "" && !allowed(origin) {
			http.Error(w, "Requests from this origin are not accepted.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// localOnly keeps the control port closed even when someone points a tunnel at it.
func localOnly(settings func() *config.Settings, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := hostName(r.Host)
		local := config.IsLoopback(host) || (r.URL.Path == link.Path && host != "" && host == settings().Runner.LinkHost)
		if !local || slices.ContainsFunc(forwardingHeaders, func(name string) bool { return r.Header[name] != nil }) {
			http.Error(w, "The control port answers only on this machine, and never through a proxy or tunnel.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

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

// guard answers 403 with the message unless allow accepts the request.
func guard(next http.Handler, message string, allow func(*http.Request) bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !allow(r) {
			http.Error(w, message, http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// knownHostOnly keeps a web page from reaching the public port under a name of its own (DNS rebinding).
func knownHostOnly(settings func() *config.Settings, next http.Handler) http.Handler {
	const message = "DevSpace does not serve this host name. Set publicBaseUrl to it, or add it to allowedHosts."
	return guard(next, message, func(r *http.Request) bool {
		s, host := settings(), hostName(r.Host)
		own := host == hostOfURL(s.Origin()) || host == hostOfURL(s.OAuth.ResourceURL)
		return config.IsLoopback(host) || host != "" && (own || slices.Contains(s.AllowedHosts, host))
	})
}

// ownOriginOnly lets a browser call only from our own pages or from a client that may be approved.
func ownOriginOnly(settings func() *config.Settings, next http.Handler) http.Handler {
	return guard(next, "Requests from this origin are not accepted.", func(r *http.Request) bool {
		s, origin := settings(), r.Header.Get("Origin")
		host := hostOfURL(origin)
		secure := config.IsLoopback(host) || strings.HasPrefix(origin, "https://")
		return origin == "" || origin == s.Origin() || secure && slices.Contains(s.OAuth.RedirectHosts, host)
	})
}

// localOnly keeps the control port closed even when someone points a tunnel at it.
func localOnly(settings func() *config.Settings, next http.Handler) http.Handler {
	const message = "The control port answers only on this machine, and never through a proxy or tunnel."
	return guard(next, message, func(r *http.Request) bool {
		host := hostName(r.Host)
		local := config.IsLoopback(host) || r.URL.Path == link.Path && host != "" && host == settings().Runner.LinkHost
		return local && !wasForwarded(r)
	})
}

func wasForwarded(r *http.Request) bool {
	return slices.ContainsFunc(forwardingHeaders, func(name string) bool { return r.Header[name] != nil })
}

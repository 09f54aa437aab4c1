package oauth

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"
)

// browserSchemes are handled by the browser itself, so none of them is an app's own.
var browserSchemes = []string{
	"http", "https", "javascript", "vbscript", "data", "blob", "file", "filesystem", "about", "view-source", "ftp",
	"ws", "wss",
}

// IsAppScheme reports whether a lower-case URI scheme may belong to an installed app, as "cursor" does.
func IsAppScheme(scheme string) bool { return scheme != "" && !slices.Contains(browserSchemes, scheme) }

// redirectEntry returns the narrowest entry of Config.RedirectHosts that allows uri: a host, or an app's
// scheme://host. It returns "" if none can. Only loopback may use http, or any port.
func redirectEntry(uri *url.URL) string {
	name := strings.ToLower(uri.Hostname())
	address, _ := netip.ParseAddr(name)
	switch {
	case uri.User != nil || uri.Opaque != "" || !utf8.ValidString(uri.RawPath):
		return ""
	case IsAppScheme(uri.Scheme):
		return uri.Scheme + "://" + strings.ToLower(uri.Host)
	case (address.IsLoopback() || name == "localhost") && (uri.Scheme == "http" || uri.Scheme == "https"):
		return name
	case uri.Scheme == "https" && (uri.Port() == "" || uri.Port() == "443"):
		return name
	}
	return ""
}

// allowedRedirect reports whether a code may be sent to uri.
func allowedRedirect(uri *url.URL, allowed []string) bool {
	entry := redirectEntry(uri)
	wholeScheme := IsAppScheme(uri.Scheme) && slices.Contains(allowed, uri.Scheme+"://")
	return entry != "" && (wholeScheme || slices.Contains(allowed, entry))
}

// parseRedirect returns an empty URL, which nothing allows, for text that cannot be a redirect URI.
func parseRedirect(text string) *url.URL {
	uri, err := url.Parse(text)
	if err != nil || strings.Contains(text, "#") {
		return new(url.URL)
	}
	return uri
}

// redirectHost names where an approval goes.
// An app's scheme is part of the name, so that it cannot pass for a web site.
func redirectHost(uri *url.URL) string {
	if IsAppScheme(uri.Scheme) {
		return uri.Scheme + "://" + uri.Host
	}
	return uri.Host
}

// isOtherClient reports whether a grant's redirectHost is known not to be ChatGPT's.
func isOtherClient(redirectHost string) bool {
	host := strings.TrimSuffix(strings.ToLower(redirectHost), ":443")
	return !slices.Contains([]string{"", "chatgpt.com", "chat.openai.com"}, host)
}

// sameButForPort reports whether two URIs on localhost differ at most in their
// port. Fosite allows that for loopback addresses, but not for the name.
func sameButForPort(registered, requested string) bool {
	a, errA := url.Parse(registered)
	b, errB := url.Parse(requested)
	if errA != nil || errB != nil || a.Hostname() != "localhost" || b.Hostname() != "localhost" {
		return false
	}
	a.Host = b.Host
	return a.String() == b.String()
}

package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"devspace/oauth"
)

// Each function here validates one kind of value and returns it normalized.
// An error never quotes a value that may contain a password.

var dnsName = regexp.MustCompile(`^[a-z0-9_]([a-z0-9_.-]{0,251}[a-z0-9_])?$`)

func hostName(v string) (string, error) {
	if address, err := netip.ParseAddr(strings.Trim(v, "[]")); err == nil {
		return address.String(), nil
	}
	if name := strings.ToLower(v); dnsName.MatchString(name) {
		return name, nil
	}
	return "", fmt.Errorf("%q is not a host name or an IP address "+
		"(give no scheme, port or wildcard, and write other scripts as xn--)", v)
}

var uriScheme = regexp.MustCompile(`^[a-z][a-z0-9+.-]*$`)

// redirectHost is hostName, or an app's own scheme as scheme://host. A bare scheme:// allows any host.
func redirectHost(v string) (string, error) {
	scheme, host, hasScheme := strings.Cut(strings.ToLower(v), "://")
	if !hasScheme {
		return hostName(v)
	}
	if !uriScheme.MatchString(scheme) || !oauth.IsAppScheme(scheme) || host != "" && !dnsName.MatchString(host) {
		return "", fmt.Errorf("%q is neither a host name, such as claude.ai, nor an app's own scheme and host "+
			"with no path, such as cursor://anysphere.cursor-mcp", v)
	}
	return scheme + "://" + host, nil
}

// hostOfAddress is hostName for a value that may end in a port, which it drops.
func hostOfAddress(v string) (string, error) {
	if host, port, err := net.SplitHostPort(v); err == nil {
		if _, err := wholeNumber(port, 1, 65535); err == nil {
			v = host
		}
	}
	return hostName(v)
}

// attachmentHost is hostName for a value that may start with "*." and end in a port.
func attachmentHost(v string) (string, error) {
	rest, wildcard := strings.CutPrefix(v, "*.")
	host, err := hostOfAddress(rest)
	if _, notAddress := netip.ParseAddr(host); err != nil || wildcard && notAddress == nil {
		return "", fmt.Errorf("%q is not a host such as files.example.com, *.example.com or 127.0.0.1:8000", v)
	}
	if wildcard {
		host = "*." + host
	}
	if _, port, err := net.SplitHostPort(rest); err == nil {
		return net.JoinHostPort(host, port), nil
	}
	return host, nil
}

// IsLoopback says whether a host name, without its port, names this machine.
func IsLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return host == "localhost" || address.IsLoopback()
}

func parseURL(v string, schemes ...string) (*url.URL, error) {
	u, err := url.Parse(v)
	if err != nil || u.Host == "" || !slices.Contains(schemes, u.Scheme) {
		return nil, fmt.Errorf("must be a URL that starts with %s://", strings.Join(schemes, ":// or "))
	}
	if u.User != nil || u.RawQuery != "" || u.ForceQuery || u.Fragment != "" {
		return nil, errors.New("must be a URL without a user, a query or a fragment")
	}
	if _, err := hostName(u.Hostname()); err != nil {
		return nil, err
	}
	if port := u.Port(); port != "" {
		if _, err := wholeNumber(port, 1, 65535); err != nil {
			return nil, fmt.Errorf("the port %w", err)
		}
	}
	// Browsers leave a default port out of Origin, which is compared byte for byte.
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"https": ":443", "http": ":80"}[u.Scheme])
	u.Host = strings.TrimSuffix(u.Host, ":")
	u.Path = strings.TrimRight(u.Path, "/")
	return u, nil
}

func webURL(v string) (string, error)  { return normalURL(parseURL(v, "http", "https")) }
func linkURL(v string) (string, error) { return normalURL(parseURL(v, "http", "https", "ws", "wss")) }

func secureURL(v string) (string, error) { return normalURL(parseSecure(v)) }

func normalURL(u *url.URL, err error) (string, error) {
	if err != nil {
		return "", err
	}
	return u.String(), nil
}

func parseSecure(v string) (*url.URL, error) {
	u, err := parseURL(v, "https", "http")
	if err == nil && u.Scheme == "http" && !IsLoopback(u.Hostname()) {
		return nil, fmt.Errorf("%q must use https; http is only for loopback", v)
	}
	return u, err
}

// publicOrigin drops a final /mcp, since people paste the endpoint's URL.
func publicOrigin(v string) (string, error) {
	u, err := parseSecure(v)
	if err != nil {
		return "", err
	}
	if u.Path != "" && u.Path != "/mcp" {
		return "", fmt.Errorf("%q must be an origin, without a path", v)
	}
	return u.Scheme + "://" + u.Host, nil
}

// privateURL accepts a password and a query, and does not repeat a wrong value in its error.
func privateURL(v string) (string, error) {
	if u, err := url.Parse(v); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", errors.New("must be a URL that starts with https:// or http://, such as https://ntfy.sh/your-topic")
	}
	return v, nil
}

func databaseURL(v string) (string, error) {
	if !strings.HasPrefix(v, "postgres://") && !strings.HasPrefix(v, "postgresql://") {
		return "", errors.New("must be a URL that starts with postgres://")
	}
	return v, nil
}

func fileName(v string) (string, error) {
	if v == "." || v == ".." || strings.ContainsAny(v, "/\\\x00") {
		return "", fmt.Errorf("%q is not a file name without a folder", v)
	}
	return v, nil
}

func projectFolder(v string) (string, error) {
	clean := filepath.Clean(v)
	if !filepath.IsLocal(v) || clean == "." || strings.ContainsRune(v, 0) ||
		slices.Contains(strings.Split(strings.ToLower(clean), "/"), ".git") {
		return "", fmt.Errorf("%q is not the relative path of a folder in a Project, outside .git", v)
	}
	return clean, nil
}

func oneWord(v string) (string, error) {
	if strings.ContainsFunc(v, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		return "", errors.New("must not contain spaces")
	}
	return v, nil
}

// Package attachment downloads a file that the user gave to a chat.
//
// A model chooses the URL, so it is fetched only from hosts that the Owner lists. It also holds a signature that gives
// anyone the file, so no error holds more of it than its host.
package attachment

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"devspace/runner/api"
	"devspace/server/config"
)

const (
	// MaxBytes is the largest file that a patch writes.
	MaxBytes     = 16 << 20
	maxRedirects = 5
	// timeout leaves time to save the file within one tool call.
	timeout = 30 * time.Second
)

// Download returns the file at address. Each of hosts is a name or *.name, with a port unless that is the scheme's
// default. A failure is an *api.Error.
func Download(ctx context.Context, hosts []string, address string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || request.URL.Host == "" {
		return nil, api.Errorf(api.InvalidInput, "attachment.download_url is not an absolute URL.").
			Advise("Give a file of this chat as attachment; write any other file with a patch.")
	}
	if err := check(hosts, request.URL, "is at"); err != nil {
		return nil, err
	}
	// Without this, the client would unpack a .gz file that is served with a Content-Encoding.
	request.Header.Set("Accept-Encoding", "identity")
	client := http.Client{CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if len(earlier) > maxRedirects {
			return failed("it was redirected more than %d times", maxRedirects)
		}
		next.Header.Del("Referer")
		return check(hosts, next.URL, "was redirected to")
	}}
	response, err := client.Do(request)
	if err != nil {
		return nil, explain(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, failed("its host answered with HTTP status %d, so its link may have expired", response.StatusCode)
	}
	var content []byte
	if response.ContentLength <= MaxBytes {
		if content, err = io.ReadAll(io.LimitReader(response.Body, MaxBytes+1)); err != nil {
			return nil, explain(err)
		}
	}
	if response.ContentLength > MaxBytes || len(content) > MaxBytes {
		return nil, api.Errorf(api.InvalidInput, "The attachment is larger than 16 MiB, the most that a patch writes.").
			Advise("Ask the user to copy the file into the Project.")
	}
	return content, nil
}

var defaultPorts = map[string]string{"https": "443", "http": "80"}

// check refuses a URL that may not be fetched. how completes "The attachment ... HOST".
func check(hosts []string, u *url.URL, how string) error {
	host, defaultPort := strings.ToLower(u.Hostname()), defaultPorts[u.Scheme]
	if u.Scheme != "https" && (u.Scheme != "http" || !config.IsLoopback(host)) || u.User != nil {
		return api.Errorf(api.InvalidInput, "The attachment %s %.100q, but only https without a user name is fetched.",
			how, u.Scheme+"://"+u.Host).Advise("Ask the user to copy the file into the Project.")
	}
	// An IPv6 address may end in a zone of any text, so it could pass for a name under a wildcard.
	isName := !strings.Contains(host, ":")
	if slices.ContainsFunc(hosts, func(listed string) bool {
		name, port, err := net.SplitHostPort(listed)
		if err != nil {
			name, port = listed, defaultPort
		}
		suffix, isWildcard := strings.CutPrefix(name, "*")
		return port == cmp.Or(u.Port(), defaultPort) &&
			(host == name || isWildcard && isName && strings.HasSuffix(host, suffix))
	}) {
		return nil
	}
	return api.Errorf(api.InvalidInput,
		"The attachment %s %.100q, which is not in DEVSPACE_ATTACHMENT_HOSTS.", how, u.Host).
		Advise("Ask the user to copy the file into the Project, or to add that host if they trust it.")
}

func failed(format string, args ...any) error {
	return api.Errorf(api.ToolFailed, "The attachment could not be downloaded: "+format+".", args...).
		Advise("Repeat the call; if it fails again, ask the user to attach the file again.")
}

// explain names the kind of a failure. It never uses the error's own text, which may quote a URL.
func explain(err error) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return failed("the server cannot look up its host")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failed("the certificate of its host is not trusted")
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return failed("%v", errno)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return failed("it took too long")
	}
	return failed("its host's answer was cut short or not valid")
}

package attachment

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"devspace/runner/api"
)

func TestWhichURLsMayBeFetched(t *testing.T) {
	hosts := []string{"files.example", "*.cdn.example", "other.example:8443", "127.0.0.1:9000", "::1"}
	for address, allowed := range map[string]bool{
		"https://FILES.example/a": true, "https://files.example:443/a": true, "https://a.b.cdn.example/": true,
		"https://other.example:8443/": true, "http://127.0.0.1:9000/": true, "http://[::1]/": true,
		"http://files.example/": false, "https://files.example:8443/": false, "https://other.example/": false,
		"https://cdn.example/": false, "https://mycdn.example/": false, "https://files.example.test/": false,
		"https://user@files.example/": false, "http://127.0.0.1:9001/": false, "ftp://files.example/": false,
		"http://[::1%25.cdn.example]/": false, "https://[::1%25.cdn.example]/": false,
	} {
		u, err := url.Parse(address)
		if err != nil {
			t.Fatal(err)
		}
		if err := check(hosts, u, "is at"); (err == nil) != allowed {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestDownload(t *testing.T) {
	var unlistedCalls atomic.Int32
	unlisted := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { unlistedCalls.Add(1) }))
	defer unlisted.Close()
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	largest := bytes.Repeat([]byte{0, 0xFF}, MaxBytes/2)
	listed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		redirects := map[string]string{"/moved": "/largest", "/away": unlisted.URL, "/bad": "%zz"}
		switch path := r.URL.Path; {
		case r.Referer() != "":
			t.Error("a redirect passed on the earlier URL")
		case redirects[path] != "":
			w.Header().Set("Location", redirects[path]+"?sig=SIGNATURE")
			w.WriteHeader(http.StatusFound)
		case strings.HasPrefix(path, "/hop"):
			http.Redirect(w, r, strings.TrimPrefix(path, "/hop"), http.StatusFound)
		case path == "/largest":
			_, _ = w.Write(largest)
		case path == "/streamed":
			_, _ = w.Write(append(largest[:MaxBytes:MaxBytes], 0))
		case path == "/announced":
			w.Header().Set("Content-Length", strconv.Itoa(MaxBytes+1))
		case path == "/cut":
			w.Header().Set("Content-Length", "10")
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer listed.Close()
	hosts := []string{listed.Listener.Addr().String(), untrusted.Listener.Addr().String()}

	fiveHops := strings.Repeat("/hop", 4) + "/moved"
	if got, err := Download(t.Context(), hosts, listed.URL+fiveHops+"?sig=SIGNATURE"); err != nil || !bytes.Equal(got, largest) {
		t.Errorf("got %d bytes: %v", len(got), err)
	}
	for address, words := range map[string]string{
		unlisted.URL: "not in DEVSPACE_ATTACHMENT_HOSTS", listed.URL + "/away": "was redirected to",
		listed.URL + "/hop" + fiveHops: "more than 5 times", listed.URL + "/bad": "not valid", listed.URL + "/expired": "status 403",
		listed.URL + "/streamed": "16 MiB", listed.URL + "/announced": "16 MiB", listed.URL + "/cut": "cut short",
		untrusted.URL: "certificate", "/mnt/data/logo.png": "not an absolute URL",
	} {
		_, err := Download(t.Context(), hosts, address+"?sig=SIGNATURE")
		if !errors.As(err, new(*api.Error)) || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "SIGNATURE") {
			t.Errorf("%s: got %v, want %q", address, err, words)
		}
	}
	if unlistedCalls.Load() > 0 {
		t.Error("a host that is not listed was called")
	}
}

// slowHost answers after its duration, with no network.
type slowHost time.Duration

func (h slowHost) RoundTrip(r *http.Request) (*http.Response, error) {
	select {
	case <-time.After(time.Duration(h)):
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
}

func TestADownloadMayTakeThirtySeconds(t *testing.T) {
	before := http.DefaultTransport
	defer func() { http.DefaultTransport = before }()
	for delay, want := range map[time.Duration]string{
		30*time.Second - time.Millisecond: "<nil>", 30*time.Second + time.Millisecond: "took too long",
	} {
		http.DefaultTransport = slowHost(delay)
		synctest.Test(t, func(t *testing.T) {
			if _, err := Download(t.Context(), []string{"127.0.0.1"}, "http://127.0.0.1/f"); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("after %s: got %v, want %s", delay, err, want)
			}
		})
	}
}

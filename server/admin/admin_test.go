package admin

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"devspace/server/audit"
	"devspace/server/config"
	"devspace/server/core"
	"devspace/server/hub"
	"devspace/server/owner"
	"devspace/server/project"
)

func openConfig(t *testing.T) *config.Live {
	variables := map[string]string{"HOME": t.TempDir(), config.PasswordVariable: "a password for the tests"}
	cfg, err := config.Env(func(name string) string { return variables[name] }).Open(io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

// The panel has no database here, so a route that got past its guard would fail the test by panicking.
func TestEveryRouteNeedsBothHalvesOfASession(t *testing.T) {
	cfg := openConfig(t)
	panel := New(Options{Config: cfg})
	cookie, key := panel.sessions.begin(cfg.Secrets().Epoch)
	_, otherKey := panel.sessions.begin(cfg.Secrets().Epoch)
	oldCookie, oldKey := panel.sessions.begin("an earlier password")
	open := []string{"GET /{$}", "GET /activity", "GET /changes", "GET /access",
		"GET /settings", "GET /doctor", "GET /assets/{name}", "GET /chats/{id}", "GET /projects", "GET /projects/{id}",
		"GET /worktrees", "GET /system", "GET /runners", "GET /audit"}
	concrete := strings.NewReplacer("{$}", "", "{id}", "1", "{name}", "panel.js")

	for pattern, handler := range panel.Routes() {
		mux := http.NewServeMux()
		mux.Handle(pattern, handler)
		method, path, _ := strings.Cut(concrete.Replace(pattern), " ")
		try := func(cookie, key, site string, want int) {
			t.Helper()
			request, response := httptest.NewRequest(method, "http://127.0.0.1:7677"+path, nil), httptest.NewRecorder()
			request.AddCookie(&http.Cookie{Name: cookieName(request), Value: cookie})
			request.Header.Set(keyHeader, key)
			request.Header.Set("Sec-Fetch-Site", site)
			mux.ServeHTTP(response, request)
			if response.Code != want || response.Header().Get("Content-Security-Policy") != contentPolicy {
				t.Errorf("%s with %q and %q from %s: got %d with %v, want %d",
					pattern, cookie, key, site, response.Code, response.Header(), want)
			}
		}
		if method != http.MethodGet {
			try(cookie, key, "same-site", http.StatusForbidden)
		}
		switch {
		case slices.Contains(open, pattern):
			try("", "", "same-origin", http.StatusOK)
		case pattern != "POST /session":
			for _, halves := range [][2]string{{"", ""}, {cookie, ""}, {"", key}, {cookie, otherKey}, {oldCookie, oldKey}} {
				try(halves[0], halves[1], "same-origin", http.StatusUnauthorized)
			}
		}
	}
}

func TestWithoutPostgresThePanelSaysSoAndClaimsNothing(t *testing.T) {
	cfg := openConfig(t)
	pool, err := pgxpool.New(t.Context(), "user=nobody host="+t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	env := core.New(pool, hub.New(pool, cfg.Logger()), cfg.Settings, nil, cfg.Logger())
	service := &owner.Service{Env: env, Projects: project.New(env), Audit: func(audit.Entry) {}}
	panel := New(Options{Config: cfg, Pool: pool, Owner: service})
	cookie, key := panel.sessions.begin(cfg.Secrets().Epoch)
	for pattern, want := range map[string]string{
		"GET /parts/health": ">failed<", "GET /parts/settings": "Public origin",
		"POST /parts/stop-everything": "so try again",
	} {
		method, path, _ := strings.Cut(pattern, " ")
		request, response := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
		request.AddCookie(&http.Cookie{Name: cookieName(request), Value: cookie})
		request.Header.Set(keyHeader, key)
		if panel.Routes()[pattern].ServeHTTP(response, request); !strings.Contains(response.Body.String(), want) {
			t.Errorf("%s lacks %q: %.500s", pattern, want, response.Body)
		}
	}
}

func TestSessionsAndLinksEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		epoch := "first"
		s := newSessions(func() string { return epoch }, t.TempDir()+"/sessions", slog.Default())
		for life, begin := range map[time.Duration]func() credential{
			LinkLife:   func() credential { return linkCredential(s.newLink()) },
			sessionTTL: func() credential { return sessionCredential(s.begin(epoch)) },
		} {
			c := begin()
			if time.Sleep(life - time.Second); !s.valid(c) {
				t.Errorf("ended before %v", life)
			}
			if time.Sleep(time.Second); s.valid(c) {
				t.Errorf("lasted past %v", life)
			}
			c = begin()
			if epoch += "+"; s.valid(c) {
				t.Error("outlived the password")
			}
		}
		if s.newLink(); len(s.live) != 1 {
			t.Errorf("%d credentials are held, of which one is valid", len(s.live))
		}
	})
}

func TestOnlyLiveSessionsOutlastARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file, epoch := t.TempDir()+"/sessions", "first"
		restart := func() *sessions { return newSessions(func() string { return epoch }, file, slog.Default()) }
		for name, end := range map[string]func(*sessions, credential){
			"signing out":     func(s *sessions, c credential) { s.end(c) },
			"Stop everything": func(s *sessions, _ credential) { s.endAllBut(credential{}) },
			"12 hours":        func(*sessions, credential) { time.Sleep(time.Hour) },
			"a damaged file":  func(*sessions, credential) { _ = os.WriteFile(file, []byte(`[{"hash": "`), 0o600) },
			"a password that was changed back": func(*sessions, credential) {
				epoch = "second"
				restart()
				epoch = "first"
			},
		} {
			cookie, key := restart().begin(epoch)
			if stored, _ := os.ReadFile(file); strings.Contains(string(stored), cookie) || strings.Contains(string(stored), key) {
				t.Errorf("the file holds a half of the session: %s", stored)
			}
			time.Sleep(sessionTTL - time.Hour)
			s, c := restart(), sessionCredential(cookie, key)
			if !s.valid(c) {
				t.Errorf("before %s: a restart ended the session", name)
			}
			if end(s, c); restart().valid(c) {
				t.Errorf("the session outlasted %s", name)
			}
		}
	})
}

func TestParseDiff(t *testing.T) {
	got := parseDiff("diff --git a/a b/b\nrename from a\nrename to b\n" +
		"diff --git a/c b/c\n--- a/c\n+++ b/c\n@@ -7,3 +9,3 @@\n diff --git x\r\n--- old\n+++ new\n \n\\ No newline at end of file\n@@ -20 +22,0 @@\n-last\n" +
		"diff --git a/d b/d\nnew file mode 100644\nBinary files /dev/null and b/d differ\n")
	want := [][]diffLine{nil, {
		{"note", 0, 0, "@@ -7,3 +9,3 @@"}, {"same", 7, 9, "diff --git x"}, {"removed", 8, 0, "-- old"}, {"added", 0, 10, "++ new"}, {"same", 9, 11, ""},
		{"note", 0, 0, `\ No newline at end of file`}, {"note", 0, 0, "@@ -20 +22,0 @@"}, {"removed", 20, 0, "last"},
	}, {{"note", 0, 0, "Binary files /dev/null and b/d differ"}}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func TestEverySettingHasALabel(t *testing.T) {
	for _, f := range config.Fields {
		if f.Key != "" && !f.Secret && labels[f.Key] == "" {
			t.Errorf("%s needs a label in fields.go", f.Key)
		}
	}
	for key := range labels {
		if _, known := config.Lookup(key); !known {
			t.Errorf("%s has a label, but is no setting", key)
		}
	}
}

func TestSizesAndTimesAreInWords(t *testing.T) {
	for _, c := range []struct{ key, stored, words string }{
		{"aBytes", "67108864", "64 MiB"}, {"aBytes", "32000", "32000 bytes"}, {"aMs", "86400000", "1 day"},
		{"aMs", "1500", "1500 milliseconds"}, {"aSeconds", "5400", "90 minutes"}, {"aSeconds", "0", "0"}, {"aSeconds", "", ""},
	} {
		if m, _ := measureOf(c.key); m.inWords(c.stored) != c.words || m.toStored(c.words) != c.stored {
			t.Errorf("%+v: got %q and %q", c, m.inWords(c.stored), m.toStored(c.words))
		}
	}
	seconds, _ := measureOf("aSeconds")
	// What it cannot turn into a whole number goes on to be refused.
	for typed, want := range map[string]string{
		"1.1h": "3960", "2 Days": "172800", "5 ms": "0.005", "7": "7", "3 weeks": "3 weeks", "-1 s": "-1 s",
	} {
		if got := seconds.toStored(typed); got != want {
			t.Errorf("%q became %q, want %q", typed, got, want)
		}
	}
	refusal := openConfig(t).Check(config.Change{Values: map[string][]string{"resources.processShutdownGraceSeconds": {"7200"}}})
	fields, _ := errors.AsType[config.FieldErrors](refusal)
	got := seconds.explain("2h", fields["resources.processShutdownGraceSeconds"]).Error()
	if want := `"2h" is not an amount from 0 to 1 hour, in whole seconds`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheChangedPartOfALineIsMarked(t *testing.T) {
	var got []string
	for _, line := range markChanges(parseDiff("diff --git a/a b/a\n@@ -1,5 +1,6 @@\n" +
		"-size = größe + 1\n-all of it\n+size = grüße + 1\n+something else\n same\n-one\n+one,\n+two\n")[0])[1:] {
		got = append(got, line.Before+"["+line.Marked+"]"+line.After)
	}
	want := "size = [größe] + 1|all of it[]|size = [grüße] + 1|something else[]|same[]|one[]|one,[]|two[]"
	if strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}
}

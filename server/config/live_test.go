package config

import (
	"bytes"
	"context"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

func TestTheNextReadSeesEachWrite(t *testing.T) {
	e := newEnv(t)
	live := must(e.Open(io.Discard))
	ctx, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	readers.Go(func() {
		for ctx.Err() == nil {
			live.Settings()
		}
	})
	for n := range int64(40) {
		update(t, e, change("resources.maxProcessSessions", formatInt(10+n)))
		equal(t, live.Settings().Limits.Processes, int(10+n))
	}
	stop()
	readers.Wait()
	if first := live.Settings(); first != live.Settings() {
		t.Error("an unchanged file was loaded again")
	}
}

func TestWhatNeedsARestartWaitsForOne(t *testing.T) {
	e := newEnv(t)
	live := must(e.Open(io.Discard))
	want := *live.Settings()
	want.Widgets = WidgetsOff
	update(t, e, Change{Values: map[string][]string{"port": {"81"}, "stateDir": {"/elsewhere"}, "widgets": {"off"}}})
	equal(t, *live.Settings(), want)
}

func TestABadOrMissingFileKeepsTheLastGoodValuesAndIsLoggedOnce(t *testing.T) {
	e := newEnv(t)
	update(t, e, change("sandbox.mode", "container"))
	var log bytes.Buffer
	live := must(e.Open(&log))
	settings, secrets := live.Settings(), live.Secrets()
	unchanged := func(lines int) {
		t.Helper()
		for range 3 {
			equal(t, []any{live.Settings() == settings, live.Secrets() == secrets, strings.Count(log.String(), "\n")}, []any{true, true, lines})
		}
	}
	write(t, e, ConfigFile, `{"port": "x"}`)
	write(t, e, AuthFile, `{`)
	unchanged(2)
	equal(t, os.RemoveAll(must(e.Dir())), nil)
	unchanged(4)
	write(t, e, ConfigFile, `{}`)
	equal(t, live.Settings().Sandbox.Mode, "")
}

// withoutFileDescriptors runs do while every open fails with EMFILE.
func withoutFileDescriptors(t *testing.T, do func()) {
	var limit syscall.Rlimit
	equal(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit), nil)
	equal(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}), nil)
	defer func() { equal(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit), nil) }()
	do()
}

func TestAReloadThatFailedForAPassingReasonIsTriedAgain(t *testing.T) {
	e := newEnv(t)
	write(t, e, ConfigFile, `{"allowedRoots": ["/kept", "/removed"]}`)
	var log bytes.Buffer
	live := must(e.Open(&log))
	secrets := live.Secrets()
	write(t, e, ConfigFile, `{"allowedRoots": ["/kept"]}`)
	must(e.EnsurePassword())
	withoutFileDescriptors(t, func() {
		for range 3 {
			equal(t, live.Settings().AllowedRoots, []string{"/kept", "/removed"})
			equal(t, live.Secrets() == secrets, true)
		}
	})
	equal(t, live.Settings().AllowedRoots, []string{"/kept"})
	equal(t, live.Secrets().HasPassword(), true)
	equal(t, strings.Count(log.String(), "too many open files"), 2)
	equal(t, strings.Count(log.String(), "load again"), 2)
}

func TestWatchHearsOfAChange(t *testing.T) {
	e := newEnv(t)
	live := must(e.Open(io.Discard))
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	var watcher sync.WaitGroup
	watcher.Go(func() { live.Watch(ctx, stop) })
	for n := int64(1); ctx.Err() == nil; n++ {
		update(t, e, change("resources.maxProcessSessions", formatInt(n)))
		time.Sleep(100 * time.Millisecond)
	}
	watcher.Wait()
	equal(t, ctx.Err(), context.Canceled)
}

func TestTheLoggerFollowsAReload(t *testing.T) {
	e := newEnv(t)
	var out bytes.Buffer
	live := must(e.OpenSettings(&out))
	log := live.Logger().With("a", 1).WithGroup("g")
	log.Debug("hidden")
	log.Info("first", "b", 2)
	update(t, e, Change{Values: map[string][]string{"logging.level": {"debug"}, "logging.format": {"pretty"}}})
	live.Settings()
	log.Debug("second", "b", "x\ny")
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	if len(lines) != 2 || !strings.HasSuffix(lines[0], `"msg":"first","a":1,"g":{"b":2}}`) || !strings.HasSuffix(lines[1], `msg=second a=1 g.b="x\ny"`) {
		t.Fatal(out.String())
	}
}

func BenchmarkSettings(b *testing.B) {
	e := newEnv(b)
	write(b, e, ConfigFile, originalConfig)
	live := must(e.Open(io.Discard))
	for b.Loop() {
		live.Settings()
	}
}

func TestAFileThatIsGoneIsNotLoadedOnEachRead(t *testing.T) {
	e := newEnv(t)
	must(e.EnsurePassword())
	live := must(e.Open(io.Discard))
	live.secrets.load = func(*Secrets) (*Secrets, error) {
		t.Error("loaded the secrets without their file")
		return nil, ErrNoMasterKey
	}
	equal(t, os.Remove(pathOf(e, AuthFile)), nil)
	equal(t, live.Secrets().HasPassword(), true)
}

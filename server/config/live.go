package config

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Live follows the files. Each read costs a stat and sees every write that came
// before it. While a file is bad, unreadable or gone, the last good values stay
// and each read tries it again.
type Live struct {
	Env
	log      *slog.Logger
	settings followed[Settings]
	secrets  followed[Secrets]
}

// Open reads this process's settings and secrets, and stores a master key if there is none.
func Open() (*Live, error) { return Process.Open(os.Stderr) }

// OpenSettings is Open for a process that has no business with secrets: Secrets gives nil.
func OpenSettings() (*Live, error) { return Process.OpenSettings(os.Stderr) }

// OpenSettings is the package's OpenSettings, for this environment and log.
func (e Env) OpenSettings(logTo io.Writer) (*Live, error) {
	dir, err := e.Dir()
	if err != nil {
		return nil, err
	}
	l := &Live{Env: e}
	l.log = newLogger(logTo, func() Log { return l.settings.current.Load().value.Log })
	l.settings.path, l.settings.load = filepath.Join(dir, ConfigFile), e.load
	l.settings.companion = func(s *Settings) string {
		if s.followsTunnel() {
			return s.tunnelFile()
		}
		return ""
	}
	if err := l.settings.start(); err != nil {
		return nil, err
	}
	return l, nil
}

// Open is the package's Open, for this environment and log.
func (e Env) Open(logTo io.Writer) (*Live, error) {
	l, err := e.OpenSettings(logTo)
	if err != nil {
		return nil, err
	}
	l.secrets.path = filepath.Join(l.Settings().ConfigDir, AuthFile)
	l.secrets.load = func(*Secrets) (*Secrets, error) { return e.LoadSecrets() }
	if err = l.secrets.start(); errors.Is(err, ErrNoMasterKey) {
		if err = e.editSecrets(func(*document) error { return nil }); err == nil {
			err = l.secrets.start()
		}
	}
	if err != nil {
		return nil, err
	}
	return l, nil
}

// Settings gives the settings in effect.
func (l *Live) Settings() *Settings { return l.settings.get(l.log) }

// Secrets gives the secrets in effect.
func (l *Live) Secrets() *Secrets { return l.secrets.get(l.log) }

// Logger follows the level and format in the settings.
func (l *Live) Logger() *slog.Logger { return l.log }

// Watch calls changed within a second of each reload of the settings or the secrets, until ctx ends.
func (l *Live) Watch(ctx context.Context, changed func()) {
	settings, secrets := l.Settings(), l.Secrets()
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if nextSettings, nextSecrets := l.Settings(), l.Secrets(); nextSettings != settings || nextSecrets != secrets {
			settings, secrets = nextSettings, nextSecrets
			changed()
		}
	}
}

// SetTunnelOrigin records a quick tunnel's origin for every process to see, or with "" that there is none.
func (l *Live) SetTunnelOrigin(origin string) error {
	s := l.Settings()
	if origin == "" {
		return os.RemoveAll(s.tunnelFile())
	}
	origin, err := publicOrigin(origin)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.StateDir, 0o700); err != nil {
		return err
	}
	return replaceFile(s.tunnelFile(), strings.NewReader(origin+"\n"))
}

// followed is a value that is loaded again whenever its file changes.
type followed[T any] struct {
	path string
	// companion, if set, names one more file that the value depends on.
	companion func(*T) string
	load      func(previous *T) (*T, error)

	reloading sync.Mutex
	current   atomic.Pointer[loaded[T]]
}

type loaded[T any] struct {
	value *T
	// stamps were taken before the files were read, so no write is missed.
	stamps [2]stamp
	stored bool
	// failure is why the last reload failed, or "". The cause may pass while the stamps stay the same.
	failure string
}

func (l *loaded[T]) upToDate(stamps [2]stamp) bool { return l.failure == "" && stamps == l.stamps }

// stamp is zero for a file that is not there.
type stamp struct {
	modified, size int64
	mode           os.FileMode
}

func stampOf(path string) stamp {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}
	}
	return stamp{info.ModTime().UnixNano(), info.Size(), info.Mode()}
}

func (f *followed[T]) stamps(value *T) (stamps [2]stamp) {
	stamps[0] = stampOf(f.path)
	if f.companion != nil && value != nil {
		if path := f.companion(value); path != "" {
			stamps[1] = stampOf(path)
		}
	}
	return stamps
}

func (f *followed[T]) start() error {
	stamps := f.stamps(nil)
	value, err := f.load(nil)
	if err == nil {
		f.current.Store(&loaded[T]{value: value, stamps: stamps, stored: stamps[0] != stamp{}})
	}
	return err
}

func (f *followed[T]) get(log *slog.Logger) *T {
	last := f.current.Load()
	if last == nil {
		return nil
	} else if last.upToDate(f.stamps(last.value)) {
		return last.value
	}
	f.reloading.Lock()
	defer f.reloading.Unlock()
	last = f.current.Load()
	stamps := f.stamps(last.value)
	if last.upToDate(stamps) {
		return last.value
	}
	var value *T
	var err error
	if stamps[0] != (stamp{}) || !last.stored { // a load may hash a password, which is too slow to repeat in vain
		value, err = f.load(last.value)
	}
	stored := stamps[0] != stamp{} && stampOf(f.path) != stamp{}
	if last.stored && !stored {
		// Some editors remove a file to save it, and the defaults would switch container mode off.
		err = fmt.Errorf("%s is gone", f.path)
	}
	next := &loaded[T]{value: value, stamps: stamps, stored: last.stored || stored}
	if err != nil {
		next.value, next.failure = last.value, err.Error()
		if stamps != last.stamps || next.failure != last.failure {
			log.Error("keeping the last good settings", "error", err)
		}
	} else if last.failure != "" {
		log.Info("the settings load again", "file", f.path)
	}
	f.current.Store(next)
	return next.value
}

package config

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"devspace/runner/api/backoff"
	"devspace/server/config/jsonfile"
)

// Live reloads the settings and secrets when their files change. Each read costs a stat, and sees every
// earlier write. While a file is invalid, unreadable or missing, the last good values stay and each read retries.
type Live struct {
	Env
	log      *slog.Logger
	settings watchedFile[Settings]
	secrets  watchedFile[Secrets]
}

// OpenSettings is Open for a process that must not read secrets, such as a runner. Secrets then returns nil.
func (e Env) OpenSettings(logTo io.Writer) (*Live, error) {
	dir, err := e.Dir()
	if err != nil {
		return nil, err
	}
	l := &Live{Env: e}
	l.log = newLogger(logTo, func() Log { return l.settings.current.Load().value.Log })
	l.settings.path, l.settings.load = filepath.Join(dir, ConfigFile), e.load
	l.settings.extraFile = func(s *Settings) string {
		if s.followsTunnel() {
			return s.TunnelFile()
		}
		return ""
	}
	if err := l.settings.start(); err != nil {
		return nil, err
	}
	return l, nil
}

// Open reads the settings and secrets, and stores a master key if there is none. The logger writes to logTo.
func (e Env) Open(logTo io.Writer) (*Live, error) {
	l, err := e.OpenSettings(logTo)
	if err != nil {
		return nil, err
	}
	l.secrets.path = filepath.Join(l.Settings().ConfigDir, AuthFile)
	l.secrets.load = func(*Secrets) (*Secrets, error) { return e.LoadSecrets() }
	if err = l.secrets.start(); errors.Is(err, ErrNoMasterKey) {
		if err = e.editSecrets(func(*jsonfile.Document) error { return nil }); err == nil {
			err = l.secrets.start()
		}
	}
	if err != nil {
		return nil, err
	}
	return l, nil
}

func (l *Live) Settings() *Settings { return l.settings.get(l.log) }

func (l *Live) Secrets() *Secrets { return l.secrets.get(l.log) }

// Logger follows the level and format in the settings.
func (l *Live) Logger() *slog.Logger { return l.log }

// Watch calls changed within a second of each reload of the settings or the secrets, until ctx ends.
func (l *Live) Watch(ctx context.Context, changed func()) {
	settings, secrets := l.Settings(), l.Secrets()
	for backoff.Sleep(ctx, time.Second) {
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
		return os.RemoveAll(s.TunnelFile())
	}
	origin, err := publicOrigin(origin)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.StateDir, 0o700); err != nil {
		return err
	}
	return jsonfile.Write(s.TunnelFile(), func(w io.Writer) error {
		_, err := fmt.Fprintln(w, origin)
		return err
	})
}

// watchedFile is a value that is loaded again whenever its file changes.
type watchedFile[T any] struct {
	path string
	// extraFile, if set, names one more file that the value depends on.
	extraFile func(*T) string
	load      func(previous *T) (*T, error)

	reloading sync.Mutex
	current   atomic.Pointer[snapshot[T]]
}

type snapshot[T any] struct {
	value *T
	// stamps were taken before the files were read, so no write is missed.
	stamps [2]stamp
	// stored is true once the file has been seen to exist.
	stored bool
	// failure is why the last reload failed, or "". A failure such as EMFILE can end without any change to the file.
	failure string
}

func (l *snapshot[T]) upToDate(stamps [2]stamp) bool { return l.failure == "" && stamps == l.stamps }

// stamp identifies one version of a file. It is zero for a missing file.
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

func (f *watchedFile[T]) stamps(value *T) (stamps [2]stamp) {
	stamps[0] = stampOf(f.path)
	if f.extraFile != nil && value != nil {
		if path := f.extraFile(value); path != "" {
			stamps[1] = stampOf(path)
		}
	}
	return stamps
}

func (f *watchedFile[T]) start() error {
	stamps := f.stamps(nil)
	value, err := f.load(nil)
	if err == nil {
		f.current.Store(&snapshot[T]{value: value, stamps: stamps, stored: stamps[0] != stamp{}})
	}
	return err
}

func (f *watchedFile[T]) get(log *slog.Logger) *T {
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
	next := &snapshot[T]{value: value, stamps: stamps, stored: last.stored || stored}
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

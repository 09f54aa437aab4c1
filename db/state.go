package db

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"devspace/runner/api/backoff"
)

const (
	// serverLock is held by the server that owns the state folder.
	serverLock = "server.lock"
	// postgresLock is held by the server or command that runs the private Postgres.
	postgresLock = "postgres.lock"
	// handoverPatience lets a killed server's locks go before a new one is refused.
	handoverPatience = 3 * time.Second
)

// ServerRunning says whether a server owns the state folder.
func ServerRunning(stateDir string) bool {
	file, err := os.Open(filepath.Join(stateDir, serverLock))
	if err != nil {
		return false
	}
	defer file.Close()
	return errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// lockFile holds a lock until Close. It tries for as long as keepTrying says.
func (d *DB) lockFile(ctx context.Context, name string, keepTrying func() bool) (locked bool, err error) {
	if err := os.MkdirAll(d.options.StateDir, 0o700); err != nil {
		return false, fmt.Errorf("make the state folder: %w", err)
	}
	file, err := os.OpenFile(filepath.Join(d.options.StateDir, name), os.O_CREATE|os.O_RDONLY, 0o644)
	if err != nil {
		return false, err
	}
	d.closers = append(d.closers, func() { _ = file.Close() })
	for {
		if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
			return err == nil, err
		}
		if !keepTrying() || !backoff.Sleep(ctx, retryEvery) {
			return false, ctx.Err()
		}
	}
}

func (d *DB) lockState(ctx context.Context) error {
	deadline := time.Now().Add(handoverPatience)
	locked, err := d.lockFile(ctx, serverLock, func() bool { return time.Now().Before(deadline) })
	if err == nil && !locked {
		return fmt.Errorf("another DevSpace server is already running on the state folder %s: stop it, or set another DEVSPACE_STATE_DIR", d.options.StateDir)
	}
	return err
}

// runPrivate runs the private Postgres until Close, once no other process does.
// It returns early when shared says that another's will do.
func (d *DB) runPrivate(ctx context.Context, shared func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, 5*startupPatience)
	defer cancel()
	locked, err := d.lockFile(ctx, postgresLock, func() bool { return shared == nil || !shared() })
	if err != nil {
		return fmt.Errorf("wait for the private Postgres in %s to be free: %w", d.options.StateDir, err)
	} else if !locked {
		return nil
	}
	folder := d.options.private()
	process, err := folder.Start(ctx)
	if err != nil {
		return err
	}
	d.background(func(ctx context.Context) {
		for {
			select {
			case <-ctx.Done():
				process.Stop()
				return
			case <-process.Exited():
			}
			d.options.Log.Warn("the private Postgres ended; starting it again")
			delay := backoff.Delay{First: retryEvery, Max: 30 * time.Second}
			for {
				if !backoff.Sleep(ctx, delay.Next()) {
					return
				}
				if next, err := folder.Start(ctx); err == nil {
					process = next
					break
				} else if ctx.Err() == nil {
					d.options.Log.Error("cannot start the private Postgres", "error", err)
				}
			}
		}
	})
	return nil
}

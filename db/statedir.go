package db

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"devspace/runner/api/backoff"
)

const (
	// serverLock is held by the server that owns the state folder.
	serverLock = "server.lock"
	// postgresLock is held by the server or command that runs the private Postgres.
	postgresLock = "postgres.lock"
	// handoverTimeout is how long a new server waits for the locks of one that was just killed.
	handoverTimeout = 3 * time.Second
)

// ServerRunning says whether a server owns the state folder.
func ServerRunning(stateDir string) bool {
	lock := flock.New(filepath.Join(stateDir, serverLock), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// StateFiles names what this package keeps in a state folder, apart from backups.
// database is "" unless a private Postgres has run there, since a folder of that name may be the user's own.
func StateFiles(stateDir string) (database string, others []string) {
	lock := filepath.Join(stateDir, postgresLock)
	if _, err := os.Lstat(lock); err == nil {
		files := Options{StateDir: stateDir}.privateFolder().Files()
		database, others = files[0], files[1:]
	}
	return database, append(others, lock, filepath.Join(stateDir, serverLock))
}

// lockFile locks a file in the state folder until Close. It retries for as long as keepTrying returns true.
func (d *DB) lockFile(ctx context.Context, name string, keepTrying func() bool) (locked bool, err error) {
	if err := os.MkdirAll(d.options.StateDir, 0o700); err != nil {
		return false, fmt.Errorf("make the state folder: %w", err)
	}
	lock := flock.New(filepath.Join(d.options.StateDir, name), flock.SetPermissions(0o644))
	d.closers = append(d.closers, func() { _ = lock.Close() })
	for {
		if locked, err := lock.TryLock(); locked || err != nil {
			return locked, err
		}
		if !keepTrying() || !backoff.Sleep(ctx, retryInterval) {
			return false, ctx.Err()
		}
	}
}

func (d *DB) lockState(ctx context.Context) error {
	deadline := time.Now().Add(handoverTimeout)
	locked, err := d.lockFile(ctx, serverLock, func() bool { return time.Now().Before(deadline) })
	if err == nil && !locked {
		return fmt.Errorf("another DevSpace server is already running on the state folder %s: "+
			"stop it, or set another DEVSPACE_STATE_DIR", d.options.StateDir)
	}
	return err
}

// runPrivate waits until no other process runs the private Postgres, then runs it until Close, restarting it
// if it exits. It returns without starting one as soon as canShare reports that another process's can be used.
func (d *DB) runPrivate(ctx context.Context, canShare func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, 5*startupTimeout)
	defer cancel()
	locked, err := d.lockFile(ctx, postgresLock, func() bool { return canShare == nil || !canShare() })
	if err != nil {
		return fmt.Errorf("wait for the private Postgres in %s to be free: %w", d.options.StateDir, err)
	} else if !locked {
		return nil
	}
	folder := d.options.privateFolder()
	process, err := folder.Start(ctx)
	if err != nil {
		return err
	}
	d.runUntilClose(func(ctx context.Context) {
		for {
			select {
			case <-ctx.Done():
				process.Stop()
				return
			case <-process.Exited():
			}
			d.options.Log.Warn("the private Postgres ended; starting it again")
			delay := backoff.Delay{First: retryInterval, Max: 30 * time.Second}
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

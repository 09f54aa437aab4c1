// Package journal records the runner's effects on disk, so that each attempt runs at most once, even across crashes.
//
// A command's claim is durable before it starts, and a claim without a receipt has an unknown outcome. A patch's plan
// is durable before the first file changes, and its receipt is the commit point. A plan without a receipt is rolled
// back before its Project is served again, so a patch's outcome is always known.
package journal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"devspace/runner/api/disk"
	"devspace/runner/checkpoint"
	"devspace/runner/locks"
)

// The journal's folders. docs/formats.md describes what is in them.
const (
	attemptsDir = "attempts"
	pendingDir  = "pending"
	storeFile   = "store"
)

// Journal is safe for concurrent use.
type Journal struct {
	dir, store string
	log        *slog.Logger
	// steps gets each transaction that commits.
	steps *checkpoint.Store
	locks locks.Set
	// unrecovered maps the name of each transaction that is neither finished nor rolled back to its Project's folder.
	unrecovered sync.Map
	// crashHook is called wherever a crash would leave a different state on disk, so that tests can crash there.
	crashHook func(event, path string)
}

// Open opens or makes the journal in dir, which no other process may use, and
// recovers interrupted patches. A Project that cannot be recovered is left to Ready.
func Open(dir string, steps *checkpoint.Store, log *slog.Logger) (*Journal, error) {
	return open(dir, steps, log, func(_, _ string) {})
}

func open(dir string, steps *checkpoint.Store, log *slog.Logger, crashHook func(event, path string)) (*Journal, error) {
	j := &Journal{dir: dir, log: log, steps: steps, crashHook: crashHook}
	for _, step := range []func() error{j.openStore, j.importReleasedUndo, j.recoverAll} {
		if err := step(); err != nil {
			return nil, fmt.Errorf("open the journal: %w", err)
		}
	}
	return j, nil
}

func (j *Journal) openStore() error {
	store, err := os.ReadFile(j.path(storeFile))
	if unlessMissing(err) != nil {
		return err
	}
	j.store = string(store)
	for _, name := range []string{attemptsDir, pendingDir} {
		if there, _ := exists(j.path(name)); there {
			continue
		}
		// With records lost, the journal needs a new name. The old one is removed first, in case a crash follows.
		if j.store != "" {
			j.store = ""
			if err := errors.Join(os.Remove(j.path(storeFile)), disk.Sync(j.dir)); err != nil {
				return err
			}
		}
		if err := os.MkdirAll(j.path(name), 0o700); err != nil {
			return err
		}
	}
	if j.store != "" {
		return nil
	}
	j.store = rand.Text()
	return errors.Join(disk.WriteFile(j.path(storeFile), []byte(j.store), 0o600), disk.Sync(filepath.Dir(j.dir)))
}

// Store names this journal. A wiped one gets a new name.
func (j *Journal) Store() string { return j.store }

func (j *Journal) path(parts ...string) string { return filepath.Join(j.dir, filepath.Join(parts...)) }

// Package journal is the runner's evidence of its effects.
//
// An attempt is acted on at most once. A command's claim is durable before it
// starts, and a claim without a receipt reads as unknown. A patch's plan is
// durable before the first file changes, and its receipt is the commit point:
// a plan without one is rolled back before its Project is served again, so a
// patch is never unknown. Memory holds only what is in flight or unrecovered.
package journal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
)

// The journal's folders. docs/patches.md describes what is in them.
const (
	attemptsDir = "attempts"
	pendingDir  = "pending"
	undoDir     = "undo"
	storeFile   = "store"
)

// Journal is safe for concurrent use.
type Journal struct {
	dir, store string
	log        *slog.Logger
	// inFlight maps an attempt's id to a channel that closes when its holder is done.
	inFlight sync.Map
	// unsettled maps the name of a transaction that is neither finished nor rolled back to its *unsettled.
	unsettled sync.Map
	// undoBytes is at least the size of the undo folder.
	undoBytes atomic.Int64
	undoLimit int64
	trimming  sync.Mutex
}

// Open opens or makes the journal in dir, which no other process may use, and
// recovers interrupted patches. A Project that cannot be recovered is left to Ready.
func Open(dir string, log *slog.Logger) (*Journal, error) {
	j := &Journal{dir: dir, log: log, undoLimit: maxUndoBytes}
	for _, step := range []func() error{j.openStore, j.recoverAll, j.trimUndo} {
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
	for _, name := range []string{attemptsDir, pendingDir, undoDir} {
		if there, _ := exists(j.path(name)); there {
			continue
		}
		// Without its evidence this is another store, also if a crash comes next.
		if name != undoDir && j.store != "" {
			j.store = ""
			if err := errors.Join(os.Remove(j.path(storeFile)), syncPath(j.dir)); err != nil {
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
	err = writeSynced(j.path(storeFile), func(w io.Writer) error {
		_, err := io.WriteString(w, j.store)
		return err
	})
	return errors.Join(err, syncPath(j.dir), syncPath(filepath.Dir(j.dir)))
}

// Store names this journal. A wiped one gets a new name.
func (j *Journal) Store() string { return j.store }

func (j *Journal) path(parts ...string) string { return filepath.Join(j.dir, filepath.Join(parts...)) }

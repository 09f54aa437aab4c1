// Package journal is the runner's evidence of its effects.
package journal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const (
	attemptsDir   = "attempts"
	pendingDir    = "pending"
	receiptSuffix = ".receipt"
	attemptLife   = 8 * 24 * time.Hour
)

// Journal is safe for concurrent use.
type Journal struct {
	dir, store string
	inFlight   sync.Map
}

// Open opens or makes the journal in dir, which no other process may use.
func Open(dir string) (*Journal, error) {
	j := &Journal{dir: dir}
	if err := os.MkdirAll(j.path(attemptsDir), 0o700); err != nil {
		return nil, fmt.Errorf("open the journal: %w", err)
	}
	store, err := os.ReadFile(j.path("store"))
	if j.store = string(store); errors.Is(err, fs.ErrNotExist) {
		j.store = rand.Text()
		err = writeSynced(j.path("store"), func(w io.Writer) error { _, err := io.WriteString(w, j.store); return err })
	}
	return j, err
}

// Store names this journal. A wiped one gets a new name.
func (j *Journal) Store() string { return j.store }

// Sweep drops what is past its retention.
func (j *Journal) Sweep() error {
	return eachFile(j.path(attemptsDir), func(info fs.FileInfo) error {
		if time.Since(info.ModTime()) > attemptLife+48*time.Hour {
			return os.Remove(j.path(attemptsDir, info.Name()))
		}
		return nil
	})
}

func (j *Journal) path(parts ...string) string { return filepath.Join(j.dir, filepath.Join(parts...)) }

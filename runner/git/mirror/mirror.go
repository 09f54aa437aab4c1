// Package mirror lets a container commit without writing to the user's Git data.
//
// Each checkout has a private Git folder, which its containers see in place of the real one, with the real
// objects as a read-only alternate. Sync compares both sides with what they last agreed on, and carries each
// side's changes to the other. Everything is changed under Git's own locks, and only if it still has the value
// that was read, so commands on either side may run meanwhile. A sync that was killed is finished by the next.
//
// The private folder is untrusted data. Git never runs on it, and only objects, branches, new tags, stashes,
// HEAD and the index's entries leave it.
package mirror

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"devspace/runner/api"
	"devspace/runner/api/backoff"
	"devspace/runner/git"
	"devspace/runner/git/internal/fsutil"
)

const (
	syncTimeout = 10 * time.Minute
	// A mirror with nothing to deliver is removed after this long without a command.
	keepUnused = 30 * 24 * time.Hour
	// How long a sync waits for a Git on either side to release a lock.
	lockWait = 2 * time.Second
)

// Store keeps the mirrors of one runner. It is safe for concurrent use.
type Store struct {
	// Home is an absolute path without links.
	Home string
	// RealPath gives the path at which a container sees a repository's common folder.
	RealPath func(common string) string
	Log      *slog.Logger

	// crashHook is called between the steps of a sync. Tests kill the process in it.
	crashHook func(step string)

	mu      sync.Mutex
	mirrors map[string]*Mirror
}

// Checkout names a Project's folder or one of its managed worktrees.
type Checkout struct {
	Project  string `json:"project"`
	Worktree string `json:"worktree,omitempty"`
	// Dir holds the files.
	Dir string `json:"dir"`
}

// Mirror is the private Git folder of one checkout.
type Mirror struct {
	store *Store
	dir   string

	// syncing is held for a whole sync, and guards state.
	syncing sync.Mutex
	state   state
	notes   notes
}

// For returns a checkout's mirror. Its folder is made by the first Sync.
func (s *Store) For(checkout Checkout) *Mirror {
	return s.load(fmt.Sprintf("%x", sha256.Sum256([]byte(checkout.Dir)))[:24], checkout)
}

// load returns nil if neither the caller nor the stored state names the checkout.
func (s *Store) load(name string, checkout Checkout) *Mirror {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.mirrors[name] == nil {
		m := &Mirror{store: s, dir: filepath.Join(s.Home, name), state: state{Checkout: checkout}}
		if m.loadState(); m.state.Checkout.Dir == "" {
			return nil
		}
		if s.mirrors == nil {
			s.mirrors = map[string]*Mirror{}
		}
		s.mirrors[name] = m
	}
	return s.mirrors[name]
}

// GitDir is the folder to mount in place of the checkout's own.
func (m *Mirror) GitDir() string { return filepath.Join(m.dir, "git") }

// Exists reports whether the private folder has been filled.
func (m *Mirror) Exists() bool { return fsutil.Exists(m.statePath()) }

// Prepare syncs before a command. It fails only if there is no usable folder: with any
// other problem the command must run, since it may be the one that puts it right.
func (m *Mirror) Prepare(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), syncTimeout)
	defer cancel()
	m.syncing.Lock()
	defer m.syncing.Unlock()
	err := m.sync(ctx)
	if m.Exists() {
		now := time.Now()
		return os.Chtimes(m.statePath(), now, now)
	}
	return git.Explain(m.store.Log, err, api.SandboxUnavailable, "The container cannot be given its Git data")
}

// Sync carries each side's changes to the other. A failure is also recorded as a note, and loses nothing.
func (m *Mirror) Sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), syncTimeout)
	defer cancel()
	m.syncing.Lock()
	defer m.syncing.Unlock()
	return m.sync(ctx)
}

func (m *Mirror) sync(ctx context.Context) error {
	delay := backoff.Delay{First: 5 * time.Millisecond, Max: 200 * time.Millisecond}
	err := m.syncOnce(ctx)
	for first := time.Now(); isBusy(err) && time.Since(first) < lockWait; err = m.syncOnce(ctx) {
		time.Sleep(delay.Next())
	}
	m.notes.setProblem(m.describe(err))
	return err
}

func (m *Mirror) describe(err error) string {
	if err == nil {
		return ""
	}
	const outcome = "Git in the container and the user's repository could not be brought in step"
	if refusal, ok := errors.AsType[*api.Error](git.Explain(m.store.Log, err, api.ToolFailed, outcome)); ok {
		return refusal.Message + " Nothing is lost, and every command tries again."
	}
	m.store.Log.Warn("could not sync a container's Git data", "error", err)
	return outcome + "; the DevSpace log says why. Nothing is lost, and every command tries again."
}

// Deliver syncs only if something has changed in the private folder.
func (m *Mirror) Deliver(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), syncTimeout)
	defer cancel()
	m.syncing.Lock()
	defer m.syncing.Unlock()
	if !m.Exists() || m.state.Next == nil && stampPrivate(m.GitDir()) == m.state.PrivateStamp {
		return nil
	}
	return m.sync(ctx)
}

// CheckSynced delivers what is waiting, or says why it cannot.
func (m *Mirror) CheckSynced(ctx context.Context) error {
	if err := m.Deliver(ctx); err != nil {
		return api.Errorf(api.WorktreeDirty, "%s", m.describe(err))
	}
	return nil
}

// CheckDelivered is CheckSynced, and also refuses while the private folder holds an unfinished rebase or merge.
func (m *Mirror) CheckDelivered(ctx context.Context) error {
	if err := m.CheckSynced(ctx); err != nil {
		return err
	}
	if operationUnderWay(m.GitDir()) {
		return api.Errorf(api.WorktreeDirty, "The worktree was kept, because a rebase or merge is under way.").
			Advise("Finish or abort it, then close it.")
	}
	return nil
}

// Remove deletes the private folder. A later Sync makes a new one.
func (m *Mirror) Remove() error {
	m.syncing.Lock()
	defer m.syncing.Unlock()
	return m.remove()
}

// removeIfUnused asks under the lock, since a command may be starting at this moment.
func (m *Mirror) removeIfUnused() error {
	m.syncing.Lock()
	defer m.syncing.Unlock()
	if info, err := os.Stat(m.statePath()); err == nil && time.Since(info.ModTime()) > keepUnused {
		return m.remove()
	}
	return nil
}

func (m *Mirror) remove() error {
	if !fsutil.Exists(m.dir) {
		return nil
	}
	// One rename, so that a crash cannot leave the state without its folder.
	trash, err := fsutil.NewScratch(m.store.Home)
	if err == nil {
		err = os.Rename(m.dir, filepath.Join(trash, "mirror"))
	}
	if err != nil {
		return fmt.Errorf("remove a container's Git data: %w", err)
	}
	m.state = state{Checkout: m.state.Checkout}
	return os.RemoveAll(trash)
}

// Sweep delivers what a crash or a failure left waiting, and removes the mirrors that have long been unused.
func (s *Store) Sweep(ctx context.Context) {
	fsutil.SweepScratch(s.Home)
	for _, m := range s.stored() {
		if ctx.Err() == nil && m.CheckDelivered(ctx) == nil {
			if err := m.removeIfUnused(); err != nil {
				s.Log.Warn("could not remove an unused Git folder", "error", err)
			}
		}
	}
}

// DeliverAll is for a caller that is about to delete the store. It fails if that would lose a container's commits.
func (s *Store) DeliverAll(ctx context.Context) error {
	for _, m := range s.stored() {
		if err := m.Deliver(ctx); err != nil {
			return fmt.Errorf("a container's Git changes have not reached %s: %w; fix that, or give them up by deleting %s",
				m.state.Checkout.Project, err, m.dir)
		}
	}
	return nil
}

// stored returns the mirrors whose private folders have been filled.
func (s *Store) stored() []*Mirror {
	var mirrors []*Mirror
	entries, _ := os.ReadDir(s.Home) // absent until the first mirror
	for _, entry := range entries {
		if m := s.load(entry.Name(), Checkout{}); m != nil && m.Exists() {
			mirrors = append(mirrors, m)
		}
	}
	return mirrors
}

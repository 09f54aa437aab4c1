package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"devspace/runner/api/disk"
	"devspace/runner/checkpoint/blob"
)

// DefaultQuota is the default of DEVSPACE_CHECKPOINT_BYTES.
const DefaultQuota = 2 << 30

const (
	// The store leaves this much of its disk free.
	reservedBytes, reservedInodes = 1 << 30, 1000
	maxSegmentBytes               = 16 << 20
	// flushDelay is how long a step that changed files may wait for its fsync.
	// Only a power cut in that time can lose it.
	flushDelay = time.Second
)

var (
	errQuota   = errors.New("the checkpoint store is full")
	errLowDisk = errors.New("the runner's disk has less than 1 GiB free")
)

// Options configure a Store.
type Options struct {
	// Quota is the most bytes that the store takes. With 0, commands are not watched, but patches are still recorded.
	Quota int64
	Log   *slog.Logger
}

// Store holds the checkpoints and steps of all of a runner's checkouts. It is safe for concurrent use.
// Only one process may have a folder open at a time.
type Store struct {
	Options
	dir   string
	blobs *blob.Store
	// logBytes is the size of the checkouts' logs, and collectedSize the store's size after the last collection.
	logBytes, collectedSize atomic.Int64
	// ctx ends at Close.
	ctx                    context.Context
	cancel                 context.CancelFunc
	wantFlush, wantCollect chan struct{}
	collecting             sync.Mutex

	mu         sync.Mutex
	checkouts  map[string]*checkout
	background sync.WaitGroup

	// Tests change these.
	now                func() time.Time
	measure            func(path string) (disk.Space, error)
	beginWait, maxWait time.Duration
	maxEntries         int
}

// Open opens or makes the store in dir, which only the runner's user can then read.
func Open(dir string, options Options) (*Store, error) {
	s, err := open(dir, options)
	if err != nil {
		return nil, fmt.Errorf("open the checkpoint store: %w", err)
	}
	s.goBackground(s.flushLoop)
	s.goBackground(s.collectLoop)
	return s, nil
}

func open(dir string, options Options) (*Store, error) {
	options.Log = cmp.Or(options.Log, slog.Default())
	s := &Store{
		Options: options, checkouts: map[string]*checkout{},
		wantFlush: make(chan struct{}, 1), wantCollect: make(chan struct{}, 1),
		now: time.Now, measure: disk.Measure,
		beginWait: 3500 * time.Millisecond, maxWait: 4500 * time.Millisecond, maxEntries: 250_000,
	}
	err := cmp.Or(os.MkdirAll(filepath.Join(dir, "logs"), 0o700), os.Chmod(dir, 0o700))
	if err != nil {
		return nil, err
	}
	if s.dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	if s.blobs, err = blob.Open(filepath.Join(s.dir, "blobs"), min(maxSegmentBytes, s.capacity()/16)); err != nil {
		return nil, err
	}
	if err := s.loadLogs(); err != nil {
		return nil, errors.Join(err, s.blobs.Close())
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s, nil
}

// Close stops the background work and makes everything durable. Commands that are running stay so for the next Open.
func (s *Store) Close() error {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.background.Wait()
	return errors.Join(s.flush(), s.blobs.Close())
}

// Size returns the bytes that the store in dir takes. It works while another process has the store open.
func Size(dir string) (int64, error) {
	var size int64
	err := filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				size += info.Size()
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	return size, err
}

// goBackground runs work in a goroutine that Close waits for, and reports false if the store is closed.
func (s *Store) goBackground(work func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.background.Go(work)
	return true
}

func (s *Store) checkout(dir string) *checkout {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.checkouts[dir]
	if c == nil {
		c = newCheckout(s, dir)
		s.checkouts[dir] = c
	}
	return c
}

func (s *Store) allCheckouts() []*checkout {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.checkouts))
}

// capacity is the size that collections keep the store within. Patches need room even when watching is off.
func (s *Store) capacity() int64 { return cmp.Or(s.Quota, DefaultQuota) }

func (s *Store) size() int64 { return s.blobs.Size() + s.logBytes.Load() }

// allowContent stops short of both limits, so that there is still room to record which files changed.
func (s *Store) allowContent(total, added int64) error {
	return s.allow(total+s.Quota/16, added+maxSegmentBytes)
}

// allow refuses a write of added bytes that would bring the blobs to total.
func (s *Store) allow(total, added int64) error {
	if total+s.logBytes.Load() > s.Quota {
		return errQuota
	}
	space, err := s.measure(s.dir)
	if err != nil {
		return err
	}
	if space.Bytes > 0 && space.FreeBytes < reservedBytes+uint64(added) ||
		space.Inodes > 0 && space.FreeInodes < reservedInodes {
		return errLowDisk
	}
	return nil
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (s *Store) flushLoop() {
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-s.wantFlush:
		}
		select {
		case <-s.ctx.Done():
			return
		case <-time.After(flushDelay):
		}
		if err := s.flush(); err != nil {
			s.Log.Warn("could not sync the checkpoint store", "error", err)
		}
	}
}

func (s *Store) flush() error {
	err := s.blobs.Sync()
	for _, c := range s.allCheckouts() {
		err = errors.Join(err, c.syncLog())
	}
	return err
}

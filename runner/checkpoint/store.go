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
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"devspace/runner/api/disk"
	"devspace/runner/checkpoint/blob"
)

const (
	// patchCapacity is the room for patches while the watching of commands is off.
	patchCapacity = 256 << 20
	unlimited     = 1 << 60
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

// Store holds the checkpoints and steps of all of a runner's checkouts. It is safe for concurrent use.
// Only one process may have a folder open at a time.
type Store struct {
	log *slog.Logger
	// quota is unlimited until SetQuota, so that nothing is dropped under a guess.
	quota atomic.Int64
	dir   string
	blobs *blob.Store
	// logBytes is the size of the checkouts' logs, and collectedSize the store's size after the last collection.
	logBytes, collectedSize atomic.Int64
	// ctx ends at Close.
	ctx                    context.Context
	cancel                 context.CancelFunc
	wantFlush, wantCollect chan struct{}
	calls                  calls
	collecting             sync.Mutex

	mu         sync.Mutex
	checkouts  map[string]*checkout
	background sync.WaitGroup

	// Tests change these.
	now                          func() time.Time
	measure                      func(path string) (disk.Space, error)
	beginWait, maxWait, maxYield time.Duration
	maxEntries                   int
}

// Open opens or makes the store in dir, which only the runner's user can then read.
func Open(dir string, log *slog.Logger) (*Store, error) {
	s, err := open(dir, log)
	if err != nil {
		return nil, fmt.Errorf("open the checkpoint store: %w", err)
	}
	s.goBackground(s.flushLoop)
	s.goBackground(s.collectLoop)
	return s, nil
}

func open(dir string, log *slog.Logger) (*Store, error) {
	s := &Store{
		log: log, checkouts: map[string]*checkout{},
		wantFlush: make(chan struct{}, 1), wantCollect: make(chan struct{}, 1),
		now: time.Now, measure: disk.Measure,
		beginWait: 3500 * time.Millisecond, maxWait: 4500 * time.Millisecond, maxEntries: 250_000,
		maxYield: maxYield,
	}
	s.quota.Store(unlimited)
	err := cmp.Or(os.MkdirAll(filepath.Join(dir, "logs"), 0o700), os.Chmod(dir, 0o700))
	if err != nil {
		return nil, err
	}
	if s.dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	if s.blobs, err = blob.Open(filepath.Join(s.dir, "blobs"), maxSegmentBytes); err != nil {
		return nil, err
	}
	if err := s.loadLogs(); err != nil {
		return nil, errors.Join(err, s.blobs.Close())
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s, nil
}

// SetQuota sets the most bytes that the store takes. With 0, commands are not watched, but patches are still recorded.
func (s *Store) SetQuota(bytes int64) {
	if s.quota.Swap(bytes) != bytes {
		s.blobs.SetSegmentSize(min(maxSegmentBytes, s.capacity()/16))
		s.collectedSize.Store(0)
		s.collectIfFull()
	}
}

// Close stops the background work and makes everything durable. Commands that are running stay so for the next Open.
func (s *Store) Close() error {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.background.Wait()
	return errors.Join(s.Flush(), s.blobs.Close())
}

// SizeOf returns the bytes that the store in dir takes. It works while another process has the store open.
func SizeOf(dir string) (size int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() { // a collection may just have removed it
			size += info.Size()
		}
		return nil
	})
	return size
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
func (s *Store) capacity() int64 { return cmp.Or(s.quota.Load(), patchCapacity) }

func (s *Store) size() int64 { return s.blobs.Size() + s.logBytes.Load() }

// CheckRoom returns why a file of 1 MiB could not be copied now, or nil.
func (s *Store) CheckRoom() error { return s.allowContent(s.blobs.Size()+1<<20, 1<<20) }

// allowContent stops short of both limits, so that there is still room to record which files changed.
func (s *Store) allowContent(total, added int64) error {
	return s.allow(total+s.quota.Load()/16, added+maxSegmentBytes)
}

// allow refuses a write of added bytes that would bring the blobs to total.
func (s *Store) allow(total, added int64) error {
	if total+s.logBytes.Load() > s.quota.Load() {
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

// releaseMemoryIfGrown gives back the buffers that copying many files took, which an idle runner would keep for minutes.
func (s *Store) releaseMemoryIfGrown(sizeBefore int64) {
	if s.blobs.Size()-sizeBefore > maxSegmentBytes/2 {
		runtime.GC() // pools are emptied only by a second collection
		debug.FreeOSMemory()
	}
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
		if err := s.Flush(); err != nil {
			s.log.Warn("could not sync the checkpoint store", "error", err)
		}
	}
}

// Flush makes every step so far durable.
func (s *Store) Flush() error {
	err := s.blobs.Sync()
	for _, c := range s.allCheckouts() {
		err = errors.Join(err, c.syncLog())
	}
	return err
}

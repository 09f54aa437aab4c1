package blob

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"
)

// rewriteAge is the age at which a segment is rewritten for any garbage at all, so that none stays for good.
const rewriteAge = 8 * 24 * time.Hour

// Pin protects from sweeps every blob that is Put before release is called.
// By then the caller must have recorded the blobs where the next sweep's mark function finds them.
func (s *Store) Pin() (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	generation := s.generation
	s.pins[generation]++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.pins[generation]--; s.pins[generation] == 0 {
			delete(s.pins, generation)
		}
	}
}

// Sweep removes the blobs that are neither pinned nor in the set that mark returns. It rewrites the segments of
// which more than the fraction waste is garbage. Other calls may go on meanwhile, but not another Sweep.
func (s *Store) Sweep(ctx context.Context, waste float64, mark func() (map[Hash]bool, error)) error {
	s.mu.Lock()
	s.generation++
	keepFrom := s.generation
	for generation := range s.pins {
		keepFrom = min(keepFrom, generation)
	}
	s.mu.Unlock()
	live, err := mark()
	if err != nil {
		return err
	}

	s.mu.Lock()
	liveBytes := map[uint32]int64{}
	for hash, at := range s.index {
		if live[hash] || at.generation >= keepFrom {
			liveBytes[at.segment] += int64(at.size)
		} else {
			delete(s.index, hash)
		}
	}
	sizes := maps.Clone(s.segments)
	s.mu.Unlock()

	// The emptiest go first: on a full disk they make the room for the others.
	emptiest := func(a, b uint32) int { return cmp.Compare(liveBytes[a], liveBytes[b]) }
	for _, segment := range slices.SortedFunc(maps.Keys(sizes), emptiest) {
		garbage := sizes[segment] - liveBytes[segment]
		wasteful := float64(garbage) > waste*float64(sizes[segment])
		if liveBytes[segment] == 0 || wasteful || garbage > 0 && s.isOld(segment) {
			if err := cmp.Or(ctx.Err(), s.rewrite(ctx, segment)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) isOld(segment uint32) bool {
	info, err := os.Stat(s.path(segment))
	return err == nil && time.Since(info.ModTime()) > rewriteAge
}

// rewrite moves a segment's blobs to the end of the store, and removes it.
func (s *Store) rewrite(ctx context.Context, segment uint32) error {
	s.mu.Lock()
	var err error
	if segment == s.last {
		err = s.closeActive()
	}
	var hashes []Hash
	for hash, at := range s.index {
		if at.segment == segment {
			hashes = append(hashes, hash)
		}
	}
	s.mu.Unlock()
	for _, hash := range hashes {
		if err = cmp.Or(err, ctx.Err()); err == nil {
			err = s.move(hash)
		}
	}
	if err := cmp.Or(err, s.Sync()); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := os.Remove(s.path(segment)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s.size -= s.segments[segment]
	delete(s.segments, segment)
	return nil
}

func (s *Store) move(hash Hash) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	at, ok := s.index[hash]
	if !ok {
		return nil
	}
	record, err := s.readRecord(at)
	if errors.Is(err, ErrMissing) {
		delete(s.index, hash)
		return nil
	} else if err != nil {
		return err
	}
	return s.append(hash, record, at.generation)
}

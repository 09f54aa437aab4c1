package manifest

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"devspace/runner/files"
)

const (
	batchSize    = 64
	readAttempts = 3
)

var errChanging = errors.New("the file changed while it was read")

// batch is some files of one folder that have to be read.
type batch struct {
	dir     string
	entries []*entry
}

func (s *scanner) queue(dir string, entries []*entry) {
	if len(entries) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for some := range slices.Chunk(entries, batchSize) {
		s.toRead = append(s.toRead, batch{dir, some})
	}
}

func (s *scanner) readAll() {
	var next atomic.Int64
	var helpers sync.WaitGroup
	take := func() (batch, bool) {
		if i := int(next.Add(1)) - 1; i < len(s.toRead) && s.ctx.Err() == nil {
			return s.toRead[i], true
		}
		return batch{}, false
	}
	r, started := reader{afterRead: s.afterRead}, 1
	for b, ok := take(); ok; b, ok = take() {
		for ; s.hurried() && started < min(cap(s.workers), len(s.toRead)); started++ {
			helpers.Go(func() {
				r := reader{afterRead: s.afterRead}
				for b, ok := take(); ok; b, ok = take() {
					s.readBatch(&r, b)
				}
			})
		}
		s.readBatch(&r, b)
	}
	helpers.Wait()
}

func (s *scanner) readBatch(r *reader, b batch) {
	dir, err := s.Root.OpenDir(cmp.Or(b.dir, "."))
	if err != nil {
		for _, e := range b.entries {
			e.Hash, e.settled = State{}.Hash, false
		}
		return
	}
	defer dir.Close()
	fd := int(dir.Fd())
	var notStored error
	size := s.Blobs.Size()
	for _, e := range b.entries {
		if content, ok := r.read(fd, e); ok {
			e.Hash, err = s.Blobs.Put(content, s.AllowContent)
			e.stored, notStored = err == nil, cmp.Or(notStored, err)
		}
		if s.ctx.Err() != nil {
			return
		} else if !s.hurried() {
			s.Yield()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.result.NewContent = s.result.NewContent || s.Blobs.Size() != size
	s.result.NotStored = cmp.Or(s.result.NotStored, notStored)
}

// reader reads whole files into a buffer that it reuses.
type reader struct {
	buffer    []byte
	afterRead func()
}

// read sets e to what its name holds now, and returns the contents if it could get them whole.
func (r *reader) read(dir int, e *entry) (content []byte, ok bool) {
	for range readAttempts {
		*e = entry{name: e.name}
		var stat unix.Stat_t
		now := time.Now()
		if err := files.LstatAt(dir, e.name, &stat); err != nil {
			if !errors.Is(err, unix.ENOENT) {
				e.Kind = Unknown
			}
			return nil, false
		}
		if e.setStat(&stat, now); !e.Kind.HasContent() || stat.Size > MaxFileBytes {
			return nil, false
		}
		content, err := r.contents(dir, e)
		if r.afterRead != nil {
			r.afterRead()
		}
		if errors.Is(err, fs.ErrPermission) {
			return nil, false
		}
		if err == nil && files.LstatAt(dir, e.name, &stat) == nil && stampOf(&stat) == e.stamp {
			return content, true
		}
	}
	e.settled = false
	return nil, false
}

func (r *reader) contents(dir int, e *entry) ([]byte, error) {
	if e.Kind == Link {
		r.buffer = slices.Grow(r.buffer[:0], unix.PathMax)[:unix.PathMax]
		n, err := files.RetryEINTR(func() (int, error) { return unix.Readlinkat(dir, e.name, r.buffer) })
		return r.buffer[:max(n, 0)], err
	}
	fd, err := files.OpenChild(dir, e.name, fileFlags)
	if err != nil {
		return nil, err
	}
	defer files.CloseFD(fd)
	size := int(e.stamp.size)
	r.buffer = slices.Grow(r.buffer[:0], size)[:size]
	for done := 0; done < size; {
		n, err := files.RetryEINTR(func() (int, error) { return unix.Read(fd, r.buffer[done:]) })
		if n <= 0 {
			return nil, cmp.Or(err, errChanging)
		}
		done += n
	}
	return r.buffer, nil
}

// Read returns what a path holds now, without the Hash, and its contents if ok. It follows no link:
// a path that leads through one is Absent.
func Read(root *files.Root, path string) (state State, content []byte, ok bool) {
	e := &entry{State: State{Kind: Unknown}}
	inFolder(root, path, e, func(dir int) { content, ok = new(reader).read(dir, e) })
	return e.state(), content, ok
}

// Stat is Read without the contents.
func Stat(root *files.Root, path string) State {
	e := &entry{State: State{Kind: Unknown}}
	inFolder(root, path, e, func(dir int) {
		var stat unix.Stat_t
		if err := files.LstatAt(dir, e.name, &stat); err == nil {
			e.setStat(&stat, time.Time{})
		} else if errors.Is(err, unix.ENOENT) {
			e.Kind = Absent
		}
	})
	return e.state()
}

// Lstat returns the kind and mode of what is at a host path.
func Lstat(path string) State {
	var e entry
	var stat unix.Stat_t
	if files.LstatAt(unix.AT_FDCWD, path, &stat) == nil {
		e.setStat(&stat, time.Time{})
	}
	return e.State
}

func inFolder(root *files.Root, path string, e *entry, use func(dir int)) {
	folder := parent(path)
	if e.name = path; folder != "" {
		e.name = path[len(folder)+1:]
	}
	dir, err := root.OpenDir(cmp.Or(folder, "."))
	if err == nil {
		defer dir.Close()
		use(int(dir.Fd()))
	} else if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
		e.Kind = Absent
	}
}

package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"devspace/runner/checkpoint/blob"
	"devspace/runner/files"
	"devspace/runner/files/ignore"
)

const (
	maxWorkers   = 8
	maxPathBytes = 4000
	folderFlags  = unix.O_RDONLY | unix.O_DIRECTORY
	// O_NONBLOCK, so that a FIFO put in a file's place cannot stall the open.
	fileFlags = unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY
)

// ErrTooManyFiles means that a scan met more names than its MaxEntries.
var ErrTooManyFiles = errors.New("too many files")

// Scan describes one look at a checkout.
type Scan struct {
	Root  *files.Root
	Blobs *blob.Store
	// Previous is the last tree, or nil. A file whose stamp is still the same is not read again.
	Previous *Tree
	// The scan looks at whatever Learn or one of Rules watches. Learn, if set, is filled with today's rules.
	Learn *Rules
	Rules []*Rules
	// AllowContent and AllowListing are passed to blob.Store.Put. A file that is refused is only hashed.
	// A listing that is refused fails the scan.
	AllowContent, AllowListing func(total, added int64) error
	MaxEntries                 int
	// Until Hurry is closed, one goroutine does the reading. A nil Hurry is closed from the start.
	Hurry <-chan struct{}
	// Yield is called between folders and between files until then.
	Yield func()
	// afterRead lets tests write to a file while it is being read.
	afterRead func()
}

// Result is what a scan found.
type Result struct {
	Tree *Tree
	// Unreadable are the folders that should have been entered and could not be, sorted.
	Unreadable []string
	// NewContent reports that some file had new contents, which are not durable before blob.Store.Sync.
	NewContent bool
	// NotStored is why some file could not be copied to the store.
	NotStored error
}

type scanner struct {
	Scan
	ctx     context.Context
	stop    context.CancelCauseFunc
	started time.Time
	// hidden folders are known by identity too, since a file system may take other spellings of their names.
	hidden    []string
	hiddenIDs []fileID
	workers   chan struct{}
	walking   sync.WaitGroup
	entries   atomic.Int64

	mu     sync.Mutex
	toRead []batch
	result Result
}

// Run lists and stats everything first, so that a checkout with too many files is refused before any is copied.
// Then it reads the files that changed, and stores the listings that changed. The caller holds a blob.Store.Pin.
func (scan Scan) Run(ctx context.Context) (Result, error) {
	s := &scanner{Scan: scan, started: time.Now()}
	s.ctx, s.stop = context.WithCancelCause(ctx)
	defer s.stop(nil)
	s.workers = make(chan struct{}, min(runtime.GOMAXPROCS(0), maxWorkers))
	if s.Learn != nil {
		s.Rules = append(slices.Clip(s.Rules), s.Learn)
	}
	dir, err := s.Root.OpenDir(".")
	if err != nil {
		return Result{}, err
	}
	defer dir.Close()
	fd := int(dir.Fd())
	s.findHidden(fd)

	tree, old := &Tree{}, &entry{}
	if s.Previous != nil {
		old = &s.Previous.root
	}
	s.workers <- struct{}{}
	err = s.walk(fd, "", &tree.root, old)
	<-s.workers
	s.walking.Wait()
	s.readAll()
	if err := cmp.Or(err, context.Cause(s.ctx)); err != nil {
		return Result{}, err
	}
	if err := s.store(&tree.root, old); err != nil {
		return Result{}, fmt.Errorf("store a folder's listing: %w", err)
	}
	s.result.Tree = tree
	slices.Sort(s.result.Unreadable)
	return s.result, nil
}

// Empty stores and returns the tree of a checkout that is gone.
func Empty(blobs *blob.Store) (*Tree, error) {
	t := &Tree{root: entry{State: State{Kind: Folder}, listing: &listing{}}}
	return t, (&scanner{Scan: Scan{Blobs: blobs}}).store(&t.root, &entry{})
}

func (s *scanner) findHidden(root int) {
	s.hidden = append(s.Root.Hidden(), GitFolders(s.Root)...)
	for _, name := range s.hidden {
		var stat unix.Stat_t
		if files.LstatAt(root, name, &stat) == nil {
			s.hiddenIDs = append(s.hiddenIDs, idOf(&stat))
		}
	}
}

// walk fills e with the open folder fd. Its subfolders may still be being filled when it returns.
func (s *scanner) walk(fd int, dir string, e, old *entry) error {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	e.setStat(&stat, s.started)
	entries, err := list(fd, e, old, s.MaxEntries)
	if errors.Is(err, ErrTooManyFiles) || s.entries.Add(int64(len(entries))) > int64(s.MaxEntries) {
		s.stop(ErrTooManyFiles)
	}
	if err != nil || s.ctx.Err() != nil {
		return err
	}
	l := &listing{entries}
	if s.Learn != nil {
		s.Learn.learn(dir, sourceOf(fd, l))
	}
	watchesAll := slices.ContainsFunc(s.Rules, func(r *Rules) bool { return r.watchesAllIn(dir) })
	var toRead []*entry
	var none entry
	olds := old.listing.all()
	for i := range entries {
		child, was := &entries[i], &none
		for len(olds) > 0 && olds[0].name < child.name {
			olds = olds[1:]
		}
		if len(olds) > 0 && olds[0].name == child.name {
			was = &olds[0]
		}
		child.Kind = Unknown
		if isReserved(child.name) {
			if child.name == ".git" && files.LstatAt(fd, child.name, &stat) == nil {
				child.stamp.inode = stat.Ino
			}
			continue
		}
		if !watchesAll && !s.watches(join(dir, child.name), false) && !s.watches(join(dir, child.name), true) {
			continue
		}
		if err := files.LstatAt(fd, child.name, &stat); errors.Is(err, unix.ENOENT) {
			child.Kind = Absent
			continue
		} else if err != nil {
			s.unreadable(dir)
			continue
		}
		if len(s.hidden) > 0 && (slices.Contains(s.hiddenIDs, idOf(&stat)) || s.isHidden(dir, child.name)) {
			continue
		}
		child.setStat(&stat, s.started)
		if child.Kind == Folder {
			s.enter(fd, join(dir, child.name), child, was)
		} else if child.Kind.HasContent() && !s.reuse(child, was) {
			toRead = append(toRead, child)
		}
	}
	e.listing = l
	s.queue(dir, toRead)
	return nil
}

func (s *scanner) isHidden(dir, name string) bool {
	return slices.ContainsFunc(s.hidden, func(h string) bool {
		return strings.HasSuffix(h, name) && h == join(dir, name)
	})
}

// isReserved picks out .git, and the temporary files of a patch that is being written.
func isReserved(name string) bool {
	if strings.HasPrefix(name, ".devspace-") {
		return strings.HasSuffix(name, ".draft") || strings.HasSuffix(name, ".spare")
	}
	return strings.EqualFold(name, ".git")
}

func (s *scanner) watches(path string, folder bool) bool {
	return slices.ContainsFunc(s.Rules, func(r *Rules) bool { return r.watches(path, folder) })
}

// reuse takes over what is known of a file that has not changed, and reports whether it need not be read.
func (s *scanner) reuse(e, was *entry) bool {
	if e.stamp.size > MaxFileBytes {
		return true
	}
	if !was.settled || was.stamp != e.stamp || was.Kind != e.Kind || was.Mode != e.Mode {
		return false
	}
	*e = *was
	if e.stored || e.Hash.IsZero() {
		return true
	}
	// There was no room for it last time. The margin is for contents that compressing makes larger.
	size := e.stamp.size + 1024
	return s.AllowContent != nil && s.AllowContent(s.Blobs.Size()+size, size) != nil
}

func (s *scanner) enter(parent int, path string, e, was *entry) {
	if !s.watches(path, true) {
		// Writes in an ignored folder must not make its parent's listing look changed.
		e.stamp, e.settled = stamp{inode: e.stamp.inode}, false
		return
	}
	fd, err := -1, error(unix.ENAMETOOLONG)
	if len(path) <= maxPathBytes {
		fd, err = files.OpenChild(parent, e.name, folderFlags)
	}
	if errors.Is(err, unix.ENOENT) {
		*e = entry{name: e.name}
		return
	} else if err != nil {
		s.unreadable(path)
		return
	}
	walk := func() {
		defer files.CloseFD(fd)
		if s.walk(fd, path, e, was) != nil {
			s.unreadable(path)
		}
	}
	if s.hurried() {
		select {
		case s.workers <- struct{}{}:
			s.walking.Go(func() { walk(); <-s.workers })
			return
		default:
		}
	} else {
		s.Yield()
	}
	walk()
}

func (s *scanner) hurried() bool {
	select {
	case <-s.Hurry:
		return true
	default:
		return s.Hurry == nil
	}
}

func (s *scanner) unreadable(dir string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if dir = cmp.Or(dir, "."); !slices.Contains(s.result.Unreadable, dir) && len(s.result.Unreadable) < 100 {
		s.result.Unreadable = append(s.result.Unreadable, dir)
	}
}

func sourceOf(fd int, l *listing) source {
	from := source{hasGit: l.find(".git") != nil}
	var stat unix.Stat_t
	if l.find(".gitignore") == nil || files.LstatAt(fd, ".gitignore", &stat) != nil || kindOf(&stat) != File {
		return from
	}
	if fd, err := files.OpenChild(fd, ".gitignore", fileFlags); err == nil {
		file := os.NewFile(uintptr(fd), ".gitignore")
		defer file.Close()
		text, _ := io.ReadAll(io.LimitReader(file, ignore.MaxFileBytes)) // as in Git, what cannot be read ignores nothing
		from.ignoreFile = string(text)
	}
	return from
}

// store writes the listings at and under e that differ from those of old, and shares the others with it.
func (s *scanner) store(e, old *entry) (err error) {
	if e.listing == nil {
		return nil
	}
	for i := range e.listing.entries {
		if child := &e.listing.entries[i]; child.listing != nil {
			if err := s.store(child, cmp.Or(old.listing.find(child.name), &entry{})); err != nil {
				return err
			}
		}
	}
	if old.listing != nil && slices.Equal(e.listing.entries, old.listing.entries) {
		e.listing, e.Hash = old.listing, old.Hash
		return nil
	}
	e.Hash, err = s.Blobs.Put(e.listing.encode(), s.AllowListing)
	return err
}

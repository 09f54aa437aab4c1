package manifest

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"devspace/runner/checkpoint/blob"
	"devspace/runner/checkpoint/gitdir"
	"devspace/runner/files"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newScan returns the scan of a folder that holds one file, f, and that file's host path.
func newScan(t *testing.T) (Scan, string) {
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	must(0, os.WriteFile(dir+"/f", []byte("x"), 0o644))
	root, blobs := must(files.Open(dir, nil)), must(blob.Open(t.TempDir(), 1<<20))
	t.Cleanup(func() { must(0, errors.Join(root.Close(), blobs.Close())) })
	return Scan{Root: root, Blobs: blobs, Learn: NewRules(dir, new(gitdir.Cache)), MaxEntries: 100}, dir + "/f"
}

func TestAFileThatChangesWhileItIsRead(t *testing.T) {
	for writes, want := range map[int]blob.Hash{1: blob.Sum([]byte("xx")), 100: {}} {
		scan, path := newScan(t)
		reads := 0
		scan.afterRead = func() {
			if reads++; reads <= writes {
				must(0, os.WriteFile(path, []byte(strings.Repeat("x", reads+1)), 0o644))
			}
		}
		tree := must(scan.Run(t.Context())).Tree
		if got := tree.Lookup("f"); got.Kind != File || got.Hash != want {
			t.Errorf("after %d writes: %+v", writes, got)
		}
		scan.Previous, scan.afterRead = tree, nil
		if got := must(scan.Run(t.Context())).Tree.Lookup("f"); got.Hash != blob.Sum(must(os.ReadFile(path))) {
			t.Errorf("once it is left alone: %+v", got)
		}
	}
}

func TestOnlyFilesThatChangedOrAreTooNewAreRead(t *testing.T) {
	for settled, want := range map[bool]int{true: 0, false: 1} {
		scan, _ := newScan(t)
		scan.Previous = must(scan.Run(t.Context())).Tree
		scan.Previous.root.listing.find("f").settled = settled
		reads := 0
		scan.afterRead = func() { reads++ }
		if result := must(scan.Run(t.Context())); reads != want || result.NewContent {
			t.Errorf("settled %v: %d reads, %+v", settled, reads, result)
		}
	}
}

func TestWhenAStampIsSettled(t *testing.T) {
	now := time.Unix(1_800_000_000, 500_000_000)
	for _, c := range []struct {
		mtime, ctime time.Duration
		settled      bool
	}{
		{-time.Second, -time.Second, true},
		{-time.Hour, -time.Millisecond, false},
		{-1500 * time.Millisecond, -1500 * time.Millisecond, false}, // whole seconds
		{time.Hour, -time.Second, true},
		{time.Hour, time.Hour, false},
	} {
		var e entry
		at := func(d time.Duration) unix.Timespec { return unix.NsecToTimespec(now.Add(d).UnixNano()) }
		if e.setStat(&unix.Stat_t{Mtim: at(c.mtime), Ctim: at(c.ctime)}, now); e.settled != c.settled {
			t.Errorf("%+v", c)
		}
	}
}

//go:build linux

package journal

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
)

func exchangePaths(a, b string) error {
	return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
}

// TestAFullDisk fills a small disk that holds both the Project and the journal, at each stage of a patch.
// A user who may not mount one gets a limit on the size of files in its place.
func TestAFullDisk(t *testing.T) {
	for point, words := range map[string]string{
		"planning ": "state folder", "planned ": "no room", "drafted u": "no room", "made u": "state folder", "ran ": "state folder",
	} {
		t.Run(point, func(t *testing.T) {
			w := newWorld(t, nil)
			todo := job{Patch: everyStep, FillOn: point}
			if disk := filepath.Dir(w.project); unix.Mount("tmpfs", disk, "tmpfs", 0, "size=256k") == nil {
				t.Log("on a real disk")
				t.Cleanup(func() { w.must(unix.Unmount(disk, unix.MNT_DETACH)) })
				todo.Disk = disk
			}
			w.write(oldTree)
			w.restart()
			todo.Attempt = w.attempt()
			if todo.Disk != "" {
				words = map[string]string{"state folder": "state folder is full", "no room": "Project's disk is full"}[words]
			}
			w.childSays(todo, words)
			w.holds(oldTree)
			if phase := w.phase(todo.Attempt); phase != api.NotStarted {
				t.Error(phase)
			}
			w.must(os.RemoveAll(w.at("../filler")))
			w.childSays(job{Attempt: w.attempt(), Patch: everyStep}, "")
			w.holds(newTree)
		})
	}
}

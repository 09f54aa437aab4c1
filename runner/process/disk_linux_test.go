package process

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/process/wire"
)

// For a user who may not mount a disk, this checks only the wording.
func TestAFullStateDiskIsNamed(t *testing.T) {
	t.Parallel()
	const cause = "state folder is full"
	refused(t, wire.FolderError(&fs.PathError{Path: os.TempDir(), Err: unix.EDQUOT}), api.SpawnFailed, cause)
	refused(t, wire.FolderError(&fs.PathError{Path: os.TempDir(), Err: unix.EROFS}), api.SpawnFailed, "read-only")

	c := newChat(t)
	if unix.Mount("tmpfs", c.dir, "tmpfs", 0, "size=64k") != nil {
		return
	}
	t.Log("on a real disk")
	t.Cleanup(func() { must(t, unix.Unmount(c.dir, unix.MNT_DETACH)) })
	session := c.start("yes | head -c 200000; exit 3")
	got := c.finish(session)
	equal(t, fmt.Sprint(exitCode(got), got.DiskFull, got.Output.Truncated), "3 true true")
	end := fmt.Sprintf("y\n[... %d bytes omitted ...]\n", got.Output.DroppedBytes)
	equal(t, strings.HasSuffix(got.Output.Text, end), true)
	page, err := c.read(session, api.OutputRequest{Mode: api.OutputErrors})
	must(t, err)
	equal(t, page.DiskFull, true)

	_, err = c.try(api.CommandRequest{Program: "true"})
	refused(t, err, api.SpawnFailed, cause)
	must(t, c.End(t.Context(), api.EndRequest{Executions: []string{c.workspace.Execution}}))
	equal(t, c.another(t).run("echo room"), "room\n")
}

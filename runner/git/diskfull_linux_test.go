package git

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
)

func TestAFullDiskUnderGitIsNotCalledADamagedRepository(t *testing.T) {
	t.Parallel()
	dir := newRepo(t, "a", "1\n")
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	must(t, err)
	defer func() { _ = full.Close() }()
	repo := &repository{Folders: Folders{dir.path(".git"), dir.path(".git")}, workTree: dir.dir}
	err = repo.run(t.Context(), call{args: []string{"ls-files"}, stdout: full})
	equal(t, errors.Is(explain(quiet, err, api.ReviewUnavailable, "It failed"), unix.ENOSPC), true)

	_, err = repo.git(t.Context(), "cat-file", "blob", "missing")
	refused(t, explain(quiet, blameFullDisk(err, dir.dir), api.ReviewUnavailable, "It failed"), api.ReviewUnavailable, "damaged")
}

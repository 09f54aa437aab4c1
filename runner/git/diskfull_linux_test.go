package git_test

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/git"
	"devspace/runner/git/review"
	"devspace/runner/git/worktree"
)

func TestAFullDiskUnderGitIsNotCalledADamagedRepository(t *testing.T) {
	t.Parallel()
	dir := newRepo(t, "a", "1\n")
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	must(t, err)
	defer func() { _ = full.Close() }()
	repo := &git.Repository{Folders: git.Folders{Git: dir.path(".git"), Common: dir.path(".git")}, WorkTree: dir.dir}
	err = repo.Run(t.Context(), git.Command{Args: []string{"ls-files"}, Stdout: full})
	wantRefusal(t, git.Explain(quiet, err, api.ReviewUnavailable, "It failed"), api.ReviewUnavailable, "the disk is full")

	_, err = repo.Output(t.Context(), "cat-file", "blob", "missing")
	wantRefusal(t, git.Explain(quiet, err, api.ReviewUnavailable, "It failed"), api.ReviewUnavailable, "damaged")
}

// onSmallDisk runs the calling test again with mounts of its own. There it returns a folder on a file
// system of 1 MiB. In the first run it returns false, once the second has passed.
func onSmallDisk(t *testing.T) (folder, bool) {
	if os.Getenv("GIT_TEST_OWN_MOUNTS") != "" {
		state := newFolder(t)
		must(t, unix.Mount("tmpfs", state.dir, "tmpfs", 0, "size=1m"))
		t.Cleanup(func() { _ = unix.Unmount(state.dir, unix.MNT_DETACH) })
		return state, true
	}
	again := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), "GIT_TEST_OWN_MOUNTS=1")
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	if out, err := again.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return folder{}, false
}

func TestAFullStateDiskIsNamedAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	state, mounted := onSmallDisk(t)
	if !mounted {
		return
	}
	repo := newRepo(t, "big", numbered("old", 200_000), "small", "1\n")
	repo.newRepoAt("nested")
	reviews := review.Service{Dir: state.path("reviews"), Log: quiet}
	worktrees := worktree.Manager{Home: state.path("worktrees"), Log: quiet}
	wantFull := func(err error, code api.Code) {
		t.Helper()
		wantRefusal(t, err, code, "the disk is full")
		contains(t, err.(*api.Error).Recovery(), "free space") //nolint:errorlint // not wrapped
	}
	repo.write("big", "new\n"+repo.read("big"), "small", "2\n",
		"added", numbered("added", 200_000), "paged", numbered("paged", 45_000))
	// These run out of space while copying a file, while collecting the diff, and while saving its later pages.
	for _, path := range []string{"big", "added", "paged"} {
		_, err := repo.page(reviews, api.ReviewRequest{Path: path})
		wantFull(err, api.ReviewUnavailable)
	}
	wantFull(worktrees.Ensure(t.Context(), repo.dir, worktreeID, worktree.IgnoredFiles{}), api.WorktreeUnavailable)

	must(t, os.WriteFile(state.path("filler"), make([]byte, 900<<10), 0o600))
	_, err := repo.page(reviews, api.ReviewRequest{Path: "small"})
	must(t, err)
	_ = os.WriteFile(state.path("filler"), make([]byte, 2<<20), 0o600)
	_, err = repo.page(reviews, api.ReviewRequest{})
	wantFull(err, api.ReviewUnavailable)
}

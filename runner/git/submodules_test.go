package git_test

import (
	"os"
	"testing"
)

func TestAWorktreesSubmodulesComeFromTheUsersCheckout(t *testing.T) {
	parallelUnlessShort(t)
	nested, library, repo := newRepo(t, "deep", "1\n"), newRepo(t, "inner", "1\n"), newRepo(t)
	library.git("submodule", "add", nested.dir, "nested")
	library.commit()
	for _, path := range []string{"libs/ü one", "absent"} {
		repo.git("submodule", "add", library.dir, path)
	}
	repo.git("submodule", "update", "--init", "--recursive")
	repo.commit()
	repo.git("submodule", "deinit", "--force", "absent")
	// The worktree gets the recorded commit, wherever the user's submodule is now, and needs no origin.
	repo.sub("libs/ü one").commit("inner", "2\n")
	must(t, os.RemoveAll(library.dir))

	k := newTask(repo).open()
	check := func() {
		equal(t, k.tree.read("libs/ü one/inner")+k.tree.read("libs/ü one/nested/deep"), "1\n1\n")
		equal(t, k.tree.git("status", "--short", "--ignore-submodules=none"), "")
		equal(t, k.tree.sub("libs/ü one").git("fsck", "--no-progress"), "")
		entries, err := os.ReadDir(k.tree.path("absent"))
		must(t, err)
		equal(t, len(entries), 0)
	}
	check()
	must(t, os.RemoveAll(k.tree.dir))
	k.open()
	check()
	must(t, k.close())
	k.wantRemoved()
}

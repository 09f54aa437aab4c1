package gitdir

import (
	"os"
	"os/exec"
	"slices"
	"testing"
)

func sh(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=a",
		"GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func TestTheCacheFollowsTheIndex(t *testing.T) {
	dir, cache := t.TempDir(), new(Cache)
	sh(t, dir, "git init -q; mkdir dir; touch a b dir/c untracked; git add a dir")
	if got := cache.Tracked(dir); !slices.Equal(got, Tracked{"a", "dir/c"}) {
		t.Error(got)
	}
	sh(t, dir, "git rm -q --cached a; git add b")
	if got := cache.Tracked(dir); !slices.Equal(got, Tracked{"b", "dir/c"}) {
		t.Error(got)
	}
}

func TestTracked(t *testing.T) {
	tracked := Tracked{"caf\u00e9/\u00e9", "dir-2", "dir/a"}
	if !tracked.Has("dir/a") || !tracked.Has("cafe\u0301/e\u0301") || tracked.Has("dir") {
		t.Error("Has")
	}
	if !tracked.HasUnder("dir") || !tracked.HasUnder("cafe\u0301") || tracked.HasUnder("di") || tracked.HasUnder("dir-2") {
		t.Error("HasUnder")
	}
}

func TestHead(t *testing.T) {
	dir := t.TempDir()
	sh(t, dir, "git init -q main; cd main; git commit -qm 1 --allow-empty; git worktree add -q ../linked; mkdir ../linked/sub")
	dir += "/linked/sub"
	for _, c := range []struct {
		script string
		moves  bool
	}{
		{"git pack-refs --all", false},
		{"git commit -qm 2 --allow-empty", true},
		{"git -C ../../main commit -qm 3 --allow-empty", false},
		{"git checkout -qb other", true},
		{"git checkout -q --detach HEAD~", true},
	} {
		before := Head(dir)
		if sh(t, dir, c.script); (Head(dir) != before) != c.moves {
			t.Errorf("%s: moved is not %v", c.script, c.moves)
		}
	}
}

package files

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestDiscover(t *testing.T) {
	dir := folder(t, tree{
		"code/file": "", "code/plain/sub/f": "", "code/repo/.git/HEAD": "", "code/repo/src/f": "", "code/a/b/three/.git": "",
		"code/a/b/c/four/.git": "", "code/.cache/x/.git": "", "code/.dots/.git": "", "code/own/inner/.git": "", "outside/.git": "",
	})
	link(t, dir, tree{"alias": "code", "code/link": "../outside"})
	offered := func(roots ...string) string {
		for i := range roots {
			roots[i] = dir + "/" + roots[i]
		}
		var paths []string
		for _, f := range Discover(roots, []string{dir + "/code/own"}) {
			equal(t, "inside its root", strings.HasPrefix(f.Path, f.Root), true)
			paths = append(paths, strings.TrimPrefix(f.Path, dir+"/")+map[bool]string{true: "*"}[f.Git])
		}
		return strings.Join(paths, " ")
	}
	const all = "code code/.dots* code/a code/a/b/three* code/plain code/repo*"
	equal(t, "plain root", offered("code"), all)
	equal(t, "each once, link-free", offered("alias", "code/repo", "missing", "code/file"), all)
	equal(t, "Git root", offered("code/repo"), "code/repo*")
	equal(t, "hidden roots", offered("code/own", "code/own/inner"), "")
}

func TestDiscoveryIsBounded(t *testing.T) {
	dir := folder(t, nil)
	for i := range maxOffered {
		check(t, os.Mkdir(fmt.Sprint(dir, "/", i), 0o755))
	}
	equal(t, "offered", len(Discover([]string{dir}, nil)), maxOffered)
}

func TestDiscoveryLooksAtTwentyThousandFolders(t *testing.T) {
	if testing.Short() {
		t.Skip("takes over 2 s")
	}
	dir := folder(t, tree{"a/repository/.git": ""})
	// Dot folders are looked at, but neither offered nor entered. Nor is the .git here a folder.
	for i := range 20_000 - 2 {
		check(t, os.Mkdir(fmt.Sprint(dir, "/.", i), 0o755))
	}
	equal(t, "offered among 20,000", len(Discover([]string{dir}, nil)), 3)
	check(t, os.Mkdir(dir+"/.one-more", 0o755))
	equal(t, "offered among 20,001", len(Discover([]string{dir}, nil)), 2)
}

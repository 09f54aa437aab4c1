package journal

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/edit"
)

var shapes = []struct {
	name          string
	before, after contents
	patch         string
}{
	{"new folders", nil, contents{"a/b/é 漢": "x\n"}, "*** Add File: a/b/é 漢\n+x"},
	{"the longest name", nil, contents{strings.Repeat("n", 255): ""}, "*** Add File: " + strings.Repeat("n", 255)},
	{"one file twice", contents{"f": "a\n"}, contents{"f": "c\n"}, "*** Update File: f\n-a\n+b\n*** Update File: ./f\n-b\n+c"},
	{"two names", contents{"f": "a\n", "l": "-> f"}, contents{"f": "c\n", "l": "-> f"}, "*** Update File: l\n-a\n+b\n*** Update File: f\n-b\n+c"},
	{"through a folder link", contents{"d/f": "a\n", "l": "-> d"}, contents{"d/f": "b\n", "l": "-> d"}, "*** Update File: l/f\n-a\n+b"},
	{"delete then add", contents{"f": "a\r\n"}, contents{"f": "b\n"}, "*** Delete File: f\n*** Add File: f\n+b"},
	{"add then delete", nil, nil, "*** Add File: d/f\n+b\n*** Delete File: d/f"},
	{"add over", contents{"f": "a\r\n"}, contents{"f": "b\r\n"}, "*** Add File: f\n+b"},
	{"a folder stays", contents{"d/f": ""}, contents{"d/": ""}, "*** Delete File: d/f"},
	{"file to folder", contents{"x": "a\n"}, contents{"x/y/z": "a\n"}, "*** Update File: x\n*** Move to: x/y/z"},
	{"folder to file", contents{"x/y/z": "a\n", "x/e/": ""}, contents{"x": "b\n"}, "*** Add File: x\n+b\n*** Delete File: x/y/z"},
	{"move onto a file", contents{"a": "\x00a", "b": "b"}, contents{"b": "\x00a"}, "*** Update File: a\n*** Move to: b"},
	{"move onto itself", contents{"a": "a\n"}, contents{"a": "b\n"}, "*** Update File: a\n*** Move to: ./a\n-a\n+b"},
	{"move and add", contents{"a": "a\n"}, contents{"a": "n\n", "b": "a\n"}, "*** Update File: a\n*** Move to: b\n*** Add File: a\n+n"},
	{"swap", contents{"a": "1", "b": "2"}, contents{"a": "2", "b": "1"},
		"*** Update File: a\n*** Move to: t\n*** Update File: b\n*** Move to: a\n*** Update File: t\n*** Move to: b"},
	{"delete links", contents{"f": "a\n", "l": "-> f", "m": "-> nothing", "o": "-> /"}, contents{"f": "a\n"}, "*** Delete File: l\n*** Delete File: m\n*** Delete File: o"},
	{"rename a link", contents{"f": "a\n", "l": "-> f"}, contents{"f": "a\n", "m": "-> f"}, "*** Update File: l\n*** Move to: m"},
	{"link to file", contents{"f": "a\n", "l": "-> f"}, contents{"f": "a\n", "l": "b\n"}, "*** Delete File: l\n*** Add File: l\n+b"},
	{"link to folder", contents{"d/": "", "l": "-> d"}, contents{"d/": "", "l/f": ""}, "*** Delete File: l\n*** Add File: l/f"},
}

func TestApplyAndUndo(t *testing.T) {
	for _, c := range shapes {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, c.before)
			id := w.patched(c.patch)
			w.holds(c.after)
			w.must(w.undo(id))
			w.holds(c.before)
		})
	}
}

func TestRefusals(t *testing.T) {
	before := contents{"a": "a\n", "b": "b\n", "d/f": "", "d/g": "", ".git/config": "c\n", "git": "-> .git", "config": "-> .git/config", "l": "-> a", "up": "-> ..", "ld": "-> d"}
	w := newWorld(t, before)
	for body, want := range map[string]struct {
		code  api.Code
		words string
	}{
		"*** Add File: .git/hooks/x":            {api.PathDenied, ".git"},
		"*** Add File: sub/.GiT/x":              {api.PathDenied, ".git"},
		"*** Add File: sub/.git":                {api.PathDenied, ".git"},
		"*** Add File: sub/.g\u200cit./x":       {api.PathDenied, ".git"},
		"*** Add File: git/x":                   {api.PathDenied, ".git"},
		"*** Update File: config\n-c":           {api.PathDenied, ".git"},
		"*** Update File: a\n*** Move to: .git": {api.PathDenied, ".git"},
		"*** Add File: " + w.at(".git/x"):       {api.PathDenied, ".git"},
		"*** Add File: ../x":                    {api.PathDenied, "outside"},
		"*** Add File: up/x":                    {api.PathDenied, "outside"},
		"*** Add File: up":                      {api.PathDenied, "outside"},
		"*** Add File: .":                       {api.InvalidPatch, "is a folder"},
		"*** Add File: a/x":                     {api.InvalidPatch, `"a" is not a folder`},
		"*** Delete File: d":                    {api.InvalidPatch, "is a folder"},
		"*** Delete File: gone":                 {api.InvalidPatch, "does not exist"},
		"*** Update File: l\n*** Move to: a":    {api.InvalidPatch, "is a link"},
		"*** Update File: l\n*** Move to: d/l":  {api.InvalidPatch, "is a link"},
		"*** Update File: a\n*** Move to: ld":   {api.InvalidPatch, "is a link"},

		"*** Add File: n/" + strings.Repeat("n", 256):                            {api.PathDenied, "name"},
		"*** Delete File: d/f\n*** Add File: d":                                  {api.InvalidPatch, `"d/g" is in a folder`},
		"*** Add File: n\n*** Add File: n/x":                                     {api.InvalidPatch, "not a folder"},
		"*** Add File: n\n+1\n*** Add File: n\n+2":                               {api.InvalidPatch, "earlier section"},
		"*** Delete File: a\n*** Update File: l\n-a":                             {api.InvalidPatch, "already deleted"},
		"*** Delete File: a\n*** Update File: b\n-x":                             {api.InvalidPatch, "fits nowhere"},
		"*** Update File: a\n*** Move to: b\n*** Update File: b\n*** Move to: a": {api.InvalidPatch, "would lose"},
	} {
		a := w.attempt()
		_, err := w.try(a, body)
		t.Log(body)
		w.refused(err, want.code, want.words)
		w.holds(before)
		if w.phase(a) != api.NotStarted {
			t.Fatal(w.phase(a))
		}
	}
}

func TestGitFolderUnderAnotherName(t *testing.T) {
	w := newWorld(t, contents{"store/config": "", ".git": "-> store"})
	_, err := w.try(w.attempt(), "*** Add File: store/hooks/x")
	w.refused(err, api.PathDenied, ".git")
}

func TestPipeIsRefusedWithoutOpeningIt(t *testing.T) {
	w := newWorld(t, nil)
	p, ifMatch := w.parse("*** Add File: pipe")
	w.must(unix.Mkfifo(w.at("pipe"), 0o600))
	_, err := w.Apply(w.root, w.attempt(), p, given(ifMatch))
	w.refused(err, api.InvalidPatch, "not a regular file")
}

func TestVersions(t *testing.T) {
	w := newWorld(t, contents{"a": "a\n"})
	one, _ := w.parse("*** Update File: a\n-no such line")
	two, _ := w.parse("*** Update File: a\n*** Move to: b")
	type paths = map[string]string
	try := func(move bool, ifMatch api.Expected) error {
		p := one
		if move {
			p = two
		}
		_, err := w.Apply(w.root, w.attempt(), p, given(ifMatch))
		return err
	}
	w.refused(try(false, api.Expected{}), api.IfMatchRequired, `"a"`)
	w.refused(try(false, api.Expected{Bare: new(hash("old"))}), api.VersionConflict, "has changed")
	w.refused(try(false, api.Expected{Bare: new("")}), api.VersionConflict, "already exists")
	w.refused(try(false, api.Expected{Bare: new(hash("a\n"))}), api.InvalidPatch, "fits nowhere")
	w.refused(try(true, api.Expected{Bare: new(hash("a\n"))}), api.IfMatchAmbiguous, "2 paths")
	w.refused(try(true, api.Expected{ByPath: paths{"a": hash("old")}}), api.VersionConflict, `"a"`)
	w.refused(try(true, api.Expected{ByPath: paths{"b": ""}}), api.IfMatchRequired, `"a"`)
	w.refused(try(true, api.Expected{ByPath: paths{"a": hash("a\n"), "b": hash("")}}), api.VersionConflict, "does not exist")
	w.must(try(true, api.Expected{ByPath: paths{w.at("a"): hash("a\n"), "./b": ""}}))
}

func TestResult(t *testing.T) {
	w := newWorld(t, contents{"u": "a \nb\n", "m": "m\n", "d": "1\n2\n"})
	a := w.attempt()
	body := "*** Update File: " + w.at("u") + "\n-a\n+A\n+A2\n*** Update File: m\n*** Move to: n\n*** Delete File: d\n*** Add File: e\n+e"
	result, err := w.try(a, body)
	w.must(err)
	version := func(name string) *api.FileVersion {
		info, err := os.Stat(w.at(name))
		w.must(err)
		return &api.FileVersion{ContentHash: hash(w.tree()[name]), MtimeNs: fmt.Sprint(info.ModTime().UnixNano())}
	}
	want := api.PatchResult{
		Files: []api.FileEffect{
			{Path: "u", Operation: "update", Version: version("u"), FuzzyMatch: true, Hunks: []api.HunkPlace{{Line: 1}}},
			{Path: "n", PreviousPath: "m", Operation: "move", Version: version("n")},
			{Path: "d", Operation: "delete"},
			{Path: "e", Operation: "add", Version: version("e")},
		},
		Changes: []api.FileChange{
			{Path: "d", Change: api.Deleted, Removals: 2},
			{Path: "u", Change: api.Modified, Additions: 2, Removals: 1},
			{Path: "n", PreviousPath: "m", Change: api.Renamed},
			{Path: "e", Change: api.Added, Additions: 1},
		},
	}
	w.restart()
	if replayed, err := w.try(a, body); err != nil || !reflect.DeepEqual(result, want) || !reflect.DeepEqual(replayed, want) {
		t.Errorf("got %+v\nthen %+v, %v\nwant %+v", result, replayed, err, want)
	}
}

func TestModeOwnerAndAttributes(t *testing.T) {
	defer unix.Umask(unix.Umask(0o027))
	w := newWorld(t, contents{"script": "a\n", "locked": "a\n", "plain": "a\n"})
	owner := os.Geteuid()
	if owner == 0 {
		owner = nobody
		for _, name := range []string{".", "script", "locked", "plain"} {
			w.must(os.Chown(w.at(name), nobody, nobody))
		}
	}
	w.must(os.Chmod(w.at("script"), 0o775))
	w.must(os.Chmod(w.at("locked"), 0o444))
	twin := filepath.Join(w.project, "../twin")
	w.must(os.Link(w.at("locked"), twin))
	attribute := func(name string) string {
		value := make([]byte, 16)
		n, _ := unix.Getxattr(w.at(name), "user.tag", value)
		return string(value[:max(n, 0)])
	}
	_ = unix.Setxattr(w.at("script"), "user.tag", []byte("blue"), 0) // not every file system has them
	tag := attribute("script")

	w.patched("*** Update File: script\n*** Move to: moved\n-a\n*** Update File: locked\n-a\n*** Add File: new/file")
	w.patched("diff --git a/plain b/plain\nold mode 100644\nnew mode 100755\ndiff --git a/run b/run\nnew file mode 100755")
	for name, mode := range map[string]os.FileMode{"moved": 0o775, "locked": 0o444, "new": 0o750, "new/file": 0o640, "plain": 0o750, "run": 0o750} {
		info, err := os.Stat(w.at(name))
		w.must(err)
		if uid := int(info.Sys().(*syscall.Stat_t).Uid); info.Mode().Perm() != mode || uid != owner {
			t.Errorf("%s has mode %o and owner %d, want %o and %d", name, info.Mode().Perm(), uid, mode, owner)
		}
	}
	if content, _ := os.ReadFile(twin); string(content) != "a\n" || attribute("moved") != tag {
		t.Errorf("the hard link holds %q; the attribute is %q, want %q", content, attribute("moved"), tag)
	}
}

func TestLimits(t *testing.T) {
	if testing.Short() {
		t.Skip("writes files of 16 MiB")
	}
	full := "a\n" + strings.Repeat("x", edit.MaxFileBytes-2)
	w := newWorld(t, contents{"full": full, "over": full + "x", "link": "-> over"})
	w.patched("*** Update File: full\n-a\n+b")
	for body, words := range map[string]string{
		"*** Update File: full\n-b\n+bb": "would be larger than 16 MiB",
		"*** Delete File: over":          "is larger than 16 MiB",
		"*** Add File: link":             "is larger than 16 MiB",

		strings.Repeat("*** Update File: full\n-b\n+b\n", 8):    "128 MiB",
		strings.Repeat("*** Delete File: f\n", edit.MaxFiles+1): "5,000 file sections",
		deepFiles(51): "5,000 folders",
	} {
		_, err := w.try(w.attempt(), body)
		w.refused(err, api.InvalidPatch, words)
	}
	for _, body := range []string{
		strings.Repeat("*** Update File: full\n-b\n+b\n", 7),
		strings.Repeat("*** Add File: f\n*** Delete File: f\n", edit.MaxFiles/2),
		deepFiles(50),
	} {
		p, ifMatch := w.parse(body)
		_, err := edit.Prepare(w.root, p, given(ifMatch))
		w.must(err)
	}
}

// deepFiles adds files that each need 100 new folders.
func deepFiles(count int) (body string) {
	for i := range count {
		body += fmt.Sprintf("*** Add File: %d/%sf\n", i, strings.Repeat("d/", 99))
	}
	return body
}

func manyFiles(count int, from, to string) (contents, string) {
	tree, body := contents{}, new(strings.Builder)
	for i := range count {
		tree[fmt.Sprintf("%d/%d", i/5, i)] = from + "\n"
		fmt.Fprintf(body, "*** Update File: %d/%d\n-%s\n+%s\n", i/5, i, from, to)
	}
	return tree, body.String()
}

func BenchmarkApply(b *testing.B) {
	for _, count := range []int{1, 100, 1000} {
		b.Run(fmt.Sprint(count, "files"), func(b *testing.B) {
			tree, forth := manyFiles(count, "a", "b")
			_, back := manyFiles(count, "b", "a")
			w := newWorld(b, tree)
			for b.Loop() {
				w.patched(forth)
				forth, back = back, forth
			}
		})
	}
}

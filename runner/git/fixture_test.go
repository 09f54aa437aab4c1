package git_test

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/files"
	"devspace/runner/git/internal/fsutil"
	"devspace/runner/git/review"
	"devspace/runner/git/worktree"
)

const (
	execution  = "00000000-0000-4000-8000-00000000000e"
	worktreeID = "00000000-0000-4000-8000-0123456789ab"
	taskBranch = "devspace/0123456789ab"
)

// The limits that the manual states.
const (
	largeGroup    = 500
	maxGroup      = 5_000
	keptSnapshots = 4
	maxFileBytes  = 16 << 20
	maxDiffBytes  = 64 << 20
)

var exists = fsutil.Exists

var quiet = slog.New(slog.DiscardHandler)

func newReviews(t testing.TB) review.Service { return review.Service{Dir: t.TempDir(), Log: quiet} }

func TestMain(m *testing.M) {
	if action := os.Getenv("GIT_TEST_ACTION"); action != "" {
		_ = os.WriteFile(os.Args[3], fmt.Append(nil, os.Getpid()), 0o600)
		w := worktree.Manager{Home: os.Args[1], Log: quiet}
		act := func(ctx context.Context, project, id string) error {
			return w.Ensure(ctx, project, id, worktree.IgnoredFiles{})
		}
		if action == "remove" {
			act = w.Remove
		}
		if err := act(context.Background(), os.Args[2], worktreeID); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	// The Git settings of whoever runs the tests must not affect them.
	_ = os.Setenv("HOME", os.DevNull)
	_ = os.Unsetenv("XDG_CONFIG_HOME")
	m.Run()
}

// parallelUnlessShort is t.Parallel for a test that takes too long for go test -short.
func parallelUnlessShort(t *testing.T) {
	if testing.Short() {
		t.Skip("takes over 2 s")
	}
	t.Parallel()
}

// folder is a temporary folder, with helpers to change it and to run Git in it as a user would.
type folder struct {
	t   testing.TB
	dir string
}

func newFolder(t testing.TB) folder {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return folder{t, dir}
}

// newRepo commits files, given as pairs of a name and its content.
func newRepo(t testing.TB, pairs ...string) folder {
	f := newFolder(t)
	f.git("init", "-q")
	f.commit(pairs...)
	return f
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got\n%v\nwant\n%v", got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("no %q in\n%.3000s", part, text)
		}
	}
}

func lacks(t testing.TB, text, part string) {
	t.Helper()
	if strings.Contains(text, part) {
		t.Fatalf("%q in\n%.3000s", part, text)
	}
}

func wantRefusal(t testing.TB, err error, code api.Code, cause string) {
	t.Helper()
	if api.CodeOf(err) != code {
		t.Fatalf("got %v, want %s", err, code)
	}
	contains(t, err.Error(), cause)
}

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }
func (f folder) sub(name string) folder  { return folder{f.t, f.path(name)} }

func (f folder) write(pairs ...string) {
	for ; len(pairs) > 0; pairs = pairs[2:] {
		must(f.t, os.MkdirAll(filepath.Dir(f.path(pairs[0])), 0o755))
		must(f.t, os.WriteFile(f.path(pairs[0]), []byte(pairs[1]), 0o644))
	}
}

func (f folder) read(name string) string {
	f.t.Helper()
	content, err := os.ReadFile(f.path(name))
	must(f.t, err)
	return string(content)
}

func (f folder) move(from, to string)     { must(f.t, os.Rename(f.path(from), f.path(to))) }
func (f folder) remove(name string)       { must(f.t, os.RemoveAll(f.path(name))) }
func (f folder) link(name, target string) { must(f.t, os.Symlink(target, f.path(name))) }

func (f folder) try(args ...string) (string, error) {
	cmd := exec.Command("git", append([]string{
		"-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main",
		"-c", "protocol.file.allow=always", "-c", "gc.auto=0", "-c", "maintenance.auto=false",
	}, args...)...)
	cmd.Dir = f.dir
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (f folder) git(args ...string) string {
	f.t.Helper()
	out, err := f.try(args...)
	if err != nil {
		f.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return out
}

func (f folder) commit(pairs ...string) string {
	f.write(pairs...)
	f.git("add", "-A")
	f.git("commit", "-q", "--allow-empty", "-m", "Commit")
	return f.git("rev-parse", "HEAD")
}

// snapshot returns every name and byte under a folder.
func (f folder) snapshot() string {
	var all strings.Builder
	must(f.t, filepath.WalkDir(f.dir, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path)
		fmt.Fprintf(&all, "%s %x\n", path, content)
		return err
	}))
	return all.String()
}

func (f folder) page(reviews review.Service, req api.ReviewRequest, hidden ...string) (api.ReviewPage, error) {
	root, err := files.Open(f.dir, hidden)
	must(f.t, err)
	defer func() { _ = root.Close() }()
	if req.Workspace.Execution = execution; req.Workspace.Project == "" {
		req.Workspace.Project = f.dir
	}
	return reviews.Page(context.Background(), root, req)
}

// review returns the first page with the text of all pages, and a line for each of its files.
func (f folder) review(req api.ReviewRequest, hidden ...string) (api.ReviewPage, string) {
	f.t.Helper()
	reviews := newReviews(f.t)
	first, err := f.page(reviews, req, hidden...)
	must(f.t, err)
	var text strings.Builder
	for page := first; ; {
		if clip.JSONSize(page) > req.Workspace.Room() || !utf8.ValidString(page.Patch) || page.Summary != first.Summary {
			f.t.Fatalf("a bad page of %d bytes with %v", clip.JSONSize(page), page.Summary)
		}
		if text.WriteString(page.Patch); page.Snapshot == "" {
			break
		}
		next := api.ReviewRequest{Workspace: req.Workspace, Snapshot: page.Snapshot, Offset: page.NextOffset}
		page, err = f.page(reviews, next)
		must(f.t, err)
	}
	first.Patch = text.String()
	var lines []string
	for _, c := range first.Files {
		line := fmt.Sprintf("%s %s +%d -%d %s", c.Change, c.Path, c.Additions, c.Removals, c.PreviousPath)
		lines = append(lines, strings.TrimSpace(line))
	}
	return first, strings.Join(lines, "\n")
}

// wantChanges checks the files of a whole review, and returns its text.
func (f folder) wantChanges(want ...string) string {
	f.t.Helper()
	page, got := f.review(api.ReviewRequest{})
	equal(f.t, got, strings.Join(want, "\n"))
	return page.Patch
}

// plantPrograms names a program in every setting and hook that can run one.
// It returns the path of a file that exists only once the program has run.
func (f folder) plantPrograms() string {
	outside := newFolder(f.t)
	program, gitDir := outside.path("program"), folder{f.t, f.git("rev-parse", "--absolute-git-dir")}
	must(f.t, os.WriteFile(program, []byte("#!/bin/sh\necho \"$0 $*\" >>"+outside.path("ran")+"\ncat\n"), 0o755))
	for _, hook := range []string{"post-checkout", "post-index-change", "reference-transaction", "pre-auto-gc"} {
		must(f.t, os.MkdirAll(gitDir.path("hooks"), 0o755))
		gitDir.link("hooks/"+hook, program)
	}
	gitDir.write("info/attributes", "* filter=trap diff=trap\n", "included", strings.ReplaceAll(`[filter "trap"]
clean = P
smudge = P
required = true
[diff "trap"]
textconv = P
command = P
[diff]
external = P
[core]
fsmonitor = P
pager = P
sshCommand = P
alternateRefsCommand = P
[gpg]
program = P
[commit]
gpgSign = true
[log]
showSignature = true
[submodule]
recurse = true
`, "= P", "= "+program))
	f.git("config", "include.path", "included")
	return outside.path("ran")
}

func inUTF16(text string) string {
	raw := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(text)) {
		raw = append(raw, byte(unit), byte(unit>>8))
	}
	return string(raw)
}

func numbered(word string, lines int) string {
	var text strings.Builder
	for n := range lines {
		fmt.Fprintf(&text, "%s %d\n", word, n)
	}
	return text.String()
}

package mirror

import (
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	if step := os.Getenv(killAtVariable); step != "" {
		syncUntilKilled(step)
	}
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		panic(err)
	}
	for _, name := range []string{
		"XDG_CONFIG_HOME", "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL",
	} {
		_ = os.Unsetenv(name)
	}
	_ = os.Setenv("HOME", home)
	for name, text := range map[string]string{
		".gitconfig": "[user]\nname = Zoë \\\"Z\\\" Owner\nemail = owner@example.com\n[core]\nexcludesFile = ~/ignored\n",
		"ignored":    "*.secret\n",
	} {
		if err := os.WriteFile(filepath.Join(home, name), []byte(text), 0o600); err != nil {
			panic(err)
		}
	}
	code := m.Run()
	_ = os.RemoveAll(home)
	os.Exit(code)
}

// A world is a repository, a checkout of it and that checkout's mirror. Plain Git on the private folder,
// without the user's home, does what Git in a container would.
type world struct {
	*testing.T
	*Mirror
	checkout Checkout
	sessions int64
}

func newWorld(t *testing.T) *world {
	return newWorldFrom(t, "git init -qb main; echo 1 >a; echo 1 >b; : >empty; git add .; git commit -qm Start")
}

func newWorldFrom(t *testing.T, script string) *world {
	if testing.Short() {
		t.Skip("slow: each test starts Git dozens of times")
	}
	t.Parallel()
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	project := filepath.Join(top, "проект one")
	must(t, os.Mkdir(project, 0o755))
	w := &world{T: t, checkout: Checkout{Project: project, Dir: project}}
	w.user(script)
	w.restart()
	w.sync()
	return w
}

func newStore(checkout Checkout, log *slog.Logger) *Store {
	home := filepath.Join(filepath.Dir(checkout.Project), "mirrors")
	return &Store{Home: home, RealPath: func(common string) string { return common }, Log: log}
}

// restart forgets all that is not on disk.
func (w *world) restart() {
	w.Mirror = newStore(w.checkout, slog.New(slog.NewTextHandler(w.Output(), nil))).For(w.checkout)
}

func shell(dir, script string, env ...string) (string, error) {
	command := exec.Command("sh", "-ec", script)
	command.Dir, command.Env = dir, append(os.Environ(), env...)
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", script, err, output)
	}
	return strings.TrimSuffix(string(output), "\n"), err
}

// user runs a script in the Project, on the real Git data.
func (w *world) user(script string) string {
	w.Helper()
	output, err := shell(w.checkout.Project, script)
	must(w, err)
	return output
}

func (w *world) tryInside(script string) (string, error) {
	return shell(w.checkout.Dir, script, "GIT_DIR="+w.GitDir(), "GIT_WORK_TREE="+w.checkout.Dir, "HOME=/nonexistent")
}

// inside runs a script on the private folder, with no sync.
func (w *world) inside(script string) string {
	w.Helper()
	output, err := w.tryInside(script)
	must(w, err)
	return output
}

// command is inside between two syncs. It returns what the result would tell the model.
func (w *world) command(script string) string {
	w.Helper()
	must(w, w.Prepare(w.Context()))
	w.inside(script)
	return w.finish()
}

func (w *world) finish() string {
	_ = w.Sync(w.Context()) // a failure is among the notes
	w.sessions++
	return strings.Join(w.Notes(w.sessions, time.Now()), "\n")
}

func (w *world) sync() {
	w.Helper()
	must(w, w.Sync(w.Context()))
}

// wantInStep checks that both sides have the same HEAD, refs and index, and that the user's data is sound.
func (w *world) wantInStep() {
	w.Helper()
	const show = "git symbolic-ref -q HEAD || git rev-parse HEAD; git for-each-ref refs/heads refs/tags; git ls-files -s"
	theirs, err := shell(w.checkout.Dir, show)
	must(w, err)
	equal(w, w.inside(show), theirs)
	equal(w, w.user("git fsck --strict --no-dangling --no-progress; find .git ../mirrors -name '*.lock'"), "")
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
		t.Fatalf("got %#v, want %#v", got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from %q", part, text)
		}
	}
}

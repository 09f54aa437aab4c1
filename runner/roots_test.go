package runner

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"devspace/runner/api"
)

// tree makes folders under a new link-free one, and gives a function that names them.
func tree(t *testing.T, folders ...string) func(string) string {
	top := resolveLinks(t.TempDir())
	at := func(name string) string { return filepath.Join(top, name) }
	for _, folder := range folders {
		if err := os.MkdirAll(at(folder), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return at
}

func symlink(t *testing.T, target, name string) {
	if err := os.Symlink(target, name); err != nil {
		t.Fatal(err)
	}
}

func attached(own api.Policy, hidden ...string) *Runner {
	return &Runner{options: Options{OwnPolicy: func() api.Policy { return own }, Hidden: hidden}}
}

func TestAServerNarrowsARunnersRootsAndNeverWidensThem(t *testing.T) {
	at := tree(t, "code/a", "code/b", "code/stack/images", "code2", "private")
	symlink(t, at("private"), at("code/link"))
	symlink(t, at("code"), at("alias"))
	r := attached(api.Policy{Roots: []string{at("alias")}}, at("code/stack"))
	for _, c := range []struct {
		project string
		roots   []string
		served  bool
	}{
		{"code/a", nil, true},
		{"code", nil, true},
		{"code/a", []string{at("code/a")}, true},
		{"code/b", []string{at("code/a")}, false},
		{"code2", nil, false},
		{"private", []string{"/"}, false},
		{"code/link", nil, false},
		{"code/stack", nil, false},
		{"code/stack/images", nil, false},
		{"code/gone", nil, false},
	} {
		if err := r.checkProject(api.Policy{Roots: c.roots}, at(c.project)); (err == nil) != c.served {
			t.Errorf("%s under %v: %v", c.project, c.roots, err)
		}
	}
	if r.checkProject(api.Policy{}, at("code")+"/../private") == nil {
		t.Error("a path with .. left the roots")
	}
	for asked, want := range map[string]string{"/": at("code"), at("code/a"): at("code/a")} {
		if got := r.roots(api.Policy{Roots: []string{asked, at("private")}}); !slices.Equal(got, []string{want}) {
			t.Errorf("narrowed to %s, it offers %v", asked, got)
		}
	}
}

func TestTheBuiltInRunnerServesNothingWithoutRoots(t *testing.T) {
	at := tree(t, "code")
	r := &Runner{}
	if r.checkProject(api.Policy{}, at("code")) == nil || r.checkProject(api.Policy{Roots: []string{at("code")}}, at("code")) != nil {
		t.Error("the server's roots are not its limit")
	}
}

func TestContainerModeCannotBeTurnedOff(t *testing.T) {
	r := attached(api.Policy{Sandbox: api.Sandbox{Mode: api.ModeContainer, Image: "own"}})
	if got := r.sandboxFor(api.Sandbox{Mode: api.ModeHost, PIDs: 9}); got.Mode != api.ModeContainer || got.Image != "own" || got.PIDs != 9 {
		t.Errorf("got %+v", got)
	}
}

func TestAServerCannotNameAFileOutsideTheRootsAsInstructions(t *testing.T) {
	at := tree(t, "code/skills", "private")
	symlink(t, at("private"), at("code/link"))
	got := attached(api.Policy{Roots: []string{at("code")}}).contextFor(api.ContextSettings{
		UserInstructions: at("code/link/key"), AdminSkillDir: at("private"), ConfigSkillDir: at("private"),
		UserSkillDirs: []string{at("private")}, SkillPaths: []string{at("private"), at("code/skills")},
	})
	if got.UserInstructions+got.AdminSkillDir+got.ConfigSkillDir != "" || got.UserSkillDirs != nil || !slices.Equal(got.SkillPaths, []string{at("code/skills")}) {
		t.Errorf("got %+v", got)
	}
}

func TestAWorktreeThatCannotBeOpenedIsNotCalledGone(t *testing.T) {
	for errno, want := range map[syscall.Errno]string{
		syscall.ENOENT: "The worktree's folder is gone.",
		syscall.EMFILE: "The Project's folder cannot be opened: too many open files.",
	} {
		err := cannotOpen(api.Workspace{Worktree: "w"}, &os.PathError{Path: "/secret", Err: errno})
		if err.Error() != want {
			t.Errorf("%v: got %v", errno, err)
		}
	}
}

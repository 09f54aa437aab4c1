package sandbox

import (
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"

	"devspace/runner/api"
)

// prepare runs a script in a new folder, and gives the place of the Project p in it.
func prepare(t *testing.T, script string) (string, Place) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	shell(t, top, "mkdir p; "+script)
	project := filepath.Join(top, "p")
	place := Place{Project: project, Checkout: project, WorkDir: project, Sandbox: api.DefaultSandbox}
	if isRealFolder(project + "/.git") {
		place.GitDirs = []string{project + "/.git"}
	}
	return top, place
}

func shell(t *testing.T, dir, script string) {
	const helpers = `git() { command git -c user.name=T -c user.email=t@example.com -c protocol.file.allow=always "$@"; }
		repo() { git init -q "$1"; git -C "$1" commit -q --allow-empty -m Start; }; `
	command := exec.Command("sh", "-ec", helpers+script)
	command.Dir, command.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null")
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestTheMountPolicy(t *testing.T) {
	const submodules = `repo inner; repo lib; git -C lib submodule -q add "$PWD/inner" in; git -C lib commit -qm In
		repo p; git -C p submodule -q add "$PWD/lib" "dé ps/lib"; git -C p submodule -q update --init --recursive; `
	const protected = "p=rw p/.git=ro p/dé ps=rw p/dé ps/lib=rw p/dé ps/lib/.git=ro p/dé ps/lib/in=rw p/dé ps/lib/in/.git=ro"
	for name, c := range map[string]struct {
		script, git, want string
		gitDirs, hidden   []string
	}{
		"no repository":                {script: "true", want: "p=rw"},
		"a repository":                 {script: "repo p", want: "p=rw p/.git=ro"},
		"Git may write":                {script: submodules, git: api.GitWrite, want: "p=rw"},
		"nested submodules":            {script: submodules, want: protected},
		"submodules that were unnamed": {script: submodules + `rm p/.gitmodules "p/dé ps/lib/.gitmodules"`, want: protected},
		"a submodule not checked out":  {script: `repo p; mkdir p/s; printf '[submodule "s"]\r\n\tpath = s\r\n' > p/.gitmodules`, want: "p=rw p/.git=ro p/s=ro"},
		"submodules that lead outside": {script: `repo p; repo q; ln -s ../q p/s; printf 'path = ../q\npath = s\npath = .\n' > p/.gitmodules`, want: "p=rw p/.git=ro"},
		"a .gitmodules that is a pipe": {script: "repo p; mkfifo p/.gitmodules", want: "p=rw p/.git=ro"},
		"a folder of repositories":     {script: "repo p/a; repo p/b/c", want: "p=rw p/a=rw p/a/.git=ro p/b=rw p/b/c=rw p/b/c/.git=ro"},
		"a worktree": {script: "repo main; git -C main worktree add -q ../p", gitDirs: []string{"main/.git/worktrees/p", "main/.git"},
			want: "main/.git=ro p=rw p/.git=ro"},
		"a worktree that may commit": {script: "repo main; git -C main worktree add -q ../p", gitDirs: []string{"main/.git"}, git: api.GitWrite,
			want: "main/.git=rw p=rw"},
		"hidden paths": {script: "repo p/a/stack; mkdir out; touch p/env; ln -s p/env link",
			hidden: []string{"p/a/stack/.git", "p/a/stack", "link", "out", "p/absent"}, want: "p=rw p/a=rw p/a/stack=masked p/env=masked"},
		"a hidden Project":      {script: "true", hidden: []string{"p"}, want: "never serves"},
		"hidden Git data":       {script: "repo state/r", gitDirs: []string{"state/r/.git"}, hidden: []string{"state"}, want: "never serves"},
		"a .git that is a link": {script: "repo q; ln -s ../q/.git p/.git", want: "is a link"},
		"too many repositories": {script: "cd p; mkdir -p $(seq -f %g/.git 501)", want: "more than 500"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			top, place := prepare(t, c.script)
			place.Sandbox = api.Sandbox{Git: c.git}.Over(place.Sandbox)
			for _, dir := range c.gitDirs {
				place.GitDirs = append(place.GitDirs, filepath.Join(top, dir))
			}
			for _, path := range c.hidden {
				place.Hidden = append(place.Hidden, filepath.Join(top, path))
			}
			mounts, err := newLayout(place)
			var got []string
			for _, path := range slices.Sorted(maps.Keys(mounts)) {
				got = append(got, strings.TrimPrefix(path, top+"/")+"="+[]string{"rw", "ro", "masked"}[mounts[path]])
			}
			if err == nil && strings.Join(got, " ") != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
		})
	}
}

func TestTheMostRepositoriesAreAllProtected(t *testing.T) {
	_, place := prepare(t, "cd p; mkdir -p $(seq -f %g/.git 500)")
	if mounts, err := newLayout(place); err != nil || len(mounts) != 1+2*maxRepositories {
		t.Fatal(len(mounts), err)
	}
}

func TestTheSearchForRepositoriesIsBounded(t *testing.T) {
	if testing.Short() {
		t.Skip("makes 5,000 folders")
	}
	_, place := prepare(t, "cd p; mkdir -p a/b/third/.git a/b/c/fourth/.git node_modules/x/.git $(seq 4996)")
	if found := repositoriesIn(place.Checkout, nil); !slices.Equal(found, []string{place.Checkout + "/a/b/third"}) {
		t.Fatalf("among 5,000 folders: %v", found)
	}
	shell(t, place.Checkout, "mkdir one-more")
	if found := repositoriesIn(place.Checkout, nil); found != nil {
		t.Fatalf("among 5,001 folders: %v", found)
	}
}

func TestAPlanFollowsTheFoldersAndTheEngine(t *testing.T) {
	top, place := prepare(t, "mkdir other")
	e, d := New(Options{Installation: "one", Log: slog.Default()}), &daemon{helper: os.Args[0]}
	planned := func() plan {
		t.Helper()
		p, err := e.plan(d, "execution", place, image.InspectResponse{})
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	first := planned()
	shell(t, top, "touch p/file")
	if planned().name != first.name {
		t.Error("an edit changed the container")
	}
	shell(t, top, "mv p old; mkdir p")
	if planned().name == first.name {
		t.Error("a new folder did not")
	}

	d.rootless, d.inContainer = true, true
	d.ownMounts = []container.MountPoint{{Type: "bind", Source: "/wrong", Destination: "/"}, {Type: "volume", Source: "/volumes/v", Destination: top}}
	if p := planned(); p.config.User != "0:0" || p.host.Mounts[1].Source != "/volumes/v/p" || p.host.Mounts[1].Target != place.Project {
		t.Errorf("%s, %+v", p.config.User, p.host.Mounts[1])
	}
	d.ownMounts = nil
	if _, err := e.plan(d, "execution", place, image.InspectResponse{}); err == nil || !strings.Contains(err.Error(), "not in a volume") {
		t.Error(err)
	}
	shell(t, top, "rmdir p; ln -s other p")
	if _, err := e.plan(d, "execution", place, image.InspectResponse{}); err == nil || !strings.Contains(err.Error(), "replaced by a link") {
		t.Error(err)
	}
}

func TestTheEngineIsFoundAsDockerFindsIt(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("DOCKER_CONFIG", folder)
	t.Setenv("DOCKER_CONTEXT", "")
	t.Setenv("DOCKER_HOST", "")
	shell(t, folder, "docker context create mine --docker host=unix://"+folder+"/s; docker context use mine")
	if got := engineHost(); got != "unix://"+folder+"/s" {
		t.Error(got)
	}
	t.Setenv("DOCKER_HOST", "unix://"+folder+"/other")
	if got := engineHost(); got != "unix://"+folder+"/other" {
		t.Error(got)
	}
}

package worktree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"devspace/runner/api/paths"
	"devspace/runner/git"
	"devspace/runner/git/internal/fsutil"
)

// A place is one folder of a checkout under its three names.
type place struct {
	// source is in the user's checkout, temp in the worktree that is being made, and final where that will be.
	source, temp, final string
}

func (p place) join(name string) place {
	return place{filepath.Join(p.source, name), filepath.Join(p.temp, name), filepath.Join(p.final, name)}
}

// fillSubmodules checks out those submodules of repo whose commit the user's checkout has. It needs
// no network, so they are there in a container too. One that cannot be filled stays empty, as with Git.
func (w *worktree) fillSubmodules(ctx context.Context, repo *git.Repository, at place, hidden []string) {
	if info, err := os.Lstat(filepath.Join(at.temp, ".gitmodules")); err != nil || !info.Mode().IsRegular() {
		return
	}
	commits, names := map[string]string{}, map[string]string{}
	// Without these two lists nothing is filled.
	_ = repo.EachRecord(ctx, []string{"ls-files", "--stage", "-z"}, func(entry string) {
		if head, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(head, "160000 ") {
			commits[path] = strings.Fields(head)[1]
		}
	})
	listing := []string{"config", "--file", ".gitmodules", "-z", "--get-regexp", `^submodule\..+\.path$`}
	_ = repo.EachRecord(ctx, listing, func(setting string) {
		key, path, _ := strings.Cut(setting, "\n")
		names[path] = strings.TrimSuffix(strings.TrimPrefix(key, "submodule."), ".path")
	})
	for path, name := range names {
		// Escaped, a name cannot put one submodule's Git data inside another's.
		sub, gitDir := at.join(path), filepath.Join(repo.Git, "modules", url.PathEscape(name))
		if commits[path] == "" || strings.Trim(name, ".") == "" || paths.WithinAny(sub.source, hidden) ||
			fsutil.Resolve("/", sub.source) != sub.source || fsutil.Resolve("/", sub.temp) != sub.temp {
			continue
		}
		filled, err := w.fillSubmodule(ctx, gitDir, commits[path], sub)
		if err != nil {
			err = errors.Join(err, removeTree(sub.temp), os.Mkdir(sub.temp, 0o777))
			w.log.Warn("could not fill a worktree's submodule", "error", err)
		} else if filled != nil {
			w.fillSubmodules(ctx, filled, sub, hidden)
		}
	}
}

// fillSubmodule returns nil and no error if the user's checkout does not have the commit.
func (w *worktree) fillSubmodule(ctx context.Context, gitDir, commit string, at place) (*git.Repository, error) {
	// Git data that is there already is from a worktree whose folder was lost, and may hold work.
	if !fsutil.Exists(gitDir) {
		if err := w.copyCommit(ctx, gitDir, commit, at); err != nil || !fsutil.Exists(gitDir) {
			return nil, err
		}
	}
	repo, err := git.Open(ctx, git.Folders{Git: gitDir, Common: gitDir}, at.temp, w.scratch)
	if err != nil {
		return nil, err
	}
	if filepath.Join(gitDir, repo.Settings["core.worktree"]) != at.final {
		return nil, nil // another submodule has the same name
	}
	repo.Lock = w.project.Lock
	if err := writeFiles(ctx, repo); err != nil {
		return nil, err
	}
	return repo, writeLine(filepath.Join(at.temp, ".git"), "gitdir: "+gitDir)
}

// copyCommit makes gitDir a shallow repository with one commit of the user's submodule, if that has it.
// It copies the objects, since borrowed ones could be pruned.
func (w *worktree) copyCommit(ctx context.Context, gitDir, commit string, at place) error {
	folders, err := git.Locate(ctx, at.source, "")
	if err != nil {
		return nil // not checked out
	}
	source, err := git.Open(ctx, folders, at.source, w.scratch)
	if err != nil {
		return err
	}
	if found, err := source.CommitID(ctx, commit); found == "" {
		return err
	}
	temp := filepath.Join(w.Git, "submodule.tmp")
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	config := "[core]\nrepositoryformatversion = 0\n"
	if source.Settings["extensions.objectformat"] == "sha256" {
		config = "[extensions]\nobjectformat = sha256\n[core]\nrepositoryformatversion = 1\n"
	}
	back, _ := filepath.Rel(gitDir, at.final) // both are absolute
	config += fmt.Sprintf("bare = false\nworktree = \"%s\"", quote(back))
	if origin := source.Settings["remote.origin.url"]; origin != "" {
		config += fmt.Sprintf("\n[remote \"origin\"]\nurl = \"%s\"\n", quote(origin)) +
			"fetch = +refs/heads/*:refs/remotes/origin/*"
	}
	problems := []error{removeTree(temp), os.MkdirAll(temp+"/objects/pack", 0o777), os.MkdirAll(temp+"/refs/heads", 0o777)}
	// FETCH_HEAD tells checkUnpushed that this commit is safe elsewhere.
	lines := map[string]string{"config": config, "HEAD": commit, "shallow": commit, "FETCH_HEAD": commit + "\t\t"}
	for name, line := range lines {
		problems = append(problems, writeLine(filepath.Join(temp, name), line))
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	objects, err := source.Output(ctx, "rev-list", "--objects", "--max-count=1", commit, "--")
	if err != nil {
		return err
	}
	pack, err := os.CreateTemp(w.scratch, "pack")
	if err != nil {
		return err
	}
	defer pack.Close()
	command := git.Command{Args: []string{"pack-objects", "--quiet", "--stdout"}, Stdin: objects + "\n", Stdout: pack}
	if err := source.Run(ctx, command); err != nil {
		return err
	}
	written := io.NewSectionReader(pack, 0, math.MaxInt64)
	command = git.Command{Args: []string{"index-pack", "--stdin"}, Objects: temp + "/objects", Input: written}
	if err := errors.Join(source.Run(ctx, command), os.MkdirAll(filepath.Dir(gitDir), 0o777)); err != nil {
		return err
	}
	return os.Rename(temp, gitDir)
}

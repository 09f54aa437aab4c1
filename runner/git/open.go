package git

import (
	"context"
	"crypto/sha1" //nolint:gosec // Git names objects with it.
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/api/disk"
	"devspace/runner/api/paths"
)

// keptSettings say how to read a repository's files. Nothing else of its configuration reaches Git.
var keptSettings = []string{
	"core.repositoryformatversion", "extensions.objectformat", "extensions.refstorage",
	"core.filemode", "core.symlinks", "core.ignorecase", "core.precomposeunicode", "core.autocrlf", "core.eol",
	"core.excludesfile", "core.attributesfile", "core.trustctime", "core.checkstat", "core.sharedrepository",
	"core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse",
}

// sharedData is what the private common folder links to.
var sharedData = []string{"objects", "refs", "packed-refs", "reftable", "logs", "info", "shallow"}

// Folders are where a checkout keeps its Git data. They differ only for a worktree.
type Folders struct {
	Git, Common string
}

// unusable says in a clause, without a host path, why Git cannot be used on a folder.
type unusable string

func (u unusable) Error() string { return string(u) }

const (
	errNoRepository unusable = "the Project is not the top level of a Git repository"
	errForeign      unusable = "its .git leads to Git data that does not belong to it"
)

// explain gives a failure that the user can mend a code and a sentence. Others stay internal.
func explain(log *slog.Logger, err error, code api.Code, consequence string) error {
	if disk.IsFull(err) {
		log.Warn("a disk is full", "error", err)
		return api.Errorf(code, "%s, because the disk is full on the runner's machine.", consequence).
			Advise("Ask the user to free space there, first for DevSpace's state folder, then repeat the same call.")
	}
	if why, ok := errors.AsType[unusable](err); ok {
		return api.Errorf(code, "%s, because %s.", consequence, why)
	}
	if errors.Is(err, exec.ErrNotFound) {
		return api.Errorf(code, "%s, because Git is not installed where the runner is.", consequence)
	}
	if exit, ok := errors.AsType[*failure](err); ok {
		// Git's own words may name host paths.
		log.Warn("git failed", "error", exit)
		return api.Errorf(code, "%s, because Git failed on the repository, which may be damaged, "+
			"read-only or only partly downloaded; git status there should say more.", consequence)
	}
	return err
}

// locate finds the Git data of the top level dir, which is free of links. Data
// outside dir counts only if it points back, as a worktree's or a submodule's does.
func locate(ctx context.Context, dir string) (Folders, error) {
	gitDir, err := filepath.EvalSymlinks(filepath.Join(dir, ".git"))
	if err != nil {
		return Folders{}, errNoRepository
	}
	if target, ok := strings.CutPrefix(readLine(gitDir), "gitdir: "); ok {
		gitDir = follow(dir, target)
	}
	if gitDir == "" || !exists(filepath.Join(gitDir, "HEAD")) {
		return Folders{}, errNoRepository
	}
	found := Folders{Git: gitDir, Common: gitDir}
	if common := readLine(filepath.Join(gitDir, "commondir")); common != "" {
		found.Common = follow(gitDir, common)
		back := follow(gitDir, filepath.Dir(readLine(filepath.Join(gitDir, "gitdir"))))
		if back != dir || filepath.Dir(gitDir) != filepath.Join(found.Common, "worktrees") {
			return Folders{}, errForeign
		}
	} else if !paths.Within(gitDir, dir) {
		back, err := (&repository{Folders: found, workTree: dir}).git(ctx, "config", "--local", "core.worktree")
		if err != nil && !answeredNo(err) {
			return Folders{}, err
		}
		if back == "" || follow(gitDir, back) != dir {
			return Folders{}, errForeign
		}
	}
	return found, found.checkLinks()
}

// checkLinks refuses Git data that links to another repository's.
func (f Folders) checkLinks() error {
	for _, path := range []string{
		f.Git + "/HEAD", f.Git + "/index", f.Common + "/objects", f.Common + "/objects/pack",
		f.Common + "/refs", f.Common + "/refs/heads", f.Common + "/packed-refs", f.Common + "/logs", f.Common + "/worktrees",
	} {
		if target, err := os.Readlink(path); err == nil && !paths.Within(follow(filepath.Dir(path), target), f.Common) {
			return errForeign
		}
	}
	return nil
}

// open prepares a repository for Git. Its private folder is made in scratch, which the caller removes.
func open(ctx context.Context, folders Folders, workTree, scratch string) (*repository, error) {
	r := &repository{Folders: folders, workTree: workTree, settings: map[string]string{}}
	listing, err := r.git(ctx, "config", "--list", "-z")
	if err != nil {
		return nil, err
	}
	for _, setting := range records(listing) {
		key, value, valued := strings.Cut(setting, "\n")
		if !valued {
			value = "true"
		}
		r.settings[key] = value
	}
	if r.private, err = os.MkdirTemp(scratch, "common"); err != nil {
		return nil, err
	}
	for _, name := range sharedData {
		if err := os.Symlink(filepath.Join(r.Common, name), filepath.Join(r.private, name)); err != nil {
			return nil, err
		}
	}
	config := fmt.Sprintf("[core]\nbare = false\nhooksPath = %s\nfsmonitor = false\nquotePath = false\nbigFileThreshold = %d\n",
		os.DevNull, maxFileBytes)
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for _, key := range keptSettings {
		if value, set := r.settings[key]; set {
			section, name, _ := strings.Cut(key, ".")
			config += "[" + section + "]\n" + name + ` = "` + escape.Replace(value) + "\"\n"
		}
	}
	return r, os.WriteFile(filepath.Join(r.private, "config"), []byte(config), 0o600)
}

func (r *repository) enabled(key string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(r.settings[key]))
}

func (r *repository) newHash() hash.Hash {
	if r.settings["extensions.objectformat"] == "sha256" {
		return sha256.New()
	}
	return sha1.New() //nolint:gosec // Git names objects with it.
}

// objectID names an object as Git would.
func (r *repository) objectID(kind string, size int64, content io.Reader) (string, error) {
	sum := r.newHash()
	_, _ = fmt.Fprintf(sum, "%s %d\x00", kind, size)
	_, err := io.Copy(sum, content)
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

// newScratch makes a folder for one call's temporary files.
func newScratch(dir string) (string, error) {
	parent := filepath.Join(dir, scratchName)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "")
}

const scratchName = ".scratch"

// readSmall gives the start of a regular file, or nothing. It never waits on a pipe.
func readSmall(path string, limit int64) string {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := io.ReadAll(io.LimitReader(file, limit))
	return string(text)
}

// readLine reads one of Git's one-line files.
func readLine(path string) string { return strings.TrimRight(readSmall(path, 4096), "\r\n") }

// follow gives the link-free place that a path written in the folder base names, or "".
func follow(base, path string) string {
	if !filepath.IsAbs(path) {
		path = base + "/" + path
	}
	resolved, _ := filepath.EvalSymlinks(path)
	return resolved
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

package mirror

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devspace/runner/git"
	"devspace/runner/git/internal/fsutil"
)

// readPrivate reads the container's side but for its index. A HEAD that Git would not accept is left empty.
func (p *pass) readPrivate() (side, error) {
	s := side{Head: p.private.readLine("HEAD"), Refs: refMap{}}
	if !isID(s.Head) && !(isSynced(s.branch()) && strings.HasPrefix(s.branch(), git.BranchPrefix)) {
		s.Head = ""
	}
	// Loose refs first: `git pack-refs` writes the packed file before it removes them.
	err := p.private.walk("refs", func(name string, entry fs.DirEntry) error {
		if strings.HasSuffix(name, lockSuffix) {
			p.private.removeOwnLock(name)
		} else if entry.Type().IsRegular() && isSynced(name) {
			if id := p.private.readLine(name); isID(id) {
				s.Refs[name] = id
			}
		}
		return nil
	})
	if err != nil {
		return s, err
	}
	packed, err := p.packedRefs()
	for name, id := range packed {
		if s.Refs[name] == "" {
			s.Refs[name] = id
		}
	}
	return s, err
}

func (p *pass) packedRefs() (refMap, error) {
	content, _, err := p.private.read("packed-refs")
	refs := refMap{}
	for line := range strings.Lines(string(content)) {
		if id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); isID(id) && isSynced(name) {
			refs[name] = id
		}
	}
	return refs, err
}

// readReal reads the user's side but for its index, and notes which branches must not move.
func (p *pass) readReal(ctx context.Context) (side, error) {
	s := side{Head: realHead(ctx, p.repo.Folders), Refs: refMap{}}
	p.inUse = p.branchesInUse(ctx)
	listing, err := p.repo.Output(ctx, "for-each-ref", "--format=%(objectname) %(refname) %(symref)",
		git.BranchPrefix, tagPrefix, remotePrefix)
	if err != nil {
		return s, fmt.Errorf("list the repository's refs: %w", err)
	}
	for line := range strings.SplitSeq(listing, "\n") {
		if fields := strings.Split(line, " "); len(fields) == 3 && isSynced(fields[1]) {
			s.Refs[fields[1]] = fields[0]
			if fields[2] != "" {
				p.inUse[fields[1]] = true // moving it would move the branch that it names
			}
		}
	}
	if !isID(s.Head) && !isSynced(s.branch()) {
		return s, git.UnusableError("the repository's HEAD cannot be read, or its branch's name is not valid UTF-8")
	}
	return s, nil
}

func realHead(ctx context.Context, folders git.Folders) string {
	if branch := folders.Branch(ctx); branch != "" {
		return symbolic + git.BranchPrefix + branch
	}
	id, _ := (&git.Repository{Folders: folders, WorkTree: folders.Git}).CommitID(ctx, "HEAD")
	return id
}

// branchesInUse returns the branches that another checkout is on, or that any checkout is rebasing.
func (p *pass) branchesInUse(ctx context.Context) map[string]bool {
	var gitDirs []string
	if !p.repo.Enabled("core.bare") {
		gitDirs = append(gitDirs, p.repo.Common)
	}
	entries, _ := os.ReadDir(filepath.Join(p.repo.Common, "worktrees"))
	for _, entry := range entries {
		gitDirs = append(gitDirs, filepath.Join(p.repo.Common, "worktrees", entry.Name()))
	}
	inUse := map[string]bool{}
	for _, gitDir := range gitDirs {
		if gitDir != p.repo.Git {
			inUse[git.BranchPrefix+git.Folders{Git: gitDir, Common: p.repo.Common}.Branch(ctx)] = true
		}
		for _, name := range []string{"rebase-merge/head-name", "rebase-apply/head-name"} {
			if ref := strings.TrimSpace(fsutil.ReadStart(filepath.Join(gitDir, name), 4096)); ref != "" {
				inUse[ref] = true
			}
		}
	}
	return inUse
}

// mergeMarks make the next commit conclude a merge, a cherry-pick or a revert.
var mergeMarks = []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"}

func operationUnderWay(gitDir string) bool {
	return slices.ContainsFunc(append([]string{"rebase-merge", "rebase-apply"}, mergeMarks...), func(name string) bool {
		return fsutil.Exists(filepath.Join(gitDir, name))
	})
}

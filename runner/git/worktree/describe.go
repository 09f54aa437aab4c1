package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/files"
	"devspace/runner/git"
	"devspace/runner/git/internal/fsutil"
)

const maxSubjectBytes = 200

// cacheNames are ignored files and folders that tools make again by themselves.
var cacheNames = []string{
	"node_modules", "__pycache__", ".venv", ".tox", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".gradle", ".next",
	".turbo", ".DS_Store",
}

// List returns the worktrees that have a folder.
func (m Manager) List() ([]api.WorktreeFolder, error) {
	entries, err := os.ReadDir(m.Home)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list the worktrees: %w", err)
	}
	folders := []api.WorktreeFolder{}
	for _, entry := range entries {
		if id, err := uuid.Parse(entry.Name()); err == nil && id.String() == entry.Name() {
			folders = append(folders, api.WorktreeFolder{ID: entry.Name(), Dir: m.Dir(entry.Name())})
		}
	}
	return folders, nil
}

// Measure returns the disk space that a worktree's folder takes. What cannot be read is not counted.
func (m Manager) Measure(ctx context.Context, id string) (bytes int64, err error) {
	if err := git.CheckID(id); err != nil {
		return 0, err
	}
	err = filepath.WalkDir(m.Dir(id), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				bytes += info.Sys().(*syscall.Stat_t).Blocks * 512
			}
		}
		return ctx.Err()
	})
	return bytes, err
}

// Describe returns a worktree's branch, its commits, and what its folder holds besides.
func (m Manager) Describe(ctx context.Context, project, id string) (info api.WorktreeInfo, err error) {
	err = m.withLock(ctx, project, id, func(w *worktree) (err error) {
		info, err = w.describe(ctx)
		return err
	})
	return info, git.Explain(m.Log, err, api.WorktreeUnavailable, "The worktree cannot be read")
}

func (w *worktree) describe(ctx context.Context) (info api.WorktreeInfo, err error) {
	info.Branch, info.Target = w.branch, w.project.Branch(ctx)
	if !fsutil.Exists(w.dir) {
		info.Tip, err = w.project.CommitID(ctx, git.BranchPrefix+w.branch)
	} else if err = w.CheckWorktree(); err == nil {
		err = w.describeFolder(ctx, &info)
	}
	if err != nil || info.Tip == "" {
		return info, err
	}
	return info, w.describeCommits(ctx, &info)
}

func (w *worktree) describeFolder(ctx context.Context, info *api.WorktreeInfo) error {
	repo, err := w.open(ctx, w.dir)
	if err != nil {
		return err
	}
	if info.Tip, err = repo.CommitID(ctx, "HEAD"); err != nil {
		return err
	}
	// A command may have switched to another branch, or to none.
	info.Dir, info.Branch = w.dir, cmp.Or(repo.Branch(ctx), clip.Head(info.Tip, 12))
	uncommitted, ignored, err := w.listExtraFiles(ctx, repo)
	info.Uncommitted, info.UncommittedCount = firstOf(uncommitted), len(uncommitted)
	info.Ignored, info.IgnoredCount = firstOf(ignored), len(ignored)
	return err
}

func firstOf(names []string) []string { return names[:min(len(names), api.WorktreeListLength)] }

// listExtraFiles lists what the folder holds that is in no commit. A folder's name ends with a slash.
func (w *worktree) listExtraFiles(
	ctx context.Context, repo *git.Repository,
) (uncommitted, ignored []string, err error) {
	root, err := files.Open(w.dir, nil)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	copied := strings.Split(fsutil.ReadStart(filepath.Join(w.Git, copiedList), fsutil.MaxFileBytes), "\x00")
	err = eachStatus(ctx, repo, func(code, name string) {
		switch {
		case code == "!!":
			if !w.isCache(name) && !w.holdsOnlyCopies(root, name, copied) {
				ignored = append(ignored, name)
			}
		case code != "??" || !w.holdsOnlyCopies(root, name, copied):
			uncommitted = append(uncommitted, name)
		}
	}, "--untracked-files=all", "--ignored=matching")
	slices.Sort(uncommitted)
	return slices.Compact(uncommitted), ignored, err
}

// eachStatus calls each with the two letters and the path of every line of git status. It writes no index.
func eachStatus(ctx context.Context, repo *git.Repository, each func(code, name string), options ...string) error {
	// Without --ignore-submodules, Git would run in each submodule with that one's untrusted configuration.
	args := append([]string{"status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty"}, options...)
	return repo.EachRecord(ctx, args, func(record string) {
		if len(record) > len("XY ") {
			each(record[:2], record[3:])
		}
	})
}

// isCache also knows a folder by its CACHEDIR.TAG, which Cargo and others write.
func (w *worktree) isCache(name string) bool {
	return slices.Contains(cacheNames, path.Base(name)) || strings.HasSuffix(name, ".pyc") ||
		fsutil.Exists(filepath.Join(w.dir, name, "CACHEDIR.TAG"))
}

// holdsOnlyCopies reports whether a file, or every file in a folder, is as copyIgnored left it.
func (w *worktree) holdsOnlyCopies(root *files.Root, name string, copied []string) bool {
	return filepath.WalkDir(filepath.Join(w.dir, name), func(found string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		// Most files are ruled out by their name, without being read.
		found = strings.TrimPrefix(found, w.dir+"/")
		named := slices.ContainsFunc(copied, func(record string) bool { return strings.HasSuffix(record, " "+found) })
		if !named || !isUnchangedCopy(root, found, copied) {
			return fs.ErrExist
		}
		return nil
	}) == nil
}

func (w *worktree) describeCommits(ctx context.Context, info *api.WorktreeInfo) (err error) {
	notInTarget := []string{"--ignore-missing", info.Tip, "--not", "HEAD"}
	if info.Ahead, err = w.countCommits(ctx, notInTarget); err != nil {
		return err
	}
	listed := notInTarget
	if info.Ahead > 0 {
		onNoOtherBranch := []string{"--exclude=devspace/*", "--exclude=" + info.Branch, "--branches"}
		if info.Unmerged, err = w.countCommits(ctx, slices.Concat(notInTarget, onNoOtherBranch)); err != nil {
			return err
		}
	} else {
		// The oldest entry of the branch's log is where it started. Without a log there is nothing to list.
		log, _ := w.project.Output(ctx, "rev-list", "--walk-reflogs", git.BranchPrefix+w.branch, "--")
		listed = []string{info.Tip, "--not", cmp.Or(log[strings.LastIndexByte(log, '\n')+1:], info.Tip)}
	}
	args := []string{"log", "-z", "--format=%H %ct %s", "--max-count=" + strconv.Itoa(api.WorktreeListLength)}
	return w.project.EachRecord(ctx, slices.Concat(args, listed, []string{"--"}), func(record string) {
		id, rest, _ := strings.Cut(record, " ")
		stamp, subject, _ := strings.Cut(rest, " ")
		seconds, _ := strconv.ParseUint(stamp, 10, 32) // a forged time must still fit in JSON
		commit := api.Commit{ID: id, Subject: clip.Label(subject, maxSubjectBytes), Time: time.Unix(int64(seconds), 0)}
		info.Commits = append(info.Commits, commit)
	})
}

func (w *worktree) countCommits(ctx context.Context, revisions []string) (int, error) {
	count, err := w.project.Output(ctx, slices.Concat([]string{"rev-list", "--count"}, revisions, []string{"--"})...)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(count)
}

package git

import (
	"context"
	"errors"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// The modes of Git's entries.
const (
	modeAbsent     = "000000"
	modeFile       = "100644"
	modeExecutable = "100755"
	modeLink       = "120000"
	modeSubmodule  = "160000"
)

// candidate is a path that may differ from HEAD. Git lists a file that was merely touched too.
type candidate struct {
	// path is relative to the repository's top level.
	path           string
	oldMode, oldID string
	// newMode is empty for an untracked path, whose mode Git does not tell.
	newMode string
	// newID is set only where the index knows it.
	newID string
	inLFS bool
	// nested marks an untracked repository.
	nested bool
	// bulk marks a new file that is one of very many.
	bulk bool
}

// listing is what may have changed in a repository. Untracked paths stay
// plain strings, since there may be far more of them than a review shows.
type listing struct {
	tracked               []candidate
	untracked, submodules []string
}

// all gives the tracked candidates, and then the untracked ones.
func (l listing) all() iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		for _, c := range l.tracked {
			if !yield(c) {
				return
			}
		}
		for _, path := range l.untracked {
			c := candidate{path: path, oldMode: modeAbsent}
			// Git lists a repository within this one as a folder.
			if folder, nested := strings.CutSuffix(path, "/"); nested {
				c.path, c.newMode, c.nested = folder, modeSubmodule, true
			}
			if !yield(c) {
				return
			}
		}
	}
}

// list asks Git, all at once, what may have changed under only, and for the submodules there.
func (r *repository) list(ctx context.Context, only string) (listing, error) {
	var found listing
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		found.tracked, err = r.changedFiles(ctx, only)
		return err
	})
	group.Go(func() error {
		args := []string{"ls-files", "-z", "--others", "--exclude-standard", "--", only}
		return r.eachRecord(ctx, args, func(path string) { found.untracked = append(found.untracked, path) })
	})
	if exists(filepath.Join(r.workTree, ".gitmodules")) {
		group.Go(func() (err error) {
			found.submodules, err = r.submodules(ctx, only)
			return err
		})
	}
	err := group.Wait()
	return found, err
}

// changedFiles gives the tracked files under only that may differ from HEAD.
func (r *repository) changedFiles(ctx context.Context, only string, options ...string) ([]candidate, error) {
	var found []candidate
	var fields []string
	// To learn whether a submodule is dirty, Git would run there with that one's configuration.
	args := append([]string{"diff-index", "-z", "--raw", "--no-abbrev", "--ignore-submodules=dirty"}, options...)
	// Each file has two records: ":oldMode newMode oldID newID status", and its path.
	err := r.onHead(ctx, args, only, func(record string) {
		if len(fields) != 5 {
			fields = strings.Fields(strings.TrimPrefix(record, ":"))
			return
		}
		c := candidate{path: record, oldMode: fields[0], newMode: fields[1], oldID: fields[2]}
		if c.oldMode == modeAbsent && c.newMode == modeFile {
			// There may be very many staged new files, so this one keeps no part of the first record in memory.
			c = candidate{path: record, oldMode: modeAbsent, newMode: modeFile}
		} else if strings.Trim(fields[3], "0") != "" {
			c.newID = fields[3]
		}
		found, fields = append(found, c), nil
	})
	if err == nil && fields != nil {
		err = errors.New("git diff-index printed an unknown record")
	}
	return found, err
}

// foldersInHead gives the folders that HEAD has at and under only.
func (r *repository) foldersInHead(ctx context.Context, only string) (map[string]bool, error) {
	folders := map[string]bool{}
	args := []string{"ls-tree", "-z", "-r", "-d", "--name-only"}
	return folders, r.onHead(ctx, args, only, func(name string) { folders[name] = true })
}

// onHead runs a command that takes a tree and a path. The tree is HEAD, or an empty one before the first commit.
func (r *repository) onHead(ctx context.Context, args []string, only string, each func(record string)) error {
	err := r.eachRecord(ctx, append(args, "HEAD", "--", only), each)
	if err == nil {
		return nil
	}
	if _, headErr := r.git(ctx, "rev-parse", "--quiet", "--verify", "HEAD"); !answeredNo(headErr) {
		return err
	}
	emptyTree, _ := r.objectID("tree", 0, strings.NewReader(""))
	return r.eachRecord(ctx, append(args, emptyTree, "--", only), each)
}

func (r *repository) submodules(ctx context.Context, only string) ([]string, error) {
	var paths []string
	err := r.eachRecord(ctx, []string{"ls-files", "-z", "--stage", "--", only}, func(entry string) {
		if about, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(about, modeSubmodule) {
			paths = append(paths, path)
		}
	})
	return slices.Compact(paths), err // a conflict lists a path once for each side
}

// markLFS notes the files for which Git keeps an LFS pointer instead of the content.
func (r *repository) markLFS(ctx context.Context, found []candidate) error {
	if len(found) == 0 || !exists(filepath.Join(r.Common, "lfs")) && r.settings["lfs.storage"] == "" {
		return nil
	}
	var paths strings.Builder
	for _, c := range found {
		paths.WriteString(c.path + "\x00")
	}
	answer, err := r.output(ctx, call{args: []string{"check-attr", "-z", "--stdin", "filter"}, stdin: paths.String()})
	// Each answer is a path, the attribute and its value.
	fields := strings.Split(answer, "\x00")
	for i := range min(len(found), len(fields)/3) {
		found[i].inLFS = fields[3*i+2] == "lfs"
	}
	return err
}

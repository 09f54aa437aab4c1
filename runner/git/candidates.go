package git

import (
	"context"
	"errors"
	"path/filepath"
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
}

// candidates asks Git, all at once, what may have changed under only, and for the submodules.
func (r *repository) candidates(ctx context.Context, only string) (found []candidate, submodules []string, err error) {
	var tracked, untracked string
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		tracked, err = r.rawDiff(groupCtx, only)
		return err
	})
	group.Go(func() (err error) {
		untracked, err = r.git(groupCtx, "ls-files", "-z", "--others", "--exclude-standard", "--", only)
		return err
	})
	if exists(filepath.Join(r.workTree, ".gitmodules")) {
		group.Go(func() (err error) {
			submodules, err = r.submodules(groupCtx)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	for rest := records(tracked); len(rest) >= 2; rest = rest[2:] {
		fields := strings.Fields(strings.TrimPrefix(rest[0], ":"))
		if len(fields) != 5 {
			return nil, nil, errors.New("git diff-index printed an unknown record")
		}
		c := candidate{path: rest[1], oldMode: fields[0], newMode: fields[1], oldID: fields[2]}
		if strings.Trim(fields[3], "0") != "" {
			c.newID = fields[3]
		}
		found = append(found, c)
	}
	for _, path := range records(untracked) {
		c := candidate{path: path, oldMode: modeAbsent}
		// Git lists a repository within this one as a folder.
		if folder, nested := strings.CutSuffix(path, "/"); nested {
			c.path, c.newMode = folder, modeSubmodule
		}
		found = append(found, c)
	}
	return found, submodules, r.markLFS(ctx, found)
}

// rawDiff compares the checkout with HEAD, or with nothing before the first commit.
func (r *repository) rawDiff(ctx context.Context, only string, options ...string) (string, error) {
	against := func(tree string) (string, error) {
		// To learn whether a submodule is dirty, Git would run there with that one's configuration.
		args := append([]string{"diff-index", "-z", "--raw", "--no-abbrev", "--ignore-submodules=dirty"}, options...)
		return r.git(ctx, append(args, tree, "--", only)...)
	}
	raw, err := against("HEAD")
	if err == nil {
		return raw, nil
	}
	if _, headErr := r.git(ctx, "rev-parse", "--quiet", "--verify", "HEAD"); !answeredNo(headErr) {
		return "", err
	}
	emptyTree, _ := r.objectID("tree", 0, strings.NewReader(""))
	return against(emptyTree)
}

func (r *repository) submodules(ctx context.Context) ([]string, error) {
	listing, err := r.git(ctx, "ls-files", "-z", "--stage")
	var paths []string
	for _, entry := range records(listing) {
		about, path, _ := strings.Cut(entry, "\t")
		// A conflict lists a path once for each side.
		if strings.HasPrefix(about, modeSubmodule) && (paths == nil || paths[len(paths)-1] != path) {
			paths = append(paths, path)
		}
	}
	return paths, err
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

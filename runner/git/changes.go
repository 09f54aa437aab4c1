package git

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"devspace/runner/git/internal/fsutil"
)

// The file modes that Git prints. ModeAbsent means that there is no file on that side.
const (
	ModeAbsent     = "000000"
	ModeFile       = "100644"
	ModeExecutable = "100755"
	ModeLink       = "120000"
	ModeSubmodule  = "160000"
)

// Change is a path that may differ from HEAD. Git also lists a file of which only the times have changed.
type Change struct {
	// Path is relative to the repository's top level.
	Path           string
	OldMode, OldID string
	// NewMode is empty for an untracked file, and NewID is empty unless the index knows it.
	NewMode, NewID string
	// InLFS is set by MarkLFS.
	InLFS bool
	// NestedRepository marks an untracked folder that is a repository of its own.
	NestedRepository bool
}

// Status is what may have changed in a repository.
type Status struct {
	Tracked []Change
	// Untracked holds only paths, to save memory: there may be far more of them than a review shows.
	Untracked, Submodules []string
}

// All yields the tracked changes, and then one for each untracked path.
func (s Status) All(yield func(Change) bool) {
	for _, c := range s.Tracked {
		if !yield(c) {
			return
		}
	}
	for _, path := range s.Untracked {
		c := Change{Path: path, OldMode: ModeAbsent}
		if folder, isRepository := strings.CutSuffix(path, "/"); isRepository {
			c.Path, c.NewMode, c.NestedRepository = folder, ModeSubmodule, true
		}
		if !yield(c) {
			return
		}
	}
}

// Status lists the changes and the submodules at or under some paths. Its Git commands run in parallel.
func (r *Repository) Status(ctx context.Context, under ...string) (Status, error) {
	var status Status
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		status.Tracked, err = r.TrackedChanges(ctx, under)
		return err
	})
	group.Go(func() error {
		args := append([]string{"ls-files", "-z", "--others", "--exclude-standard", "--"}, under...)
		return r.EachRecord(ctx, args, func(path string) { status.Untracked = append(status.Untracked, path) })
	})
	if fsutil.Exists(r.WorkTree + "/.gitmodules") {
		group.Go(func() (err error) {
			status.Submodules, err = r.Submodules(ctx, under...)
			return err
		})
	}
	err := group.Wait()
	return status, err
}

// TrackedChanges lists the tracked files at or under some paths that may differ from HEAD.
// options go to git diff-index.
func (r *Repository) TrackedChanges(ctx context.Context, under []string, options ...string) ([]Change, error) {
	var changes []Change
	var fields []string
	// Without --ignore-submodules, Git would run in each submodule with that one's untrusted configuration.
	args := append([]string{"diff-index", "-z", "--raw", "--no-abbrev", "--ignore-submodules=dirty"}, options...)
	// Each file has two records: ":oldMode newMode oldID newID status", and its path.
	err := r.eachRecordOnHead(ctx, args, under, func(record string) {
		if len(fields) != 5 {
			fields = strings.Fields(strings.TrimPrefix(record, ":"))
			return
		}
		c := Change{Path: record, OldMode: fields[0], NewMode: fields[1], OldID: fields[2]}
		if c.OldMode == ModeAbsent && c.NewMode == ModeFile {
			// Substrings would keep the first record in memory, and there may be very many staged new files.
			c = Change{Path: record, OldMode: ModeAbsent, NewMode: ModeFile}
		} else if strings.Trim(fields[3], "0") != "" {
			c.NewID = fields[3]
		}
		changes, fields = append(changes, c), nil
	})
	if err == nil && fields != nil {
		err = errors.New("git diff-index printed an unknown record")
	}
	return changes, err
}

// FoldersInHead returns the set of folders that HEAD has at or under some paths.
func (r *Repository) FoldersInHead(ctx context.Context, under []string) (map[string]bool, error) {
	folders := map[string]bool{}
	args := []string{"ls-tree", "-z", "-r", "-d", "--name-only"}
	return folders, r.eachRecordOnHead(ctx, args, under, func(name string) { folders[name] = true })
}

// eachRecordOnHead appends a tree and paths to args.
// The tree is the base if one is set, else HEAD, or an empty one before the first commit.
func (r *Repository) eachRecordOnHead(ctx context.Context, args, under []string, each func(string)) error {
	err := r.EachRecord(ctx, slices.Concat(args, []string{cmp.Or(r.base, "HEAD"), "--"}, under), each)
	if err == nil {
		return nil
	}
	if _, headErr := r.Output(ctx, "rev-parse", "--quiet", "--verify", "HEAD"); !ExitedWithOne(headErr) {
		return err
	}
	emptyTree := r.ObjectID("tree", 0, strings.NewReader(""))
	return r.EachRecord(ctx, slices.Concat(args, []string{emptyTree, "--"}, under), each)
}

// Submodules lists the submodules that the index has at or under some paths.
func (r *Repository) Submodules(ctx context.Context, under ...string) ([]string, error) {
	var paths []string
	err := r.EachRecord(ctx, append([]string{"ls-files", "-z", "--stage", "--"}, under...), func(entry string) {
		if _, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(entry, ModeSubmodule) {
			paths = append(paths, path)
		}
	})
	return slices.Compact(paths), err // a conflict lists a path once for each side
}

// MarkLFS sets InLFS on the files for which Git stores an LFS pointer instead of the content.
func (r *Repository) MarkLFS(ctx context.Context, changes []Change) error {
	if len(changes) == 0 || !fsutil.Exists(r.Common+"/lfs") && r.Settings["lfs.storage"] == "" {
		return nil
	}
	var paths, out strings.Builder
	for _, c := range changes {
		paths.WriteString(c.Path + "\x00")
	}
	args := []string{"check-attr", "-z", "--stdin", "filter"}
	err := r.Run(ctx, Command{Args: args, Stdin: paths.String(), Stdout: &out})
	fields := strings.Split(out.String(), "\x00") // for each file: its path, the attribute and the value
	for i := range min(len(changes), len(fields)/3) {
		changes[i].InLFS = fields[3*i+2] == "lfs"
	}
	return err
}

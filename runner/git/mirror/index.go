package mirror

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"devspace/runner/git"
)

const gitlinkMode = "160000"

// An index is a copy of one side's index file, in the sync's scratch folder.
type index struct {
	// path names no file if that side has no index.
	path string
	// stamp is that of the original.
	stamp   string
	entries []entry
}

// An entry is a line of `git ls-files --stage -v`.
type entry struct {
	// tag is S for a file that a sparse checkout leaves out, and lower case for one assumed unchanged.
	tag, mode, id, stage, path string
}

func (x index) digest() string {
	if len(x.entries) == 0 {
		return ""
	}
	parts := make([]string, 0, 5*len(x.entries))
	for _, e := range x.entries {
		parts = append(parts, e.tag, e.mode, e.id, e.stage, e.path)
	}
	return digest(parts...)
}

// copyIndex keeps the file's time, by which Git knows which entries are too new to trust.
func copyIndex(from folder, path string) (index, error) {
	x := index{path: path, stamp: fileStamp(from.Lstat("index"))}
	content, modified, err := from.read("index")
	if err != nil || modified.IsZero() {
		return x, err
	}
	return x, errors.Join(os.WriteFile(path, content, 0o600), os.Chtimes(path, modified, modified))
}

// list fills in the entries. Those from `git add --intent-to-add` are left out, or they would arrive as empty files.
func (p *pass) list(ctx context.Context, x *index) error {
	var listing strings.Builder
	command := git.Command{Args: []string{"ls-files", "--stage", "-v", "-z"}, Index: x.path, Stdout: &listing}
	if err := p.repo.Run(ctx, command); err != nil {
		return err
	}
	x.entries = nil
	for record := range strings.SplitSeq(listing.String(), "\x00") {
		head, path, _ := strings.Cut(record, "\t")
		if fields := strings.Split(head, " "); len(fields) == 4 {
			x.entries = append(x.entries, entry{fields[0], fields[1], fields[2], fields[3], path})
		}
	}
	emptyFile := p.repo.ObjectID("blob", 0, strings.NewReader(""))
	if !slices.ContainsFunc(x.entries, func(e entry) bool { return e.id == emptyFile }) {
		return nil
	}
	listing.Reset()
	command.Args = []string{"diff-index", "--cached", "--ita-invisible-in-index", "--name-only", "-z",
		p.repo.ObjectID("tree", 0, strings.NewReader(""))}
	if err := p.repo.Run(ctx, command); err != nil {
		return err
	}
	added := map[string]bool{}
	for path := range strings.SplitSeq(listing.String(), "\x00") {
		added[path] = true
	}
	x.entries = slices.DeleteFunc(x.entries, func(e entry) bool { return e.id == emptyFile && !added[e.path] })
	return nil
}

// changedEntries returns the paths at which two indexes differ, and the entries that to has for them.
func changedEntries(from, to index) (paths []string, entries []entry) {
	counts := map[entry]int{}
	for i, x := range []index{from, to} {
		for _, e := range x.entries {
			e.tag = ""
			counts[e] += 2*i - 1
		}
	}
	changed := map[string]bool{}
	for e, count := range counts {
		if count != 0 && !changed[e.path] {
			changed[e.path], paths = true, append(paths, e.path)
		}
	}
	for _, e := range to.entries {
		if changed[e.path] {
			entries = append(entries, e)
		}
	}
	return paths, entries
}

// stage puts the container's entries into the copy of the user's index. The container's own file is
// never used for this, because false times in it would hide changed files from the user's `git status`.
func (p *pass) stage(ctx context.Context) error {
	paths, entries := changedEntries(p.realIndex, p.privateIndex)
	var changes, skipped strings.Builder
	for _, path := range paths {
		fmt.Fprintf(&changes, "0 %s\t%s\x00", p.zeroID(), path)
	}
	for _, e := range entries {
		fmt.Fprintf(&changes, "%s %s %s\t%s\x00", e.mode, e.id, e.stage, e.path)
		if e.tag == "S" && p.repo.Enabled("core.sparsecheckout") {
			skipped.WriteString(e.path + "\x00")
		}
	}
	update := func(input string, args ...string) error {
		args = append([]string{"update-index"}, args...)
		return p.repo.Run(ctx, git.Command{Args: args, Stdin: input, Index: p.realIndex.path})
	}
	err := update(changes.String(), "-z", "--index-info")
	if err == nil && skipped.Len() > 0 {
		err = update(skipped.String(), "--skip-worktree", "-z", "--stdin")
	}
	if err == nil {
		err = update("", "-q", "--unmerged", "--ignore-submodules", "--refresh")
	}
	if err != nil {
		return fmt.Errorf("stage the container's changes: %w", err)
	}
	return p.list(ctx, &p.realIndex)
}

// installIndex replaces a folder's index with the copy of the user's. The caller holds its lock.
func (p *pass) installIndex(to folder) error {
	content, err := os.ReadFile(p.realIndex.path)
	if errors.Is(err, os.ErrNotExist) {
		return to.RemoveAll("index")
	}
	var modified time.Time
	if info, err := os.Stat(p.realIndex.path); err == nil {
		modified = info.ModTime()
	}
	if err != nil {
		return err
	}
	return to.write("index", bytes.NewReader(content), modified)
}

// joinSplitIndex makes the copy of the user's index stand alone, if it needs a shared file in the real folder.
func (p *pass) joinSplitIndex(ctx context.Context) error {
	if shared, _ := filepath.Glob(filepath.Join(p.repo.Git, "sharedindex.*")); len(shared) == 0 {
		return nil
	}
	return p.repo.Run(ctx, git.Command{Args: []string{"update-index", "--no-split-index"}, Index: p.realIndex.path})
}

func (p *pass) zeroID() string { return strings.Repeat("0", 2*p.repo.NewHash().Size()) }

package git

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/api/disk"
	"devspace/runner/api/paths"
	"devspace/runner/files"
)

const (
	// maxFileBytes is the largest file whose lines a review shows.
	maxFileBytes = 16 << 20
	maxNesting   = 8
	lfsVersion   = "version https://git-lfs.github.com/spec/v1\n"
)

// comparison finds how one repository differs from its HEAD.
type comparison struct {
	*repository
	root *files.Root
	// folder is the repository's place in the root: "." unless it is nested there.
	folder string
	// prefix is the root's place in the repository, with a final slash: "" unless the root is a subfolder of it.
	prefix string
	diff   *diff
}

// compare adds to the diff what changed under only, a path in the root, here and in submodules.
func (c comparison) compare(ctx context.Context, only string, depth int) error {
	c.diff.remember(&c.diff.reviewed, c.folder)
	inside := c.inRepository(only)
	found, err := c.list(ctx, inside)
	if err != nil {
		return err
	}
	found.tracked = slices.DeleteFunc(found.tracked, func(f candidate) bool { return c.offLimits(f.path) })
	found.untracked = slices.DeleteFunc(found.untracked, c.offLimits)
	chosen, err := c.choose(ctx, found, inside)
	if err != nil {
		return err
	}
	if err := c.describe(ctx, chosen); err != nil || depth == maxNesting {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for _, name := range slices.DeleteFunc(found.submodules, c.offLimits) {
		group.Go(func() error {
			sub, err := c.submodule(ctx, c.inRoot(name))
			if sub.repository == nil {
				return err
			}
			return sub.compare(ctx, only, depth+1)
		})
	}
	return group.Wait()
}

// offLimits reports whether a path in the repository is outside the root, or hidden in it.
func (c comparison) offLimits(name string) bool {
	if !strings.HasPrefix(name, c.prefix) {
		return true
	}
	name = c.inRoot(name)
	return slices.ContainsFunc(c.root.Hidden(), func(hidden string) bool {
		return paths.Within(name, hidden) || c.enabled("core.ignorecase") && paths.Within(strings.ToLower(name), strings.ToLower(hidden))
	})
}

// describe writes a section for each candidate that really differs. Those that need
// no comparing of lines are written here; the rest are copied to a stage for Git.
func (c comparison) describe(ctx context.Context, found []candidate) error {
	if err := c.markLFS(ctx, found); err != nil {
		return err
	}
	sources, bulkBytes := newRenameSources(found), 0
	stage := stage{comparison: c}
	defer stage.close()
	for _, f := range found {
		if err := ctx.Err(); err != nil {
			return err
		}
		name := c.inRoot(f.path)
		if f.bulk {
			c.diff.putLast(name)
		}
		var err error
		switch {
		case f.oldMode == modeSubmodule || f.newMode == modeSubmodule:
			err = c.describeSubmodule(ctx, f)
		case f.newMode == modeAbsent:
			stage.expect(f)
		case f.bulk && bulkBytes > maxBulkBytes:
			f.newMode = cmp.Or(f.newMode, modeFile)
			c.diff.addNote(name, f, "there are too many new files to read them all; review its path alone")
		default:
			content, omitted := c.read(&f)
			if f.bulk {
				bulkBytes += len(content)
			}
			err = stage.describeFile(f, content, omitted, sources)
		}
		if err != nil {
			return err
		}
	}
	return stage.compareLines(ctx)
}

// describeFile writes the section of a candidate that was read, or copies it for Git to compare.
func (s *stage) describeFile(f candidate, content []byte, omitted string, sources renameSources) error {
	name, isNew := s.inRoot(f.path), f.oldMode == modeAbsent
	if f.newMode == modeAbsent || f.newID == f.oldID && f.newMode == f.oldMode {
		return nil // it vanished meanwhile, or was only touched
	}
	if omitted != "" {
		s.diff.addNote(name, f, omitted)
		return nil
	}
	if !isNew || s.mayBeRename(f, content, sources) {
		if err := s.copy(f, content); err == nil || disk.IsFull(err) {
			return err
		}
	}
	if isNew {
		s.diff.addNew(name, f, content)
	} else {
		s.diff.addNote(name, f, "there was no room to compare it; review its path alone")
	}
	return nil
}

// read gives what Git would store for a candidate, or why that is not shown, and fills in its mode and id.
func (c comparison) read(f *candidate) (content []byte, omitted string) {
	name := c.inRoot(f.path)
	if target, isLink := c.readLink(name); isLink {
		f.newMode = modeLink
		f.newID, _ = c.objectID("blob", int64(len(target)), bytes.NewReader(target))
		return target, ""
	}
	const unreadable = "the file cannot be read"
	file, info, err := c.root.OpenFile(name)
	if err != nil {
		f.newMode, f.newID = cmp.Or(f.newMode, modeFile), ""
		if code := api.CodeOf(err); code == api.NotFound || code == api.PathDenied {
			f.newMode = modeAbsent
		}
		return nil, unreadable
	}
	defer func() { _ = file.Close() }()
	if f.newMode == "" {
		f.newMode = modeFile
		if info.Mode()&0o100 != 0 && c.enabled("core.filemode") {
			f.newMode = modeExecutable
		}
	}
	switch {
	case f.inLFS:
		content, err = lfsPointer(file)
	case info.Size() > maxFileBytes:
		if f.oldMode != modeAbsent {
			f.newID, _ = c.objectID("blob", info.Size(), file) // a short read gives another id
		}
		return nil, "the file is larger than 16 MiB"
	default:
		buffer := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
		_, err = buffer.ReadFrom(io.LimitReader(file, maxFileBytes))
		content = buffer.Bytes()
	}
	if err != nil {
		return nil, unreadable
	}
	if f.oldMode != modeAbsent {
		f.newID, _ = c.objectID("blob", int64(len(content)), bytes.NewReader(content))
	}
	return content, ""
}

func (c comparison) readLink(name string) ([]byte, bool) {
	folder, err := c.root.OpenDir(path.Dir(name))
	if err != nil {
		return nil, false
	}
	defer func() { _ = folder.Close() }()
	var target [4096]byte
	n, err := unix.Readlinkat(int(folder.Fd()), path.Base(name), target[:])
	return bytes.Clone(target[:max(n, 0)]), err == nil
}

// lfsPointer does the work of LFS's clean filter, which is never run.
func lfsPointer(file *os.File) ([]byte, error) {
	start, err := io.ReadAll(io.LimitReader(file, 1024))
	if err != nil || len(start) == 0 || len(start) < 1024 && bytes.HasPrefix(start, []byte(lfsVersion)) {
		return start, err
	}
	sum := sha256.New()
	size, err := io.Copy(sum, io.MultiReader(bytes.NewReader(start), file))
	return fmt.Appendf(nil, "%soid sha256:%x\nsize %d\n", lfsVersion, sum.Sum(nil), size), err
}

// describeSubmodule shows the commit that a submodule was at, and is at.
func (c comparison) describeSubmodule(ctx context.Context, f candidate) error {
	name := c.inRoot(f.path)
	if f.nested {
		c.diff.remember(&c.diff.nested, name)
	} else if f.newMode == modeSubmodule && f.newID == "" {
		sub, err := c.submodule(ctx, name)
		if sub.repository != nil && err == nil {
			f.newID, err = sub.commit(ctx, "HEAD")
		}
		if err != nil {
			return err
		}
	}
	switch {
	case f.newMode == modeSubmodule && f.newID == "":
		c.diff.addNote(name, f, "it is a repository of its own; review it by its path")
	case f.oldMode == modeAbsent:
		c.diff.addLines(name, f, "@@ -0,0 +1 @@\n+Subproject commit "+f.newID+"\n")
	case f.newMode == modeAbsent:
		c.diff.addLines(name, f, "@@ -1 +0,0 @@\n-Subproject commit "+f.oldID+"\n")
	case f.oldMode != f.newMode:
		c.diff.addNote(name, f, "a submodule and a file changed places")
	case f.oldID != f.newID:
		c.diff.addLines(name, f, "@@ -1 +1 @@\n-Subproject commit "+f.oldID+"\n+Subproject commit "+f.newID+"\n")
	}
	return nil
}

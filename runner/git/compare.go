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
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"devspace/runner/api"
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
	// folder is the repository's place in the root: "." unless it is a submodule.
	folder string
	diff   *diff
}

// compare adds to the diff what changed under only, a path in the root, here and in submodules.
func (c comparison) compare(ctx context.Context, only string, depth int) error {
	inside := "."
	if c.folder == "." {
		inside = only
	} else if rest, ok := strings.CutPrefix(only, c.folder+"/"); ok {
		inside = rest
	}
	found, submodules, err := c.candidates(ctx, inside)
	if err != nil {
		return err
	}
	found = slices.DeleteFunc(found, func(f candidate) bool { return c.hidden(c.inRoot(f.path)) })
	if err := c.describe(ctx, found); err != nil || depth == maxNesting {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for _, name := range submodules {
		if folder := c.inRoot(name); only == "." || within(folder, only) || within(only, folder) {
			group.Go(func() error {
				sub, err := c.submodule(ctx, folder)
				if sub.repository == nil {
					return err
				}
				return sub.compare(ctx, only, depth+1)
			})
		}
	}
	return group.Wait()
}

func (c comparison) inRoot(name string) string { return path.Join(c.folder, name) }

func (c comparison) hidden(name string) bool {
	return slices.ContainsFunc(c.root.Hidden(), func(hidden string) bool {
		return within(name, hidden) || c.enabled("core.ignorecase") && within(strings.ToLower(name), strings.ToLower(hidden))
	})
}

// submodule opens the repository in a folder of the root. If none of its own is there, the result has none.
func (c comparison) submodule(ctx context.Context, folder string) (comparison, error) {
	if resolved, _ := c.root.Resolve(folder); resolved != folder {
		return comparison{}, nil
	}
	dir := filepath.Join(c.root.Dir(), folder)
	folders, err := locate(ctx, dir)
	if err == errNoRepository || err == errForeign { //nolint:errorlint // locate does not wrap them.
		return comparison{}, nil
	} else if err != nil {
		return comparison{}, err
	}
	c.folder = folder
	c.repository, err = open(ctx, folders, dir, c.diff.scratch)
	return c, err
}

// describe writes a section for each candidate that really differs. Those that need
// no comparing of lines are written here; the rest are copied to a stage for Git.
func (c comparison) describe(ctx context.Context, found []candidate) error {
	mayRename := slices.ContainsFunc(found, func(f candidate) bool { return f.newMode == modeAbsent })
	stage := stage{comparison: c}
	defer stage.close()
	for _, f := range found {
		if err := ctx.Err(); err != nil {
			return err
		}
		if f.oldMode == modeSubmodule || f.newMode == modeSubmodule {
			if err := c.describeSubmodule(ctx, f); err != nil {
				return err
			}
			continue
		}
		if f.newMode == modeAbsent {
			stage.expect(f)
			continue
		}
		content, omitted := c.read(&f)
		switch {
		case f.newMode == modeAbsent, f.newID == f.oldID && f.newMode == f.oldMode:
			// It vanished meanwhile, or was only touched.
		case omitted != "":
			c.diff.addNote(c.inRoot(f.path), f, omitted)
		case (mayRename || f.oldMode != modeAbsent) && stage.copy(f, content):
		case f.oldMode == modeAbsent:
			c.diff.addNew(c.inRoot(f.path), f, content)
		default:
			c.diff.addNote(c.inRoot(f.path), f, "there was no room to compare it; review its path alone")
		}
	}
	return stage.compareLines(ctx)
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
	if f.newMode == modeSubmodule && f.newID == "" {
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
		c.diff.addNote(name, f, "it is a repository of its own")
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

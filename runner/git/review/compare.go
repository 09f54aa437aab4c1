package review

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/api/disk"
	"devspace/runner/api/paths"
	"devspace/runner/files"
	"devspace/runner/git"
	"devspace/runner/git/internal/fsutil"
)

const (
	maxSubmoduleDepth = 8
	lfsVersion        = "version https://git-lfs.github.com/spec/v1\n"
)

// comparison finds how one repository differs from its HEAD, and adds that to diff.
type comparison struct {
	repo *git.Repository
	root *files.Root
	// folder is the repository's path in the root. It is "." unless the repository is nested there.
	folder string
	// prefix is the root's path in the repository, with a final slash. It is "" unless the root is a subfolder.
	prefix string
	diff   *diff
}

// compare adds what changed at or under some paths in the repository, in this repository and in its submodules.
func (c comparison) compare(ctx context.Context, under []string, depth int) error {
	c.diff.withLock(func() { c.diff.reviewedRepos = append(c.diff.reviewedRepos, c.folder) })
	status, err := c.repo.Status(ctx, under...)
	if err != nil {
		return err
	}
	status.Tracked = slices.DeleteFunc(status.Tracked, func(f git.Change) bool { return c.mustNotShow(f.Path) })
	status.Untracked = slices.DeleteFunc(status.Untracked, c.mustNotShow)
	submodules := slices.DeleteFunc(status.Submodules, c.mustNotShow) // taken now, so that status can be freed early
	shown, bulk, err := c.limitNewFiles(ctx, status, under)
	if err != nil {
		return err
	}
	if err := c.addSections(ctx, shown, bulk); err != nil || depth == maxSubmoduleDepth {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for _, name := range submodules {
		group.Go(func() (err error) {
			sub := comparison{root: c.root, folder: c.rootPath(name), diff: c.diff}
			if sub.repo, err = git.OpenSubmodule(ctx, c.root, sub.folder, c.diff.scratch); err != nil || sub.repo == nil {
				return err
			}
			return sub.compare(ctx, []string{"."}, depth+1)
		})
	}
	return group.Wait()
}

// mustNotShow reports whether a path in the repository is outside the root, or hidden in it.
func (c comparison) mustNotShow(name string) bool {
	if !strings.HasPrefix(name, c.prefix) {
		return true
	}
	name = c.rootPath(name)
	return slices.ContainsFunc(c.root.Hidden(), func(hidden string) bool {
		return paths.Within(name, hidden) ||
			c.repo.Enabled("core.ignorecase") && paths.Within(strings.ToLower(name), strings.ToLower(hidden))
	})
}

// addSections adds a section for each change that is a real difference. bulk holds the paths that come last.
// Sections that need no line comparison are written here; the other files are copied to a stage for Git.
func (c comparison) addSections(ctx context.Context, changes []git.Change, bulk map[string]bool) error {
	if err := c.repo.MarkLFS(ctx, changes); err != nil {
		return err
	}
	stage := stage{comparison: c, deleted: countDeleted(changes)}
	defer stage.close()
	bulkBytes := 0
	for _, f := range changes {
		err := ctx.Err()
		if err != nil {
			return err
		}
		switch {
		case isSubmodule(f):
			err = c.addSubmodule(ctx, f)
		case f.NewMode == git.ModeAbsent:
			stage.addToIndex(f)
		case bulk[f.Path] && bulkBytes > maxBulkBytes:
			f.NewMode = cmp.Or(f.NewMode, git.ModeFile)
			c.diff.addNote(c.rootPath(f.Path), f, "there are too many new files to read them all; review its path alone")
		default:
			content, whyNotShown := c.read(&f)
			if bulk[f.Path] {
				bulkBytes += len(content)
			}
			err = stage.addFile(f, content, whyNotShown, bulk[f.Path])
		}
		if err != nil {
			return err
		}
	}
	return stage.compareLines(ctx)
}

// addFile writes the section of a file that was read, or copies the file for Git to compare.
func (s *stage) addFile(f git.Change, content []byte, whyNotShown string, inBulk bool) error {
	name, isNew := s.rootPath(f.Path), f.OldMode == git.ModeAbsent
	if f.NewMode == git.ModeAbsent || f.NewID == f.OldID && f.NewMode == f.OldMode {
		return nil // it was deleted since Git listed it, or only its times have changed
	}
	if whyNotShown != "" {
		s.diff.addNote(name, f, whyNotShown)
		return nil
	}
	if !isNew || s.mayBeRename(f, content, inBulk) {
		if err := s.copy(f, content); err == nil || disk.IsFull(err) {
			return err
		}
	}
	if isNew {
		s.diff.addNewFile(name, f, content)
	} else {
		s.diff.addNote(name, f, "there was no room to compare it; review its path alone")
	}
	return nil
}

// read returns what Git would store for a file, or else why it is not shown. It fills in NewMode and NewID.
func (c comparison) read(f *git.Change) (content []byte, whyNotShown string) {
	name := c.rootPath(f.Path)
	if target, isLink := c.readLink(name); isLink {
		f.NewMode, f.NewID = git.ModeLink, c.blobID(target)
		return target, ""
	}
	const unreadable = "the file cannot be read"
	file, info, err := c.root.OpenFile(name)
	if err != nil {
		f.NewMode, f.NewID = cmp.Or(f.NewMode, git.ModeFile), ""
		if code := api.CodeOf(err); code == api.NotFound || code == api.PathDenied {
			f.NewMode = git.ModeAbsent
		}
		return nil, unreadable
	}
	defer file.Close()
	if f.NewMode == "" && info.Mode()&0o100 != 0 && c.repo.Enabled("core.filemode") {
		f.NewMode = git.ModeExecutable
	}
	f.NewMode = cmp.Or(f.NewMode, git.ModeFile)
	switch {
	case f.InLFS:
		content, err = lfsPointer(file)
	case info.Size() > fsutil.MaxFileBytes:
		if f.OldMode != git.ModeAbsent {
			f.NewID = c.repo.ObjectID("blob", info.Size(), file)
		}
		return nil, "the file is larger than 16 MiB"
	default:
		buffer := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
		_, err = buffer.ReadFrom(io.LimitReader(file, fsutil.MaxFileBytes))
		content = buffer.Bytes()
	}
	if err != nil {
		return nil, unreadable
	}
	if f.OldMode != git.ModeAbsent {
		f.NewID = c.blobID(content)
	}
	return content, ""
}

func (c comparison) blobID(content []byte) string {
	return c.repo.ObjectID("blob", int64(len(content)), bytes.NewReader(content))
}

func (c comparison) readLink(name string) (target []byte, isLink bool) {
	folder, err := c.root.OpenDir(path.Dir(name))
	if err != nil {
		return nil, false
	}
	defer folder.Close()
	var buffer [4096]byte
	n, err := unix.Readlinkat(int(folder.Fd()), path.Base(name), buffer[:])
	return bytes.Clone(buffer[:max(n, 0)]), err == nil
}

// lfsPointer computes the pointer that LFS would store for a file, since Git is never allowed to run the LFS filter.
func lfsPointer(file io.Reader) ([]byte, error) {
	start, err := io.ReadAll(io.LimitReader(file, 1024))
	if err != nil || len(start) == 0 || len(start) < 1024 && bytes.HasPrefix(start, []byte(lfsVersion)) {
		return start, err
	}
	sum := sha256.New()
	size, err := io.Copy(sum, io.MultiReader(bytes.NewReader(start), file))
	return fmt.Appendf(nil, "%soid sha256:%x\nsize %d\n", lfsVersion, sum.Sum(nil), size), err
}

func isSubmodule(f git.Change) bool {
	return f.OldMode == git.ModeSubmodule || f.NewMode == git.ModeSubmodule
}

// addSubmodule adds a section with a submodule's old and new commit.
func (c comparison) addSubmodule(ctx context.Context, f git.Change) error {
	name := c.rootPath(f.Path)
	if f.NestedRepository {
		c.diff.withLock(func() { c.diff.untrackedRepos = append(c.diff.untrackedRepos, name) })
	} else if f.NewMode == git.ModeSubmodule && f.NewID == "" {
		sub, err := git.OpenSubmodule(ctx, c.root, name, c.diff.scratch)
		if sub != nil && err == nil {
			f.NewID, err = sub.CommitID(ctx, "HEAD")
		}
		if err != nil {
			return err
		}
	}
	switch {
	case f.NewMode == git.ModeSubmodule && f.NewID == "":
		c.diff.addNote(name, f, "it is a repository of its own; review it by its path")
	case f.OldMode == git.ModeAbsent:
		c.diff.addHunks(name, f, "@@ -0,0 +1 @@\n+Subproject commit "+f.NewID+"\n")
	case f.NewMode == git.ModeAbsent:
		c.diff.addHunks(name, f, "@@ -1 +0,0 @@\n-Subproject commit "+f.OldID+"\n")
	case f.OldMode != f.NewMode:
		c.diff.addNote(name, f, "a submodule and a file changed places")
	case f.OldID != f.NewID:
		c.diff.addHunks(name, f, "@@ -1 +1 @@\n-Subproject commit "+f.OldID+"\n+Subproject commit "+f.NewID+"\n")
	}
	return nil
}

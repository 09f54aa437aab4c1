package worktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devspace/runner/api/disk"
	"devspace/runner/api/paths"
	"devspace/runner/files"
	"devspace/runner/git"
	"devspace/runner/git/internal/fsutil"
)

// IgnoredFiles says which of a Project's ignored files a new worktree gets: its instruction files and its Skills.
type IgnoredFiles struct {
	// InstructionNames are the names that an instruction file may have.
	InstructionNames []string
	// Hidden and DisabledSkills are absolute, link-free paths that are never copied.
	Hidden, DisabledSkills []string
}

const (
	skillsFolder     = ".agents/skills"
	maxCopiedEntries = 5_000
	maxCopiedBytes   = 64 << 20
	// copiedList is a file in a worktree's Git folder, with a copyRecord for each file that was copied.
	copiedList = "devspace-copied"
)

// copyIgnored copies the Project's ignored instruction files and Skills into the new checkout of repo.
func (w *worktree) copyIgnored(ctx context.Context, repo *git.Repository, ignored IgnoredFiles) error {
	from, err := files.Open(w.project.WorkTree, ignored.Hidden)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenRoot(repo.WorkTree)
	if err != nil {
		return err
	}
	defer to.Close()
	names, err := w.listIgnored(ctx, repo, ignored.InstructionNames)
	if err != nil {
		return err
	}
	c := copier{from: from, to: to, disabled: ignored.DisabledSkills}
	for _, name := range names {
		if err := c.copy(name, nil); disk.IsFull(err) {
			return fmt.Errorf("copy ignored instructions into a worktree: %w", err)
		} else if err != nil {
			w.log.Warn("a worktree lacks some ignored instructions or Skills", "path", name, "error", err)
		}
		if c.overLimit() {
			break
		}
	}
	// Removing it first keeps the write from following a link that a command put there.
	list := filepath.Join(w.Git, copiedList)
	if err := os.RemoveAll(list); err != nil || len(c.records) == 0 {
		return err
	}
	return writeLine(list, strings.Join(c.records, "\x00")+"\x00")
}

// listIgnored lists the Project's ignored instruction files, and then its ignored Skills. Only
// the folders that the checkout has count, which leaves out the instructions of dependencies.
func (w *worktree) listIgnored(ctx context.Context, repo *git.Repository, fileNames []string) ([]string, error) {
	folders, err := repo.FoldersInHead(ctx, []string{"."})
	if err != nil {
		return nil, err
	}
	folders["."] = true
	var wanted []string
	for folder := range folders {
		for _, name := range fileNames {
			name = path.Join(folder, name)
			if fsutil.Exists(w.project.WorkTree+"/"+name) && !fsutil.Exists(repo.WorkTree+"/"+name) {
				wanted = append(wanted, name)
			}
		}
	}
	skillsParent := path.Dir(skillsFolder)
	if len(wanted) == 0 && !fsutil.Exists(filepath.Join(w.project.WorkTree, skillsFolder)) {
		return nil, nil
	}
	args := []string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", skillsParent}
	var instructions, skills []string
	err = w.project.EachRecord(ctx, append(args, wanted...), func(name string) {
		// Git lists a link or a cloned repository as one entry, without what is under it.
		switch name = strings.TrimSuffix(name, "/"); {
		case name == skillsParent:
			skills = append(skills, skillsFolder)
		case paths.Within(name, skillsFolder):
			skills = append(skills, name)
		case slices.Contains(wanted, name):
			instructions = append(instructions, name)
		}
	})
	return append(instructions, skills...), err
}

// copier copies files from a Project to a checkout. For a link it copies the target, if that is in the Project.
type copier struct {
	from     *files.Root
	to       *os.Root
	disabled []string
	records  []string
	entries  int
	bytes    int64
}

func (c *copier) overLimit() bool { return c.entries > maxCopiedEntries || c.bytes > maxCopiedBytes }

// copy copies a file, or a folder of Skills. parents are the folders that are being copied, to stop a loop of links.
func (c *copier) copy(name string, parents []string) error {
	resolved, err := c.from.Resolve(name)
	if err != nil {
		return err
	}
	if !paths.Within(name, skillsFolder) {
		return c.copyFile(name)
	}
	if c.skips(name) || c.skips(resolved) || slices.Contains(parents, resolved) {
		return nil
	}
	dir, err := c.from.OpenDir(resolved)
	if err != nil {
		return c.copyFile(name)
	}
	children, err := dir.Readdirnames(-1)
	_ = dir.Close()
	c.entries++
	for _, child := range children {
		if !c.overLimit() {
			err = errors.Join(err, c.copy(path.Join(name, child), append(parents, resolved)))
		}
	}
	return err
}

func (c *copier) skips(name string) bool {
	parts := strings.Split(name, "/")
	return slices.Contains(parts, ".git") || slices.Contains(parts, "node_modules") ||
		paths.WithinAny(filepath.Join(c.from.Dir(), name), c.disabled)
}

func (c *copier) copyFile(name string) error {
	source, info, err := c.from.OpenFile(name)
	if err != nil {
		return err
	}
	defer source.Close()
	if info.Size() > fsutil.MaxFileBytes {
		return errors.New("the file is larger than 16 MiB")
	}
	if c.entries, c.bytes = c.entries+1, c.bytes+info.Size(); c.overLimit() {
		return errors.New("there are more than 5,000 files or 64 MiB to copy")
	}
	if err := c.to.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	target, err := c.to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if errors.Is(err, fs.ErrExist) {
		return nil // the branch has its own
	} else if err != nil {
		return err
	}
	record, err := copyRecord(name, io.TeeReader(source, target))
	c.records = append(c.records, record)
	return errors.Join(err, target.Close())
}

// copyRecord identifies a file by its name and content.
func copyRecord(name string, content io.Reader) (string, error) {
	sum := sha256.New()
	_, err := io.Copy(sum, io.LimitReader(content, fsutil.MaxFileBytes+1))
	return fmt.Sprintf("%x %s", sum.Sum(nil), name), err
}

// isUnchangedCopy reports whether a file is as copyIgnored left it. Such a file shows as
// untracked if the rule that ignores it in the Project was never committed.
func isUnchangedCopy(root *files.Root, name string, copied []string) bool {
	file, _, err := root.OpenFile(name)
	if err != nil {
		return false
	}
	defer file.Close()
	record, err := copyRecord(name, file)
	return err == nil && slices.Contains(copied, record)
}

package mirror

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"devspace/runner/git"
)

// Git too keeps fewer objects than this as loose files.
const minPackedObjects = 100

var (
	objectFile = regexp.MustCompile(`^objects/([0-9a-f]{2}/[0-9a-f]{38,62}|pack/pack-[0-9a-f]{40,64}\.(pack|idx))$`)
	lfsFile    = regexp.MustCompile(`^lfs/objects/[0-9a-f]{2}/[0-9a-f]{2}/[0-9a-f]{64}$`)
)

// importObjects gives the real repository all that the ids need. Git checks each object as it would one from a push.
func (p *pass) importObjects(ctx context.Context, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	inbox := filepath.Join(p.scratch, "objects")
	if err := p.linkObjects(inbox); err != nil {
		return fmt.Errorf("collect the container's objects: %w", err)
	}
	pack, err := os.Create(filepath.Join(p.scratch, "pack"))
	if err != nil {
		return err
	}
	defer pack.Close()
	var needed strings.Builder
	walk := git.Command{
		Args:  []string{"rev-list", "--objects", "--stdin", "--not", "--all", "--"},
		Stdin: strings.Join(ids, "\n") + "\n", Objects: inbox, Stdout: &needed,
	}
	if err = p.repo.Run(ctx, walk); err == nil {
		args := []string{"pack-objects", "--quiet", "--local", "--stdout"}
		err = p.repo.Run(ctx, git.Command{Args: args, Stdin: needed.String(), Objects: inbox, Stdout: pack})
	}
	if err == nil {
		err = p.receive(ctx, pack)
	}
	if err == nil {
		// The inbox could hold an object under a false name, so only the real repository's answer counts.
		walk.Objects, walk.Stdout = "", nil
		err = p.repo.Run(ctx, walk)
	}
	if err != nil {
		const refused = "Git refused the container's new objects as incomplete or malformed, or could not store them; " +
			"run git fsck, and make those commits again"
		p.store.Log.Warn("could not import a container's objects", "error", err)
		return errors.Join(git.UnusableError(refused), err)
	}
	return p.importLFS()
}

// linkObjects fills inbox with hard links to the plain object files of the private folder.
// That leaves out its alternates and symbolic links, which could lead Git to another repository.
func (p *pass) linkObjects(inbox string) error {
	if err := os.MkdirAll(inbox+"/info", 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(inbox+"/info/alternates", []byte(p.repo.Common+"/objects\n"), 0o600); err != nil {
		return err
	}
	return p.private.walk("objects", func(name string, entry fs.DirEntry) error {
		if !entry.Type().IsRegular() || !objectFile.MatchString(name) {
			return nil
		}
		link := filepath.Join(filepath.Dir(inbox), name)
		parent, err := p.private.OpenFile(path.Dir(name), os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
		if err == nil {
			err = errors.Join(os.MkdirAll(filepath.Dir(link), 0o700),
				unix.Linkat(int(parent.Fd()), path.Base(name), unix.AT_FDCWD, link, 0), parent.Close())
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if info, err := os.Lstat(link); err != nil || !info.Mode().IsRegular() {
			return errChanged
		}
		return nil
	})
}

func (p *pass) receive(ctx context.Context, pack *os.File) error {
	var header [12]byte
	if _, err := pack.ReadAt(header[:], 0); err != nil {
		return err
	}
	args := []string{"index-pack", "--strict", "--stdin"}
	if count := binary.BigEndian.Uint32(header[8:]); count == 0 {
		return nil
	} else if count < minPackedObjects {
		args = []string{"unpack-objects", "--strict", "-q"}
	}
	if _, err := pack.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return p.repo.Run(ctx, git.Command{Args: args, Input: pack})
}

// importLFS copies the contents that Git LFS stored, since a commit holds only pointers to them.
func (p *pass) importLFS() error {
	return p.private.walk("lfs/objects", func(name string, _ fs.DirEntry) error {
		if _, err := p.common.Lstat(name); err == nil || !lfsFile.MatchString(name) {
			return nil
		}
		file, _, err := p.private.open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		sum, temp := sha256.New(), "lfs/"+tempName
		if err := p.common.write(temp, io.TeeReader(file, sum), noTime); err != nil {
			return fmt.Errorf("copy a Git LFS object: %w", err)
		}
		if fmt.Sprintf("%x", sum.Sum(nil)) != path.Base(name) {
			return errors.Join(git.UnusableError(".git/"+name+" is damaged; remove it"), p.common.Remove(temp))
		}
		return errors.Join(p.common.makeDir(path.Dir(name)), p.common.Rename(temp, name))
	})
}

// refuseGitlinks refuses a submodule that the commits or the staged entries add. The user's
// `git status` would enter its folder, and obey a Git configuration that a command wrote there.
func (p *pass) refuseGitlinks(ctx context.Context, commits []string, staged []entry) error {
	known := map[string]bool{}
	for _, e := range p.realIndex.entries {
		if e.mode == gitlinkMode {
			known[e.path] = true
		}
	}
	refusal := func(path string) error {
		return git.UnusableError(fmt.Sprintf("%.100q would become a submodule, which a container may not add "+
			"(DEVSPACE_SANDBOX_GIT is commit); take it out of the index and of the new commits", path))
	}
	for _, e := range staged {
		if e.mode == gitlinkMode && !known[e.path] {
			return refusal(e.path)
		}
	}
	if len(commits) == 0 {
		return nil
	}
	var fresh, changes strings.Builder
	err := p.repo.Run(ctx, git.Command{
		Args:  []string{"rev-list", "--stdin", "--not", "--all", "--"},
		Stdin: strings.Join(commits, "\n") + "\n", Stdout: &fresh,
	})
	if err == nil {
		args := strings.Fields("diff-tree --stdin --no-commit-id --root -r -c --raw -z --ignore-submodules=none")
		err = p.repo.Run(ctx, git.Command{Args: args, Stdin: fresh.String(), Stdout: &changes})
	}
	// A record has a colon and a mode for each parent, then the new mode, ids and a status. Its path follows.
	for records := strings.Split(changes.String(), "\x00"); len(records) > 1; records = records[2:] {
		parents := strings.Count(records[0], ":")
		modes := strings.Fields(strings.TrimLeft(records[0], ":"))
		if len(modes) > parents && modes[parents] == gitlinkMode && !known[records[1]] &&
			!strings.Contains(strings.Join(modes[:parents], " "), gitlinkMode) {
			return refusal(records[1])
		}
	}
	return err
}

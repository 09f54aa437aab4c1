package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"devspace/runner/git"
	"devspace/runner/git/internal/fsutil"
)

var noTime time.Time

// A pass is one try at a sync.
type pass struct {
	*Mirror
	repo    *git.Repository
	scratch string
	// private is the container's Git folder. own and common are the checkout's real ones.
	private, own, common folder

	// inside and outside are the two sides as they were read. outside then follows what is delivered.
	inside, outside         side
	privateIndex, realIndex index
	// inUse holds the branches that must not move, because another checkout or a rebase is on them.
	inUse map[string]bool
	// rebasing is the branch that a rebase in the container is on, if any.
	rebasing string
}

func (m *Mirror) syncOnce(ctx context.Context) error {
	checkout := m.state.Checkout
	folders, err := git.Locate(ctx, checkout.Project, checkout.Worktree)
	if err != nil {
		return err
	}
	// Taken before anything is read, so a change made during the pass shows at the next.
	privateStamp, realStamp := stampPrivate(m.GitDir()), stampReal(folders)
	if privateStamp == m.state.PrivateStamp && realStamp == m.state.RealStamp {
		return nil
	}
	m.state.PrivateStamp = ""
	p := &pass{Mirror: m}
	defer p.close()
	if err := p.open(ctx, folders); err != nil {
		return err
	}
	if err := p.read(ctx); err != nil {
		return err
	}
	if err := errors.Join(p.deliver(ctx), p.chownReal()); err != nil {
		return err
	}
	if err := p.updatePrivate(ctx); err != nil {
		return err
	}
	m.state.PrivateStamp, m.state.RealStamp = privateStamp, realStamp
	return m.saveState()
}

func (p *pass) open(ctx context.Context, folders git.Folders) (err error) {
	if p.scratch, err = fsutil.NewScratch(p.store.Home); err != nil {
		return err
	}
	if p.repo, err = git.Open(ctx, folders, p.state.Checkout.Dir, p.scratch); err != nil {
		return err
	}
	if err := os.MkdirAll(p.GitDir(), 0o755); err != nil {
		return err
	}
	if p.private, err = openFolder(p.GitDir(), p.state.Checkout.Project); err != nil {
		return err
	}
	if p.own, err = openFolder(folders.Git, folders.Common); err != nil {
		return err
	}
	if p.common, err = openFolder(folders.Common, folders.Common); err != nil {
		return err
	}
	p.own.removeOwnLock("index.lock")
	for _, name := range []string{"index.lock", "HEAD.lock", "packed-refs.lock"} {
		p.private.removeOwnLock(name)
	}
	return errors.Join(p.private.chown("."), p.setUp(ctx), p.refuseLinks())
}

// refuseLinks checks the real folders that Git writes to, since it follows a link there to any file of
// the host. A command may have made the repository, and a stash's message is text of its choice.
func (p *pass) refuseLinks() error {
	check := func(name string, entry fs.DirEntry) error {
		if entry.Type()&fs.ModeSymlink == 0 {
			return nil
		}
		return git.UnusableError(fmt.Sprintf("%.100q in the user's .git is a link; ask the user to remove it", name))
	}
	folders := []folder{p.common}
	if p.repo.Git != p.repo.Common {
		folders = append(folders, p.own)
	}
	for _, f := range folders {
		for _, dir := range []string{"refs", "logs", "reftable"} {
			if err := f.walk(dir, check); err != nil {
				return err
			}
		}
	}
	// An object is renamed into place, so only the folders that hold them matter.
	entries, err := fs.ReadDir(p.common.FS(), "objects")
	for _, entry := range entries {
		err = cmp.Or(err, check("objects/"+entry.Name(), entry))
	}
	return err
}

func (p *pass) close() {
	for _, f := range []folder{p.private, p.own, p.common} {
		if f.Root != nil {
			_ = f.Close()
		}
	}
	_ = os.RemoveAll(p.scratch) // else a sweep does
}

func (p *pass) read(ctx context.Context) (err error) {
	if p.privateIndex, err = copyIndex(p.private, filepath.Join(p.scratch, "private-index")); err != nil {
		return err
	}
	if p.realIndex, err = copyIndex(p.own, filepath.Join(p.scratch, "real-index")); err != nil {
		return err
	}
	p.rebasing = cmp.Or(p.private.readLine("rebase-merge/head-name"), p.private.readLine("rebase-apply/head-name"))
	if p.inside, err = p.readPrivate(); err != nil {
		return err
	}
	if p.outside, err = p.readReal(ctx); err != nil {
		return err
	}
	if err := p.list(ctx, &p.realIndex); err != nil {
		return fmt.Errorf("read the user's index: %w", err)
	}
	if err := p.list(ctx, &p.privateIndex); err != nil {
		const unreadable = "the container's index cannot be read; remove .git/index there to get the user's again"
		return errors.Join(git.UnusableError(unreadable), err)
	}
	p.inside.Index, p.outside.Index = p.privateIndex.digest(), p.realIndex.digest()
	p.correctBase()
	if !p.ref(p.inside.branch()).changedInside() {
		return nil
	}
	// A commit moves its branch before it puts its index in place, and the two must be delivered together.
	if _, err := p.private.Lstat("index.lock"); err == nil {
		return lockedError("index.lock", inContainer)
	}
	if fileStamp(p.private.Lstat("index")) != p.privateIndex.stamp {
		return errChanged
	}
	return nil
}

// correctBase keeps what a command did not do from counting as the container's change:
// the writes of a sync that was cut short, an overtaken rebase's undoing of them, and a missing HEAD or index.
func (p *pass) correctBase() {
	base := p.state.Base.clone()
	if next := p.state.Next; next != nil {
		for name, id := range p.inside.Refs {
			if next.Refs[name] == id {
				base.Refs[name] = id
			}
		}
		for name := range base.Refs {
			if next.Refs[name] == "" && p.inside.Refs[name] == "" {
				delete(base.Refs, name)
			}
		}
		if next.Head == p.inside.Head {
			base.Head = next.Head
		}
		if next.Index == p.inside.Index {
			base.Index = next.Index
		}
	}
	if name := p.state.Overtaken; name != "" && p.inside.Refs[name] != base.Refs[name] {
		delete(base.Refs, name) // so that it counts as changed on both sides
	}
	if p.inside.Head == "" && base.Head != "" {
		p.notes.add("HEAD is the user's again, because it was missing or named no valid branch.")
		base.Head = ""
	}
	if p.privateIndex.stamp == "" {
		base.Index = ""
	}
	p.state.Base = base
}

// chownReal gives the repository's owner what a runner that is root has made there.
func (p *pass) chownReal() error {
	if !p.common.needsChown() {
		return nil
	}
	chown := func(f folder, name string) error {
		if err := f.chown(name); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	problems := []error{chown(p.own, "HEAD"), chown(p.common, "packed-refs")}
	for _, f := range []folder{p.own, p.common} {
		for _, dir := range []string{"refs", "logs", "reftable", "objects"} {
			problems = append(problems, chown(f, dir), f.walk(dir, func(name string, entry fs.DirEntry) error {
				if !entry.IsDir() && strings.HasPrefix(name, "objects/") {
					return nil // never written again, and readable by all
				}
				return chown(f, name)
			}))
		}
	}
	return errors.Join(problems...)
}

func (p *pass) step(name string) {
	if p.store.crashHook != nil {
		p.store.crashHook(name)
	}
}

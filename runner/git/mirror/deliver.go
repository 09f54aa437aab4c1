package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"devspace/runner/git"
)

const reflogMessage = "DevSpace: from a container"

// deliver carries the container's changes to the user's repository.
func (p *pass) deliver(ctx context.Context) error {
	stashes, err := p.privateStashes()
	if err != nil {
		return err
	}
	if err := p.importChanges(ctx, stashes); err != nil {
		return err
	}
	p.step("objects imported")
	pl, err := p.makePlan(ctx)
	if err != nil {
		return fmt.Errorf("compare the container's branches with the user's: %w", err)
	}
	if pl.Index != p.outside.Index {
		if err := p.stage(ctx); err != nil {
			return err
		}
	}
	if err := p.apply(ctx, pl.side); err != nil {
		return err
	}
	for _, text := range pl.notes {
		p.notes.add("%s", text)
	}
	// What the container has is now delivered or kept, so from here on it is no longer a change.
	p.outside, p.outside.Index = pl.side, p.realIndex.digest()
	settled := p.inside.clone()
	for name := range joinKeys(settled.Refs, p.state.Base.Refs) {
		if strings.HasPrefix(name, remotePrefix) {
			settled.Refs.set(name, p.state.Base.Refs[name])
		}
	}
	p.state.Base = settled
	return p.deliverStashes(ctx, stashes)
}

// importChanges imports and checks the objects of all that changed in the container.
func (p *pass) importChanges(ctx context.Context, stashes []stash) error {
	var commits, blobs []string
	for _, name := range p.movedRefs() {
		commits = append(commits, p.inside.Refs[name])
	}
	if p.head().changedInside() && p.inside.tip() != "" {
		commits = append(commits, p.inside.tip())
	}
	for _, s := range stashes {
		if !slices.Contains(p.state.Stashes, s.id) {
			commits = append(commits, s.id)
		}
	}
	var staged []entry
	if p.index().changedInside() && p.checkoutConflict() == "" {
		_, staged = changedEntries(p.realIndex, p.privateIndex)
	}
	for _, e := range staged {
		if e.mode != gitlinkMode {
			blobs = append(blobs, e.id)
		}
	}
	if err := p.importObjects(ctx, slices.Concat(commits, blobs)); err != nil {
		return err
	}
	return p.refuseGitlinks(ctx, commits, staged)
}

// apply changes the user's refs, HEAD and index. While it changes the checkout it holds the
// index's lock, also across a crash, so the user cannot commit an index that belongs to another HEAD.
func (p *pass) apply(ctx context.Context, to side) error {
	from := p.outside
	var updates strings.Builder
	for name, id := range to.Refs {
		if old := from.Refs[name]; old == "" {
			fmt.Fprintf(&updates, "create %s\x00%s\x00", name, id)
		} else if old != id {
			fmt.Fprintf(&updates, "update %s\x00%s\x00%s\x00", name, id, old)
		}
	}
	if to.Head != from.Head || to.tip() != from.tip() || to.Index != from.Index {
		unlock, err := p.own.lock("index", "the user's repository")
		if err != nil {
			return err
		}
		defer unlock()
		p.step("index locked")
		if fileStamp(p.own.Lstat("index")) != p.realIndex.stamp || realHead(ctx, p.repo.Folders) != from.Head {
			return errChanged
		}
		if own := from.branch(); own != "" && from.Refs[own] == to.Refs[own] {
			fmt.Fprintf(&updates, "verify %s\x00%s\x00", own, from.Refs[own])
		}
	}
	if updates.Len() > 0 {
		if err := p.updateRefs(ctx, updates.String(), "--stdin", "-z"); err != nil {
			return err
		}
		p.step("refs moved")
	}
	if to.Head != from.Head {
		if err := p.moveHead(ctx, to); err != nil {
			return err
		}
		p.step("HEAD moved")
	}
	if to.Index != from.Index {
		if err := p.installIndex(p.own); err != nil {
			return fmt.Errorf("write the user's index: %w", err)
		}
		p.step("index written")
	}
	return nil
}

func (p *pass) updateRefs(ctx context.Context, input string, args ...string) error {
	// Git reaches logs through a link, and cannot create what a link points to.
	if err := p.common.makeDir("logs"); err != nil {
		return err
	}
	args = append([]string{"update-ref", "--create-reflog", "-m", reflogMessage}, args...)
	if err := p.repo.Run(ctx, git.Command{Args: args, Stdin: input}); err != nil {
		const locked = "Git could not move a branch in the user's repository, where it may be locked, or the disk full"
		return errors.Join(busyError{locked}, err)
	}
	return nil
}

func (p *pass) moveHead(ctx context.Context, to side) error {
	if to.branch() == "" {
		return p.updateRefs(ctx, "", "--no-deref", "HEAD", to.Head)
	}
	if _, err := p.repo.Output(ctx, "symbolic-ref", "-m", reflogMessage, "HEAD", to.branch()); err != nil {
		return errors.Join(busyError{"Git could not move HEAD in the user's repository, where it may be locked"}, err)
	}
	return nil
}

func joinKeys(a, b refMap) refMap {
	all := refMap{}
	maps.Copy(all, a)
	maps.Copy(all, b)
	return all
}

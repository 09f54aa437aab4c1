package mirror

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"devspace/runner/api/clip"
)

type stash struct{ id, message string }

// privateStashes returns the container's stash entries, oldest first.
func (p *pass) privateStashes() ([]stash, error) {
	log, _, err := p.private.read("logs/" + stashRef)
	var stashes []stash
	for line := range strings.Lines(string(log)) {
		head, message, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if fields := strings.SplitN(head, " ", 3); len(fields) == 3 && isID(fields[1]) {
			stashes = append(stashes, stash{fields[1], "DevSpace: " + clip.Label(strings.ReplaceAll(message, "\x00", ""), 200)})
		}
	}
	return stashes, err
}

// realStashes returns the user's stash entries, newest first.
func (p *pass) realStashes(ctx context.Context) ([]stash, error) {
	if top, err := p.repo.CommitID(ctx, stashRef); err != nil || top == "" {
		return nil, err
	}
	listing, err := p.repo.Output(ctx, "log", "--walk-reflogs", "--format=%H %gs", stashRef, "--")
	var stashes []stash
	for line := range strings.Lines(listing) {
		id, message, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		stashes = append(stashes, stash{id, message})
	}
	return stashes, err
}

func findStash(stashes []stash, id string) int {
	return slices.IndexFunc(stashes, func(s stash) bool { return s.id == id })
}

// deliverStashes adds the container's new entries to the user's stash, since they may hold the user's
// uncommitted work, and takes out again those of them that the container has popped or dropped.
func (p *pass) deliverStashes(ctx context.Context, stashes []stash) error {
	for _, s := range stashes {
		if slices.Contains(p.state.Stashes, s.id) {
			continue
		}
		// Git cannot list or pop any entry of a stash whose newest is no commit.
		if commit, err := p.repo.CommitID(ctx, s.id); err != nil {
			return fmt.Errorf("check the container's stash: %w", err)
		} else if commit != s.id {
			continue
		}
		theirs, err := p.realStashes(ctx)
		if err == nil && findStash(theirs, s.id) < 0 {
			err = p.updateRefs(ctx, "", "-m", s.message, stashRef, s.id)
		}
		if err != nil {
			return fmt.Errorf("add to the user's stash: %w", err)
		}
		p.step("stash added")
		p.state.Stashes = append(p.state.Stashes, s.id)
	}
	for _, id := range slices.Clone(p.state.Stashes) {
		if findStash(stashes, id) >= 0 {
			continue
		}
		if err := p.dropStash(ctx, id); err != nil {
			return fmt.Errorf("drop the container's entry from the user's stash: %w", err)
		}
		p.state.Stashes = slices.DeleteFunc(p.state.Stashes, func(other string) bool { return other == id })
	}
	return nil
}

func (p *pass) dropStash(ctx context.Context, id string) error {
	before, err := p.realStashes(ctx)
	at := findStash(before, id)
	switch {
	case err != nil || at < 0 || !strings.HasPrefix(before[at].message, "DevSpace: "):
		return err
	case len(before) == 1:
		return p.updateRefs(ctx, "", "-d", stashRef, id)
	}
	// Git drops only by position, which a stash that the user makes at this moment would shift.
	// So Git is asked what it dropped, and another entry is put back.
	p.step("stash listed")
	entry := fmt.Sprintf("%s@{%d}", stashRef, at)
	said, err := p.repo.Output(ctx, "stash", "drop", entry)
	if err != nil || strings.Contains(said, id) {
		return err
	}
	dropped := stash{id: strings.TrimSuffix(said[strings.LastIndexByte(said, '(')+1:], ")"), message: "Restored"}
	if i := findStash(before, dropped.id); i >= 0 {
		dropped = before[i]
	}
	if err := p.updateRefs(ctx, "", "-m", dropped.message, stashRef, dropped.id); err != nil {
		return err
	}
	return errChanged
}

package runner

import (
	"context"
	"time"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/api/panics"
	"devspace/runner/files"
	"devspace/runner/instructions"
)

const (
	overviewTimeout = 500 * time.Millisecond
	overviewBytes   = 2_000
	overviewCommits = 5
)

// overview describes a checkout for the first page. It leaves out a part that fails or is not ready in time.
func (r *Runner) overview(ctx context.Context, c checkout, ws api.Workspace, loaded []api.Instruction) *api.Overview {
	ctx, cancel := context.WithTimeout(ctx, overviewTimeout)
	defer cancel()
	start := func(list func(*files.Root) ([]string, error)) <-chan []string {
		ready := make(chan []string, 1)
		go func() {
			defer close(ready)
			err := panics.Catch(func() error {
				// A part that is late outlives the call, so it cannot share the call's open folder.
				root, err := files.Open(c.Dir(), c.hidden)
				if err != nil {
					return err
				}
				defer root.Close()
				found, err := list(root)
				if err == nil {
					ready <- found
				}
				return err
			})
			if err != nil {
				r.options.Log.Debug("left a part out of a Project's overview", "error", err)
			}
		}()
		return ready
	}
	entries := start((*files.Root).TopLevel)
	changed := start(func(root *files.Root) ([]string, error) { return r.reviews.Uncommitted(ctx, root, ws) })
	commits := start(func(root *files.Root) ([]string, error) { return r.reviews.Commits(ctx, root, ws, overviewCommits) })
	overview := &api.Overview{
		OtherInstructions: instructions.Others(c.Root, loaded), Provenance: api.From(api.SourceRepository),
		Entries: await(ctx, entries), Changed: await(ctx, changed), Commits: await(ctx, commits),
	}
	for i, commit := range overview.Commits {
		overview.Commits[i] = c.Secrets.MaskString(commit)
	}
	fitOverview(overview, min(overviewBytes, ws.Room()/8))
	return overview
}

// await returns a list that is ready before ctx ends, or nil.
func await(ctx context.Context, ready <-chan []string) []string {
	select {
	case list := <-ready:
		return list
	case <-ctx.Done():
		if len(ready) > 0 {
			return <-ready
		}
		return nil
	}
}

// fitOverview shortens the lists so that the overview takes at most room bytes as JSON.
func fitOverview(o *api.Overview, room int) {
	if clip.JSONSize(o) <= room {
		return
	}
	entries, changed, commits := o.Entries, o.Changed, o.Commits
	o.Entries, o.Changed, o.Commits = entries[:0], changed[:0], commits[:0]
	o.MoreEntries, o.MoreChanged = len(entries), len(changed)
	o.Commits = clip.Items(commits, (room-clip.JSONSize(o))/4)
	left := room - clip.JSONSize(o)
	o.Changed = clip.Items(changed, max(left/2, left-clip.JSONSize(entries)))
	o.Entries = clip.Items(entries, room-clip.JSONSize(o))
	o.MoreEntries, o.MoreChanged = len(entries)-len(o.Entries), len(changed)-len(o.Changed)
}

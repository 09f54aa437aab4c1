package runner

import (
	"context"

	"devspace/runner/api"
	"devspace/runner/edit"
	"devspace/runner/patch"
)

func (r *Runner) applyPatch(ctx context.Context, request api.PatchRequest) (api.PatchResult, error) {
	parsed, err := patch.Parse(request.Patch)
	if err != nil {
		return api.PatchResult{}, err
	}
	return lockedCheckout(ctx, r, request.Workspace, func(c checkout) (api.PatchResult, error) {
		if err := c.gate(parsed.Paths()); err != nil {
			return api.PatchResult{}, err
		}
		return r.journal.Apply(c.Root, request.Attempt, parsed, edit.Options{
			IfMatch: request.IfMatch, RefuseDoubtful: request.RefuseDoubtful, Room: request.Workspace.Room(),
		})
	})
}

func (r *Runner) describePatch(_ context.Context, lookup api.PatchLookup) (api.AppliedPatch, error) {
	return r.journal.Describe(lookup.Attempt)
}

func (r *Runner) undoPatch(ctx context.Context, lookup api.PatchLookup) error {
	_, err := lockedCheckout(ctx, r, lookup.Workspace, func(c checkout) (api.None, error) {
		return api.None{}, r.journal.Undo(c.Root, lookup.Attempt)
	})
	return err
}

package runner

import (
	"context"

	"devspace/runner/api"
	"devspace/runner/edit"
	"devspace/runner/patch"
	"devspace/runner/replace"
	"devspace/runner/undo"
)

func (r *Runner) applyPatch(ctx context.Context, request api.PatchRequest) (api.PatchResult, error) {
	options := edit.Options{
		IfMatch: request.IfMatch, RefuseDoubtful: request.RefuseDoubtful, Encoding: request.Encoding,
		Room: request.Workspace.Room(), Origin: undo.Origin(request.Workspace, request.Attempt, api.PatchStep),
	}
	return lockedCheckout(ctx, r, request.Workspace, func(c checkout) (_ api.PatchResult, err error) {
		var sections patch.Patch
		if len(request.Replace) > 0 {
			options.Unread = true
			sections, options.IfMatch, err = replace.Plan(ctx, c.Root, request.Replace, options.Room)
		} else if file := request.NewFile; file != nil {
			sections.Files = []patch.File{patch.Exact(patch.Add, file.Path, file.Content)}
		} else if sections, err = patch.Parse(request.Patch); err == nil {
			err = sections.RefuseMarkers(c.Secrets)
		}
		if err == nil {
			err = c.gate(sections.Paths())
		}
		if err != nil {
			return api.PatchResult{}, err
		}
		return r.journal.Apply(c.Root, request.Attempt, sections, options)
	})
}

func (r *Runner) describePatch(_ context.Context, lookup api.PatchLookup) (api.AppliedPatch, error) {
	root, release := r.openForEncodings(lookup.Workspace)
	defer release()
	return r.undo.DescribePatch(r.dirOf(lookup.Workspace), root, lookup.Attempt)
}

func (r *Runner) undoPatch(ctx context.Context, lookup api.PatchLookup) error {
	_, err := lockedCheckout(ctx, r, lookup.Workspace, func(c checkout) (api.None, error) {
		return api.None{}, r.undo.UndoPatch(c.Root, lookup)
	})
	return err
}

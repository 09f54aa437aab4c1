package runner

import (
	"context"
	"strings"

	"devspace/runner/api"
	"devspace/runner/files"
	"devspace/runner/patch"
	"devspace/runner/skills"
)

func (r *Runner) readFiles(ctx context.Context, request api.ReadRequest) (api.ReadResult, error) {
	return inCheckout(r, request.Workspace, func(c checkout) (api.ReadResult, error) {
		items := files.Read(ctx, request.Files, func(path string) (files.Source, error) {
			if !strings.HasPrefix(path, skills.Scheme) {
				return c.Source(path)
			}
			file, provenance, err := skills.Open(c.Root, c.context, request.LoadedSkills, path)
			return files.Source{File: file, Provenance: &provenance}, err
		})
		var paths []string
		for _, window := range request.Files {
			if !strings.HasPrefix(window.Path, skills.Scheme) {
				paths = append(paths, window.Path)
			}
		}
		return api.ReadResult{Items: items, Delta: c.unseen(paths)}, nil
	})
}

func (r *Runner) inspect(ctx context.Context, request api.InspectRequest) (api.InspectResult, error) {
	return inCheckout(r, request.Workspace, func(c checkout) (api.InspectResult, error) {
		paths := make([]string, len(request.Searches))
		for i, search := range request.Searches {
			paths[i] = search.Path
		}
		return api.InspectResult{Items: files.Inspect(ctx, c.Root, request.Searches), Delta: c.unseen(paths)}, nil
	})
}

func (r *Runner) review(ctx context.Context, request api.ReviewRequest) (api.ReviewPage, error) {
	return inCheckout(r, request.Workspace, func(c checkout) (api.ReviewPage, error) { return r.reviews.Page(ctx, c.Root, request) })
}

func (r *Runner) applyPatch(ctx context.Context, request api.PatchRequest) (api.PatchResult, error) {
	parsed, err := patch.Parse(request.Patch)
	if err != nil {
		return api.PatchResult{}, err
	}
	return lockedCheckout(ctx, r, request.Workspace, func(c checkout) (api.PatchResult, error) {
		if err := c.gate(parsed.Paths()); err != nil {
			return api.PatchResult{}, err
		}
		return r.journal.Apply(c.Root, request.Attempt, parsed, request.IfMatch)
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

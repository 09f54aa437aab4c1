package runner

import (
	"context"
	"strings"

	"devspace/runner/api"
	"devspace/runner/files"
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

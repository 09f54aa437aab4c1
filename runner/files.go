package runner

import (
	"context"
	"strings"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/files"
	"devspace/runner/skills"
)

func (r *Runner) readFiles(ctx context.Context, request api.ReadRequest) (api.ReadResult, error) {
	return inCheckout(r, request.Workspace, func(c checkout) (api.ReadResult, error) {
		var paths []string
		for _, window := range request.Files {
			if !strings.HasPrefix(window.Path, skills.Scheme) {
				paths = append(paths, window.Path)
			}
		}
		result := api.ReadResult{Delta: c.unseen(paths)}
		room := request.Workspace.Room() - clip.JSONSize(result)
		result.Items = files.Read(ctx, request.Files, room, func(path string) (files.Source, error) {
			if !strings.HasPrefix(path, skills.Scheme) {
				return c.Source(path)
			}
			file, provenance, err := skills.Open(c.Root, c.context, request.LoadedSkills, path)
			return files.Source{File: file, Provenance: &provenance, Secrets: c.Secrets}, err
		})
		for i, window := range request.Files {
			if !strings.HasPrefix(window.Path, skills.Scheme) {
				c.RememberRead(window, result.Items[i])
			}
		}
		return result, nil
	})
}

func (r *Runner) inspect(ctx context.Context, request api.InspectRequest) (api.InspectResult, error) {
	return inCheckout(r, request.Workspace, func(c checkout) (result api.InspectResult, err error) {
		paths := make([]string, len(request.Searches))
		for i, search := range request.Searches {
			paths[i] = search.Path
		}
		result.Delta = c.unseen(paths)
		result.Items, err = files.Inspect(ctx, c.Root, request.Searches, request.Workspace.Room()-clip.JSONSize(result))
		return result, err
	})
}

func (r *Runner) searchSkills(_ context.Context, query api.SkillQuery) (api.SkillPage, error) {
	return inCheckout(r, query.Workspace, func(c checkout) (api.SkillPage, error) {
		return skills.Search(c.Root, c.context, query)
	})
}

func (r *Runner) loadSkill(ctx context.Context, request api.SkillRequest) (api.Skill, error) {
	return inCheckout(r, request.Workspace, func(c checkout) (api.Skill, error) {
		return skills.Load(ctx, c.Root, c.context, request)
	})
}

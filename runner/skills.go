package runner

import (
	"context"

	"devspace/runner/api"
	"devspace/runner/skills"
)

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

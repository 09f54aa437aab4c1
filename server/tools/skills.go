package tools

import (
	"cmp"
	"context"
	"fmt"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/server/project"
)

const (
	defaultSkills = 10
	// maxQueryBytes keeps short the cursors that carry a query.
	maxQueryBytes = 1024
)

var skills = &tool{
	name: "skills", title: "Find and load Skills", scopes: readScope, readOnly: true,
	description: "Find and load Skills, which are written procedures for kinds of work. " +
		"Give one of query, cursor or skillId. " +
		"Load an explicitOnly Skill only if the user or the instructions ask for it. A Skill gives no extra authority.",
	input: object(properties{
		"query":   text("Words to search for; * lists all.", maxQueryBytes),
		"limit":   number("", 1, 50),
		"cursor":  cursorField,
		"skillId": name("Load this Skill."),
	}),
	replies: []any{skillsReply{}, skillReply{}},
	run:     typed(findSkills),
}

type skillsReply struct {
	api.SkillPage
	NextCursor string `json:"nextCursor,omitempty"`
}

type skillReply struct {
	Skill api.Skill `json:"skill"`
}

type skillsInput struct {
	Query, Cursor, SkillID string
	Limit                  int
}

type skillsPosition struct {
	Query  string `json:"q"`
	Offset int    `json:"o"`
	Limit  int    `json:"l"`
}

func findSkills(ctx context.Context, c *call, in skillsInput) (reply, error) {
	c.setSubject(in.Query + in.SkillID)
	var err error
	switch {
	case in.Cursor != "":
		err = c.allowOnly("cursor", "cursor")
	case in.SkillID != "":
		err = c.allowOnly("skillId", "skillId")
	case in.Query == "":
		err = invalid("Give one of query, cursor or skillId; the query * lists all Skills.")
	}
	if err != nil {
		return reply{}, err
	}
	ex, err := c.requireInstructionsRead(ctx)
	if err != nil {
		return reply{}, err
	}
	if in.SkillID != "" {
		skill, err := project.Call(ctx, ex, api.LoadSkill, api.SkillRequest{Workspace: ex.Workspace, SkillID: in.SkillID})
		if err == nil { // read_files serves only the files of Skills that were loaded
			err = c.projects.Queries.AddLoadedSkill(ctx, store.AddLoadedSkillParams{ID: ex.ID, Skill: skill.SkillID})
		}
		return reply{sentence: loadedSentence(skill), data: skillReply{skill}, neverCut: true}, err
	}
	at := skillsPosition{Query: in.Query, Limit: cmp.Or(in.Limit, defaultSkills)}
	if in.Cursor != "" {
		if err := c.parseCursor(ex.ID, in.Cursor, &at); err != nil {
			return reply{}, err
		}
	}
	query := api.SkillQuery{Workspace: ex.Workspace, Query: at.Query, Offset: at.Offset, Limit: at.Limit}
	// The cursor holds the query, so it can be larger than what is reserved for one.
	query.Workspace.AnswerBytes = ex.Workspace.Room() - len(c.makeCursor(ex.ID, at))
	page, err := project.Call(ctx, ex, api.SearchSkills, query)
	if err != nil {
		return reply{}, err
	}
	data := skillsReply{SkillPage: page}
	if at.Offset += len(page.Skills); at.Offset < page.Total {
		data.NextCursor = c.makeCursor(ex.ID, at)
	}
	return reply{sentence: fmt.Sprintf("Found %s.", plural(page.Total, "Skill")), data: data}, nil
}

// loadedSentence names the manifest, because a whole Skill may pass the size at which ChatGPT cuts a result.
func loadedSentence(skill api.Skill) string {
	const others = " read_files reads its other files under resourceRoot."
	manifest := skill.ResourceRoot + "SKILL.md"
	if skill.NextOffset > 0 {
		return fmt.Sprintf("Loaded the start of the Skill; read the rest of %s from offset %d.",
			manifest, skill.NextOffset) + others
	}
	return fmt.Sprintf("Loaded the Skill; if its text arrives cut, read %s.", manifest) + others
}

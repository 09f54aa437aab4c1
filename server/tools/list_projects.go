package tools

import (
	"context"
	"fmt"

	"devspace/runner/api/clip"
	"devspace/server/project"
)

const maxListedProjects = 500

var listProjects = &tool{
	name: "list_projects", title: "List Projects", scopes: readScope, readOnly: true,
	description: "List the approved Projects, or with projectRef that Project's saved Tasks. Not needed to begin " +
		"new work in a Project that the user named: its name works as projectRef.",
	input:   object(properties{"projectRef": name("A Project's ref or label.")}),
	replies: []any{projectsReply{}},
	run:     typed(listApproved),
}

type projectsReply struct {
	Projects  []project.Listing `json:"projects"`
	Truncated bool              `json:"truncated"`
	TaskTrust string            `json:"taskTrust"`
}

func listApproved(ctx context.Context, c *call, in struct{ ProjectRef string }) (reply, error) {
	if in.ProjectRef != "" {
		listing, err := c.projects.Choose(ctx, c.caller, in.ProjectRef)
		if err == nil {
			listing.Tasks, err = c.projects.Threads.ResumableTasks(ctx, listing.ProjectRef)
		}
		sentence := fmt.Sprintf("The Project has %s.", plural(len(listing.Tasks), "resumable Task"))
		return reply{sentence: sentence, data: projectsReply{[]project.Listing{listing}, false, untrusted}}, err
	}
	listings, err := c.projects.List(ctx, c.caller, "")
	shown := clip.Items(listings[:min(len(listings), maxListedProjects)], c.room())
	sentence := fmt.Sprintf("Found %s; open one with project_control, or as the projectRef of a read.",
		plural(len(listings), "Project"))
	if len(listings) == 0 {
		sentence = "No approved Project is served now: ask the user to restore its root, or to add one in the DevSpace panel."
	} else if len(shown) < len(listings) {
		sentence += " Not all fit in this list; a label that the user gives you works as projectRef."
	}
	return reply{sentence: sentence, data: projectsReply{shown, len(shown) < len(listings), untrusted}}, err
}

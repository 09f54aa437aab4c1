package tools

import (
	"context"
	"fmt"

	"devspace/server/project"
)

const maxListedProjects = 500

var listProjects = &tool{
	name: "list_projects", title: "List Projects", scopes: readScope, readOnly: true,
	description: "List the Projects that the user approved, with a count of saved Tasks. With projectRef, list that Project's resumable Tasks.",
	input:       object(properties{"projectRef": name("A Project's ref or label.")}),
	run: typed(func(ctx context.Context, c *call, in struct{ ProjectRef string }) (reply, error) {
		answer := func(sentence string, listings []project.Listing) reply {
			shown := itemsThatFit(listings[:min(len(listings), maxListedProjects)], c.room())
			if len(shown) < len(listings) {
				sentence += " Not all fit in this list; a label that the user gives you works as projectRef."
			}
			return reply{sentence: sentence, data: map[string]any{
				"projects": shown, "truncated": len(shown) < len(listings), "taskTrust": "untrusted",
			}}
		}
		if in.ProjectRef != "" {
			listing, err := c.projects.Project(ctx, c.caller, in.ProjectRef)
			if err != nil {
				return reply{}, err
			}
			return reply{
				sentence: fmt.Sprintf("The Project has %s.", plural(len(listing.Tasks), "resumable Task")),
				data:     map[string]any{"projects": []project.Listing{listing}, "truncated": false, "taskTrust": "untrusted"},
			}, nil
		}
		listings, err := c.projects.Projects(ctx, c.caller)
		if err != nil {
			return reply{}, err
		}
		if len(listings) == 0 {
			return answer("No approved Project is served now: ask the user to restore its root, or to connect again and approve one.", listings), nil
		}
		return answer(fmt.Sprintf("Found %s; open one with project_control.", plural(len(listings), "Project")), listings), nil
	}),
}

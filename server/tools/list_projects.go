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
	input:       object(properties{"projectRef": name("")}),
	run: typed(func(ctx context.Context, c *call, in struct{ ProjectRef string }) (reply, error) {
		answer := func(sentence string, listings []project.Listing) reply {
			return reply{sentence: sentence, data: map[string]any{
				"projects": listings[:min(len(listings), maxListedProjects)], "truncated": len(listings) > maxListedProjects, "taskTrust": "untrusted",
			}}
		}
		if in.ProjectRef != "" {
			listing, err := c.projects.Project(ctx, c.caller, in.ProjectRef)
			if err != nil {
				return reply{}, err
			}
			return answer(fmt.Sprintf("The Project has %s.", plural(len(listing.Tasks), "resumable Task")), []project.Listing{listing}), nil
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

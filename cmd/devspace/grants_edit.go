package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"devspace/oauth"
	"devspace/runner/api"
	"devspace/server/owner"
)

func grantsEditCommand() *cobra.Command {
	var add, remove []string
	var edit owner.GrantEdit
	cmd := &cobra.Command{
		Use:   "edit ID",
		Short: "Change a grant's Projects, or take scopes away, with no new approval",
		Long: "Change a grant's Projects, or take scopes away. It holds from the app's next call, with no new approval.\n" +
			"The start of an id is enough. Where two runners have the same folder, write RUNNER:/PATH.",
		Example: "  devspace grants edit 3f2a --add-project ~/code/shop --remove-scope process:execute",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(add)+len(remove)+len(edit.RemoveScopes) == 0 {
				return errors.New("give --add-project, --remove-project or --remove-scope")
			}
			if edit.Add, err = namedProjects(add); err != nil {
				return err
			}
			if edit.Remove, err = namedProjects(remove); err != nil {
				return err
			}
			grants, err := callServer(cmd.Context(), owner.ListGrants, api.None{})
			if err != nil {
				return err
			}
			if grants, err = matchGrants(grants, args); err != nil {
				return err
			}
			edit.ID = grants[0].ID
			if _, err := callServer(cmd.Context(), owner.EditGrant, edit); err != nil {
				return err
			}
			printOut(cmd, "Edited %s", edit.ID)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&add, "add-project", nil, "give it the Project in this `folder`")
	flags.StringArrayVar(&remove, "remove-project", nil,
		"take away the Project in this `folder`, and stop its commands there")
	flags.StringSliceVar(&edit.RemoveScopes, "remove-scope", nil,
		"take away this `scope`: project:write or process:execute")
	return cmd
}

// namedProjects reads folders as `grants list` prints them. One on a named runner is taken as it is.
func namedProjects(names []string) ([]oauth.Project, error) {
	projects := make([]oauth.Project, len(names))
	for i, name := range names {
		if runner, path, named := strings.Cut(name, ":/"); named && !strings.Contains(runner, "/") {
			projects[i] = oauth.Project{Runner: runner, Path: "/" + path}
			continue
		}
		var err error
		if projects[i].Path, err = projectPath(name); err != nil {
			return nil, err
		}
	}
	return projects, nil
}

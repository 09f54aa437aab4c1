package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"devspace/runner/api"
	"devspace/server/owner"
)

func containersCommand() *cobra.Command {
	choose := containerEditCommand("choose FOLDER {own | everyday | sealed}",
		"Run a Project's commands with your own authority, in a container for everyday work, or in a sealed one",
		owner.ContainerEdit{Setting: owner.ChoiceSetting})
	choose.Long = choose.Short + ".\n"
	for _, choice := range owner.ContainerChoices {
		choose.Long += "\n" + choice.ID + ": " + choice.Text
	}
	group := commandGroup("containers", "Choose where a Project's commands run, and which hosts they reach",
		containersShowCommand(), choose,
		containerEditCommand("allow FOLDER HOST", "Let a Project's container reach a host, also in commands that run",
			owner.ContainerEdit{Setting: owner.HostsSetting}),
		containerEditCommand("disallow FOLDER HOST", "Take a host out of a Project's list",
			owner.ContainerEdit{Setting: owner.HostsSetting, Remove: true}))
	group.Long = group.Short + ".\nWhere two runners have the same folder, write RUNNER:/PATH.\n" +
		"For the image, private folders and limits, see `devspace config set --help`."
	return group
}

func describeContainer(cmd *cobra.Command, folder string) (owner.ContainerReport, error) {
	named, err := namedProjects([]string{folder})
	if err != nil {
		return owner.ContainerReport{}, err
	}
	return callServer(cmd.Context(), owner.DescribeContainer, named[0])
}

func containersShowCommand() *cobra.Command {
	return &cobra.Command{
		Use: "show FOLDER", Short: "Show where a Project's commands run, and the hosts that they were refused",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			report, err := describeContainer(cmd, args[0])
			if err != nil {
				return err
			}
			list := func(items []string) string { return cmp.Or(strings.Join(items, ", "), "none") }
			sandbox := report.Container.Sandbox
			rows := [][]string{{"Choice:", cmp.Or(report.Container.Chosen(), "none of the three")}}
			if report.Container.Contained() {
				rows = append(rows, []string{"Image:", sandbox.Image}, []string{"Git:", sandbox.Git},
					[]string{"Private folders:", list(sandbox.PrivateFolders)}, []string{"Network:", sandbox.Network})
				if sandbox.Network == api.NetworkAllowlist {
					rows = append(rows,
						[]string{"Allowed hosts:", list(sandbox.AllowHosts)}, []string{"Refused hosts:", list(report.Blocked)})
				}
			}
			return printTable(cmd.OutOrStdout(), rows)
		},
	}
}

// containerEditCommand makes a command whose arguments are a Project's folder and the edit's value.
func containerEditCommand(use, short string, edit owner.ContainerEdit) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			report, err := describeContainer(cmd, args[0])
			if err != nil {
				return err
			}
			now := report.Container
			edit.ProjectRef, edit.Value = now.Ref, args[1]
			done, err := callServer(cmd.Context(), owner.EditContainer, edit)
			if err != nil {
				return err
			}
			printOut(cmd, "%s", printable(done))
			if edit.Setting == owner.HostsSetting && (!now.Contained() || now.Sandbox.Network != api.NetworkAllowlist) {
				printErr(cmd, "Warning: the list has no effect until you choose the container for everyday work.")
			}
			return nil
		},
	}
}

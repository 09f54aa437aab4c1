package main

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"devspace/runner/api"
	"devspace/server/owner"
)

func tasksCommand() *cobra.Command {
	return commandGroup("tasks", "List, finish and delete the Tasks that chats saved",
		workListCommand("Task", owner.ListTasks),
		workEndCommand("Task", owner.EndTask, false, "Finish a Task, so that no chat can resume it"),
		workEndCommand("Task", owner.EndTask, true, "Delete a Task and its summary; files and branches stay"))
}

func threadsCommand() *cobra.Command {
	return commandGroup("threads", "List, finish and delete Threads",
		workListCommand("Thread", owner.ListThreads),
		workEndCommand("Thread", owner.EndThread, false, "Finish a Thread, which stops its commands"),
		workEndCommand("Thread", owner.EndThread, true,
			"Delete a Thread and its events; files stay, but its chat's changes can no longer be taken back"))
}

func workListCommand(noun string, method api.Method[owner.ListQuery, []owner.Listed]) *cobra.Command {
	var asJSON bool
	var query owner.ListQuery
	cmd := &cobra.Command{
		Use: "list", Short: "List " + noun + "s, the last changed first", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if query.Path != "" {
				if query.Path, err = projectPath(query.Path); err != nil {
					return err
				}
			}
			listed, err := callServer(cmd.Context(), method, query)
			if err != nil {
				return err
			} else if asJSON {
				return printJSON(cmd.OutOrStdout(), listed)
			} else if len(listed) == 0 {
				printErr(cmd, "There are no %ss.", noun)
				return nil
			}
			rows := [][]string{{"ID", "CHANGED", "STATUS", "PROJECT", "TITLE"}}
			for _, item := range listed {
				changed := item.UpdatedAt.Local().Format(time.DateTime)
				rows = append(rows, []string{item.Ref, changed, item.Status, item.Project, item.Title})
			}
			return printTable(cmd.OutOrStdout(), rows)
		},
	}
	cmd.Flags().StringVar(&query.Path, "project", "", "only those of the Project in this `folder`")
	cmd.Flags().IntVar(&query.Limit, "limit", 100, "show at most this many")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

func workEndCommand(noun string, method api.Method[owner.End, api.None], remove bool, short string) *cobra.Command {
	var yes bool
	verb, done := "finish", "finished"
	if remove {
		verb, done = "delete", "deleted"
	}
	cmd := &cobra.Command{
		Use: verb + " ID", Short: short, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := confirmed(cmd, yes, strings.Replace(short, " a ", " this ", 1)+". Go on?"); err != nil {
				return err
			}
			_, err := callServer(cmd.Context(), method, owner.End{Ref: args[0], Delete: remove})
			if err == nil {
				printOut(cmd, "The %s is %s.", noun, done)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask")
	return cmd
}

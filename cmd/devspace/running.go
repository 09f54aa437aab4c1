package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"devspace/runner/api"
	"devspace/server/owner"
)

func commandsCommand() *cobra.Command {
	return commandGroup("commands", "List and stop the commands that chats are running",
		commandsListCommand(), commandsStopCommand())
}

func commandsListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list", Short: "List the running commands, the oldest first", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			commands, err := listCommands(cmd)
			if err != nil {
				return err
			} else if asJSON {
				return printJSON(cmd.OutOrStdout(), commands)
			} else if len(commands) == 0 {
				printErr(cmd, "No command is running on the attached runners.")
				return nil
			}
			rows := [][]string{{"SESSION", "STARTED", "CHAT", "PROJECT", "COMMAND"}}
			for _, c := range commands {
				rows = append(rows, []string{fmt.Sprint(c.Session), c.StartedAt.Local().Format(time.DateTime),
					chatOrDash(c.Chat), projectName(c.Runner, c.Path), c.Label})
			}
			return printTable(cmd.OutOrStdout(), rows)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

func commandsStopCommand() *cobra.Command {
	const short, what = "Stop one command, and tell its chat", "a session's number; see `devspace commands list`"
	return numberCommand("stop SESSION", short, what, func(cmd *cobra.Command, session int64) error {
		commands, err := listCommands(cmd)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(commands, func(c owner.RunningCommand) bool { return c.Session == session })
		if at < 0 {
			return fmt.Errorf("no running command has the session %d; see `devspace commands list`", session)
		}
		c := commands[at]
		_, err = callServer(cmd.Context(), owner.StopCommand, owner.CommandOnRunner{Runner: c.Runner, Command: c.CommandID})
		if err == nil {
			printOut(cmd, "Stopped: %s", printable(c.Label))
		}
		return err
	})
}

func listCommands(cmd *cobra.Command) ([]owner.RunningCommand, error) {
	list, err := callServer(cmd.Context(), owner.ListCommands, api.None{})
	for _, runner := range list.Silent {
		printErr(cmd, "The runner %q did not answer, so its commands are left out.", runner)
	}
	return list.Commands, err
}

func stopEverythingCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "stop-everything",
		Short: "Stop all commands, revoke every grant and paired runner, and sign out of the panel; the server goes on",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			const question = "Stop all commands and revoke everything? " +
				"ChatGPT must then be approved again, and your runners paired again."
			if err := confirmed(cmd, yes, question); err != nil {
				return err
			}
			summary, err := callServer(cmd.Context(), owner.StopEverything, api.None{})
			if errors.Is(err, errNoServer) {
				return fmt.Errorf("%w. Without one, `devspace grants revoke --all` ends every grant", err)
			} else if err == nil {
				printOut(cmd, "%s", summary)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask")
	return cmd
}

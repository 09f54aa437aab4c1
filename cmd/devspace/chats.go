package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"devspace/runner/api"
	"devspace/server/owner"
)

func chatsCommand() *cobra.Command {
	return commandGroup("chats", "Review, pause and take back what chats did",
		chatsListCommand(), chatsStepsCommand(), chatsOutputCommand(), chatsDiffCommand(), chatsUndoCommand(),
		chatsSwitchCommand("pause", "Refuse a chat's patches and commands; reads, and commands that run, go on",
			owner.PauseChat),
		chatsSwitchCommand("unpause", "Let a paused chat go on", owner.UnpauseChat),
		chatsStopCommand(), chatsCommitCommand(), chatsMergeCommand(), chatsDiscardCommand())
}

// chatCommand makes a command whose one argument is a chat's id.
func chatCommand(name, short string, run func(cmd *cobra.Command, id int64) error) *cobra.Command {
	return numberCommand(name+" ID", short, "a chat's id; see `devspace chats list`", run)
}

// numberCommand makes a command whose one argument is a number. what says what any other argument is not.
func numberCommand(use, short, what string, run func(cmd *cobra.Command, n int64) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			n, err := strconv.ParseInt(args[0], 10, 64)
			if err != nil {
				return fmt.Errorf("%q is not %s", args[0], what)
			}
			return run(cmd, n)
		},
	}
}

func chatsListCommand() *cobra.Command {
	var asJSON bool
	query := owner.ChatQuery{Patience: 10 * time.Second}
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List chats, the last active first",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if query.Limit < 1 {
				return errors.New("--limit must be 1 or more")
			}
			chats, err := callServer(cmd.Context(), owner.ListChats, query)
			if err != nil {
				return err
			} else if asJSON {
				return printJSON(cmd.OutOrStdout(), chats)
			} else if len(chats) == 0 {
				printErr(cmd, "No chat has opened a Project yet.")
				return nil
			}
			rows := [][]string{{"ID", "ACTIVE", "TITLE", "PROJECT", "BRANCH", "CHANGES", "STATE"}}
			for _, c := range chats {
				rows = append(rows, []string{fmt.Sprint(c.ID), c.ActiveAt.Local().Format(time.DateTime), c.Title, c.Project,
					cmp.Or(c.Branch, "-"), describeTotals(c.ChangeSummary), describeState(c)})
			}
			return printTable(cmd.OutOrStdout(), rows)
		},
	}
	cmd.Flags().IntVar(&query.Limit, "limit", 50, "show at most this many chats")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

func describeTotals(totals api.ChangeSummary) string {
	return fmt.Sprintf("%s +%d -%d", owner.Count(totals.Files, "file"), totals.Additions, totals.Removals)
}

func chatOrDash(id int64) string {
	if id == 0 {
		return "-"
	}
	return fmt.Sprint(id)
}

func describeState(c owner.Chat) string {
	var states []string
	if c.Paused {
		states = append(states, "paused")
	}
	if c.Tests != "" {
		states = append(states, "tests "+c.Tests)
	} else if c.LastExitCode != nil {
		states = append(states, fmt.Sprint("exit ", *c.LastExitCode))
	}
	if c.Running {
		states = append(states, "running")
	}
	if c.State != "" {
		states = append(states, string(c.State))
	}
	return strings.Join(states, ", ")
}

func chatsStepsCommand() *cobra.Command {
	var asJSON bool
	var limit int
	const short = "List a chat's patches, commands and undos, newest first"
	cmd := chatCommand("steps", short, func(cmd *cobra.Command, id int64) error {
		if limit < 1 {
			return errors.New("--limit must be 1 or more")
		}
		steps, err := callServer(cmd.Context(), owner.ListSteps, owner.StepsQuery{Chat: id, Limit: limit})
		if err != nil {
			return err
		} else if asJSON {
			return printJSON(cmd.OutOrStdout(), steps)
		}
		rows := [][]string{{"STEP", "TIME", "FILES", "RESULT", "WHAT"}}
		for _, step := range steps {
			result := "-"
			if step.UndoneBy != "" {
				result = "taken back"
			} else if step.Ending != nil {
				result = step.Ending.Describe()
			}
			rows = append(rows, []string{fmt.Sprint(step.Number), step.Started.Local().Format(time.DateTime),
				fmt.Sprint(step.FileCount()), result, step.Title(steps)})
		}
		return printTable(cmd.OutOrStdout(), rows)
	})
	cmd.Flags().IntVar(&limit, "limit", 100, "show at most this many steps")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

func chatsSwitchCommand(name, short string, method api.Method[int64, api.None]) *cobra.Command {
	return chatCommand(name, short, func(cmd *cobra.Command, id int64) error {
		_, err := callServer(cmd.Context(), method, id)
		if err == nil {
			printOut(cmd, "Chat %d is %sd.", id, name)
		}
		return err
	})
}

func chatsStopCommand() *cobra.Command {
	return chatCommand("stop", "Stop a chat's running commands", func(cmd *cobra.Command, id int64) error {
		stopped, err := callServer(cmd.Context(), owner.StopChat, id)
		if err == nil {
			printOut(cmd, "Commands stopped: %d", stopped)
		}
		return err
	})
}

// confirmed returns nil if --yes was given, or the Owner says yes on a terminal.
func confirmed(cmd *cobra.Command, yes bool, question string) error {
	if yes {
		return nil
	} else if !onTerminal(cmd) {
		return errors.New("nothing was changed: add --yes to go on")
	}
	return withPrompter(cmd, func(p prompter) error {
		if yes, err := p.confirm(printable(question)); err != nil || !yes {
			return cmp.Or(err, errCancelled)
		}
		return nil
	})
}

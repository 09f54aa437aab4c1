package main

import (
	"cmp"
	"errors"
	"fmt"
	"path"

	"github.com/spf13/cobra"

	"devspace/server/owner"
)

func worktreesCommand() *cobra.Command {
	return commandGroup("worktrees", "List and remove the worktrees on the attached runners",
		worktreesListCommand(),
		worktreeCommand("remove", "Remove a worktree with its ignored files, unless it holds work that is not merged",
			func(cmd *cobra.Command, action owner.WorktreeAction) (string, error) {
				_, err := callServer(cmd.Context(), owner.RemoveWorktree, action)
				return "The worktree is removed.", err
			}),
		worktreeCommand("discard", "Delete a worktree and its branch, whatever they hold",
			func(cmd *cobra.Command, action owner.WorktreeAction) (string, error) {
				discarded, err := callServer(cmd.Context(), owner.DiscardWorktree, action)
				return owner.DescribeDiscard(discarded), err
			}))
}

func worktreesListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list", Short: "List worktrees with their size, and what removing each would lose", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			trees, err := listWorktrees(cmd, "")
			if err != nil {
				return err
			} else if asJSON {
				return printJSON(cmd.OutOrStdout(), trees)
			} else if len(trees) == 0 {
				printErr(cmd, "The attached runners have no worktrees.")
				return nil
			}
			return printWorktrees(cmd, trees)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

// worktreeCommand makes a command that shows one worktree, asks, and then acts on it.
func worktreeCommand(
	name, short string, act func(*cobra.Command, owner.WorktreeAction) (done string, err error),
) *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use: name + " ID", Short: short, Long: short + ". The start of an id is enough.", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == "" {
				return errors.New("the id is empty; see `devspace worktrees list`")
			}
			trees, err := listWorktrees(cmd, args[0])
			if err != nil {
				return err
			} else if len(trees) != 1 {
				return fmt.Errorf("%d worktrees have an id that starts with %q; see `devspace worktrees list`",
					len(trees), args[0])
			}
			if err := printWorktrees(cmd, trees); err != nil {
				return err
			}
			if err := confirmed(cmd, yes, "Stop its commands and "+name+" it? This cannot be undone."); err != nil {
				return err
			}
			done, err := act(cmd, owner.WorktreeAction{ID: trees[0].ID, Runner: trees[0].Runner})
			if err == nil {
				printOut(cmd, "%s", done)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask")
	return cmd
}

func listWorktrees(cmd *cobra.Command, id string) ([]owner.ListedWorktree, error) {
	list, err := callServer(cmd.Context(), owner.ListWorktrees, id)
	for _, runner := range list.Silent {
		printErr(cmd, "The runner %q did not answer, so its worktrees are left out.", runner)
	}
	return list.Trees, err
}

func printWorktrees(cmd *cobra.Command, trees []owner.ListedWorktree) error {
	rows := [][]string{{"ID", "SIZE", "PROJECT", "BRANCH", "CHAT", "TITLE", "HOLDS"}}
	for _, tree := range trees {
		size := owner.DescribeSize(tree.Bytes)
		if tree.Path == "" {
			rows = append(rows, []string{tree.ID, size, "-", "-", "-", "-", "unknown: no record of " + tree.Dir})
			continue
		}
		holds := cmp.Or(tree.Problem, owner.DescribeLosses(tree.Unmerged, tree.Uncommitted, tree.Ignored), "nothing")
		rows = append(rows,
			[]string{tree.ID, size, path.Base(tree.Path), tree.Branch, fmt.Sprint(tree.Chat), tree.Title, holds})
	}
	return printTable(cmd.OutOrStdout(), rows)
}

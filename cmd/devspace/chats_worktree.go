package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"devspace/server/owner"
)

func chatsCommitCommand() *cobra.Command {
	var message string
	const short = "Commit the uncommitted files of a chat's worktree on its branch, without merging"
	cmd := chatCommand("commit", short, func(cmd *cobra.Command, id int64) error {
		if message == "" {
			return errors.New("give the commit's message with --message")
		}
		tree, err := callServer(cmd.Context(), owner.WorktreeOfChat, id)
		if err != nil {
			return err
		} else if tree.Dir == "" {
			return errors.New("nothing was committed, because that chat's worktree has been removed")
		} else if tree.UncommittedCount == 0 {
			printOut(cmd, "There is nothing to commit.")
			return nil
		}
		_, err = callServer(cmd.Context(), owner.CommitWorktree, owner.WorktreeAction{ID: tree.ID, Message: message})
		if err == nil {
			printOut(cmd, "Committed %s on %s: %s", owner.Count(tree.UncommittedCount, "file"), printable(tree.Branch),
				printable(strings.Join(tree.Uncommitted, ", ")))
		}
		return err
	})
	cmd.Flags().StringVar(&message, "message", "", "the commit's `message`")
	return cmd
}

func chatsMergeCommand() *cobra.Command {
	var message string
	var yes bool
	const short = "Merge a chat's worktree into the Project's branch"
	cmd := chatCommand("merge", short, func(cmd *cobra.Command, id int64) error {
		tree, err := printWorktree(cmd, id)
		if err != nil {
			return err
		} else if tree.UncommittedCount > 0 && message == "" {
			return fmt.Errorf("nothing was merged, because the worktree has %s: add --commit MESSAGE",
				owner.Count(tree.UncommittedCount, "uncommitted file"))
		}
		if err := confirmed(cmd, yes, "Merge that into "+cmp.Or(tree.Target, "the Project")+"?"); err != nil {
			return err
		}
		action := owner.WorktreeAction{ID: tree.ID, Message: message, Target: tree.Target}
		if tree.UncommittedCount > 0 {
			if _, err := callServer(cmd.Context(), owner.CommitWorktree, action); err != nil {
				return err
			}
			if tree, err = callServer(cmd.Context(), owner.WorktreeOfChat, id); err != nil {
				return err
			}
		}
		action.Tip = tree.Tip
		merged, err := callServer(cmd.Context(), owner.MergeWorktree, action)
		if err == nil {
			printOut(cmd, "%s", printable(owner.DescribeMerge(merged, action.Target)))
		}
		return err
	})
	cmd.Flags().StringVar(&message, "commit", "", "first commit the worktree's uncommitted files with this `message`")
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask")
	return cmd
}

func chatsDiscardCommand() *cobra.Command {
	var yes bool
	const short = "Delete a chat's worktree and its branch, for good"
	cmd := chatCommand("discard", short, func(cmd *cobra.Command, id int64) error {
		tree, err := printWorktree(cmd, id)
		if err != nil {
			return err
		}
		if err := confirmed(cmd, yes, "Delete the worktree and its branch? This cannot be undone."); err != nil {
			return err
		}
		discarded, err := callServer(cmd.Context(), owner.DiscardWorktree, owner.WorktreeAction{ID: tree.ID})
		if err == nil {
			printOut(cmd, "%s", owner.DescribeDiscard(discarded))
		}
		return err
	})
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask")
	return cmd
}

// printWorktree shows what a chat's worktree holds that the Project does not.
func printWorktree(cmd *cobra.Command, id int64) (owner.Worktree, error) {
	tree, err := callServer(cmd.Context(), owner.WorktreeOfChat, id)
	if err != nil {
		return tree, err
	}
	printOut(cmd, "Branch %s, with commits that the Project lacks: %d", printable(tree.Branch), tree.Ahead)
	for _, commit := range tree.Commits[:min(len(tree.Commits), tree.Ahead)] {
		printOut(cmd, "  %.8s %s", commit.ID, printable(commit.Subject))
	}
	if tree.UncommittedCount > 0 {
		printOut(cmd, "Uncommitted (%d): %s", tree.UncommittedCount, printable(strings.Join(tree.Uncommitted, ", ")))
	}
	if tree.IgnoredCount > 0 {
		printOut(cmd, "Ignored (%d): %s", tree.IgnoredCount, printable(strings.Join(tree.Ignored, ", ")))
	}
	return tree, nil
}

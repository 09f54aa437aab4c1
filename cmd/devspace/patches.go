package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"devspace/server/owner"
)

func patchesCommand() *cobra.Command {
	return commandGroup("patches", "List, undo and redo single patches, also those that an earlier release applied",
		patchesListCommand(),
		patchCommand("show", "Print a patch's diff", func(cmd *cobra.Command, _ int64, patch owner.PatchDetail) error {
			if printPatch(cmd, patch); patch.Undone {
				printErr(cmd, "This patch is undone.")
			}
			return nil
		}),
		patchesUndoCommand("undo", "Take back all of a patch or none of it, after showing it", false),
		patchesUndoCommand("redo", "Make an undone patch's changes again, after showing them", true))
}

func patchesListCommand() *cobra.Command {
	var asJSON bool
	var limit int32
	cmd := &cobra.Command{
		Use: "list", Short: "List the patches of all chats, newest first", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if limit < 1 {
				return errors.New("--limit must be 1 or more")
			}
			patches, err := callServer(cmd.Context(), owner.ListPatches, int(limit))
			if err != nil {
				return err
			} else if asJSON {
				return printJSON(cmd.OutOrStdout(), patches)
			} else if len(patches) == 0 {
				printErr(cmd, "No patch is on record.")
				return nil
			}
			rows := [][]string{{"ID", "TIME", "CHAT", "PROJECT", "CHANGES", "FIRST FILE"}}
			for _, p := range patches {
				first := "-"
				if len(p.Changes) > 0 {
					first = p.Changes[0].Path
				}
				rows = append(rows, []string{fmt.Sprint(p.ID), p.Time.Local().Format(time.DateTime), chatOrDash(p.Chat),
					projectName(p.Runner, p.Path), describeTotals(p.ChangeSummary), first})
			}
			return printTable(cmd.OutOrStdout(), rows)
		},
	}
	cmd.Flags().Int32Var(&limit, "limit", 50, "show at most this `number` of patches")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

// patchCommand makes a command whose one argument is the id of a patch that its runner still has.
func patchCommand(name, short string, run func(*cobra.Command, int64, owner.PatchDetail) error) *cobra.Command {
	const what = "a patch's id; see `devspace patches list`"
	return numberCommand(name+" ID", short, what, func(cmd *cobra.Command, id int64) error {
		patch, err := callServer(cmd.Context(), owner.DescribePatch, id)
		if err != nil {
			return err
		} else if !patch.Kept {
			return errors.New("that patch's diff and the data to undo it are no longer kept")
		}
		return run(cmd, id, patch)
	})
}

func printPatch(cmd *cobra.Command, patch owner.PatchDetail) {
	if printText(cmd, patch.Diff); patch.Truncated {
		printErr(cmd, "The diff is too large to show in full. An undo still covers all of it.")
	}
}

func patchesUndoCommand(name, short string, redo bool) *cobra.Command {
	var yes bool
	question, done, needless, reverse := "Take back these changes?", "Undone", "That patch is undone already.", "redo"
	if redo {
		question, done, needless, reverse = "Make these changes again?", "Redone", "That patch is not undone.", "undo"
	}
	cmd := patchCommand(name, short, func(cmd *cobra.Command, id int64, patch owner.PatchDetail) error {
		if patch.Undone != redo {
			printOut(cmd, "%s", needless)
			return nil
		}
		if printPatch(cmd, patch); patch.InWorktree {
			printErr(cmd, "It was applied in a worktree. The commits on its branch stay as they are.")
		}
		if err := confirmed(cmd, yes, question); err != nil {
			return err
		}
		_, err := callServer(cmd.Context(), owner.UndoPatch, owner.PatchUndo{ID: id, Redo: redo})
		if err == nil {
			printOut(cmd, "%s. To reverse this: devspace patches %s %d", done, reverse, id)
		}
		return err
	})
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask")
	return cmd
}

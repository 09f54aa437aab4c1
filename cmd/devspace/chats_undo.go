package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/server/owner"
)

func chatsDiffCommand() *cobra.Command {
	const short = "Print the net diff of a chat's patches and commands"
	return chatCommand("diff", short, func(cmd *cobra.Command, id int64) error {
		return eachPage(func(files api.FileRange) (api.DiffPage, error) {
			page, err := callServer(cmd.Context(), owner.DiffChat, owner.DiffQuery{Chat: id, Files: files})
			for _, file := range page.Files {
				if file.Shared {
					printErr(cmd, "Left out, as it may not be this chat's change: %s", printable(file.Path))
				} else {
					printFileDiff(cmd, file)
				}
			}
			return page, err
		})
	})
}

// eachPage calls show for every page of a diff.
func eachPage(show func(api.FileRange) (api.DiffPage, error)) error {
	for files := (api.FileRange{Limit: 500}); ; {
		page, err := show(files)
		if files.Offset = page.NextOffset; err != nil || files.Offset == 0 {
			return err
		}
	}
}

// printText spells out control characters for a terminal. A pipe gets the bytes, so that git apply can read them.
func printText(cmd *cobra.Command, text string) {
	if isTerminal(cmd.OutOrStdout()) {
		for line := range strings.Lines(text) {
			printOut(cmd, "%s", clip.Visible(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")))
		}
	} else {
		_, _ = io.WriteString(cmd.OutOrStdout(), text)
	}
}

func printFileDiff(cmd *cobra.Command, file api.FileDiff) {
	printText(cmd, file.Patch)
	if file.Truncated {
		printErr(cmd, "The diff of %s is too long, and was cut.", printable(file.Path))
	} else if file.NoCopy {
		printErr(cmd, "%s was %s, but no copy was kept to compare.", printable(file.Path), file.Change)
	}
}

func chatsUndoCommand() *cobra.Command {
	var u owner.Undo
	var yes bool
	cmd := chatCommand("undo", "Take back a chat's changes, after a preview", func(cmd *cobra.Command, id int64) error {
		for name, number := range map[string]int{"step": u.Step, "from": u.From} {
			if cmd.Flags().Changed(name) && number < 1 {
				return fmt.Errorf("--%s takes a step's number, from 1; see `devspace chats steps %d`", name, id)
			}
		}
		if cmd.Flags().Changed("file") && u.Path == "" {
			return errors.New("--file needs a path")
		}
		u.Chat = id
		preview, err := printPreview(cmd, u)
		if err != nil {
			return err
		} else if preview.Empty() {
			printOut(cmd, "There is nothing to take back.")
			return nil
		}
		if err := confirmed(cmd, yes, "Change the files as shown?"); err != nil {
			return err
		}
		u.Digest = preview.Digest
		undone, err := callServer(cmd.Context(), owner.TakeBack, u)
		if err != nil {
			return err
		}
		printOut(cmd, "Files restored: %d. The chat is told with its next call.", undone.FileCount())
		if undone.Number > 0 {
			printOut(cmd, "To reverse this: devspace chats undo %d --step %d", id, undone.Number)
		}
		return nil
	})
	flags := cmd.Flags()
	flags.IntVar(&u.Step, "step", 0, "only the step with this `number`; if that is an undo, this is its redo")
	flags.IntVar(&u.From, "from", 0, "restore to before the step with this `number`")
	flags.StringVar(&u.Path, "file", "", "only the file with this `path` in the Project")
	flags.BoolVar(&yes, "yes", false, "do not ask")
	cmd.MarkFlagsMutuallyExclusive("step", "from")
	return cmd
}

// printPreview prints all that an undo would do, and returns its first page.
func printPreview(cmd *cobra.Command, u owner.Undo) (first owner.Preview, err error) {
	err = eachPage(func(files api.FileRange) (api.DiffPage, error) {
		u.Files = files
		preview, err := callServer(cmd.Context(), owner.PreviewUndo, u)
		if files.Offset == 0 {
			first = preview
		}
		for _, file := range preview.Files {
			printFileDiff(cmd, file)
		}
		return preview.DiffPage, err
	})
	if len(first.Conflicts) > 0 {
		return first, fmt.Errorf("nothing was changed, because the same lines were edited since in %s: "+
			"take back the later change first, or the other files with --file", printable(strings.Join(first.Conflicts, ", ")))
	}
	if len(first.Ignored) > 0 {
		printErr(cmd, "These ignored files are restored too: %s", printable(strings.Join(first.Ignored, ", ")))
	}
	for _, note := range append(first.Notes, first.StillOnBranch) {
		if note != "" {
			printErr(cmd, "%s", printable(note))
		}
	}
	return first, err
}

package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"devspace/runner/api"
	"devspace/server/owner"
)

func chatsOutputCommand() *cobra.Command {
	var number int
	cmd := chatCommand("output", "Print what one of a chat's commands wrote", func(cmd *cobra.Command, id int64) error {
		if number < 1 {
			return fmt.Errorf("--step takes a step's number, from 1; see `devspace chats steps %d`", id)
		}
		steps, err := callServer(cmd.Context(), owner.ListSteps, owner.StepsQuery{Chat: id, Before: number + 1, Limit: 1})
		if err != nil {
			return err
		} else if len(steps) == 0 || steps[0].Number != number {
			return fmt.Errorf("that chat has no step %d; see `devspace chats steps %d`", number, id)
		} else if steps[0].Kind != api.CommandStep {
			return errors.New("that step ran no command")
		}
		for query := (owner.OutputQuery{Chat: id, Command: steps[0].Command}); ; {
			page, err := callServer(cmd.Context(), owner.ReadOutput, query)
			if err != nil || page.Output == nil {
				return err
			}
			if query.Offset == 0 && page.Output.DroppedBytes > 0 {
				printErr(cmd, "%d bytes of this output were not kept.", page.Output.DroppedBytes)
			}
			printText(cmd, page.Output.Text)
			if page.NextOffset <= query.Offset {
				return nil
			}
			query.Offset = page.NextOffset
		}
	})
	cmd.Flags().IntVar(&number, "step", 0, "the command's step, by its `number`")
	return cmd
}

package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"
)

// execute runs the command line. Cobra alone answers `config nope --help` with the help of `config` and success.
func execute(ctx context.Context, root *cobra.Command) error {
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Args = checkHelpTopic
	}
	var unknown error
	printHelp := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		if rest := cmd.Flags().Args(); cmd.HasSubCommands() && len(rest) > 0 {
			unknown = unknownCommand(cmd, rest[0])
		} else {
			printHelp(cmd, args)
		}
	})
	err := root.ExecuteContext(ctx)
	return cmp.Or(err, unknown)
}

// checkHelpTopic makes `help` fail for a name that is no command. Cobra's own prints a note and succeeds.
func checkHelpTopic(cmd *cobra.Command, args []string) error {
	topic, rest, err := cmd.Root().Find(args)
	if err == nil && len(rest) > 0 {
		return unknownCommand(topic, rest[0])
	}
	return err
}

func unknownCommand(parent *cobra.Command, name string) error {
	return fmt.Errorf("unknown command %q for %q; see `%[2]s --help`", name, parent.CommandPath())
}

package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"devspace/server/config"
	"devspace/server/config/password"
)

func passwordCommand() *cobra.Command {
	var onStdin bool
	reset := &cobra.Command{
		Use:   "reset",
		Short: "Set a new Owner password, which ends every grant",
		Long: "Set a new Owner password, which ends every grant.\n\n" +
			"On a terminal it asks for one. Otherwise it generates one and prints it.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if config.Process(config.PasswordVariable) != "" {
				return fmt.Errorf("the Owner password comes from %s: change or unset it there, and restart the server",
					config.PasswordVariable)
			}
			settings, err := config.Process.Load()
			if err != nil {
				return err
			}
			var chosen string
			if onStdin {
				chosen, err = pipedPassword(cmd)
			} else if onTerminal(cmd) {
				err = withPrompter(cmd, func(d prompter) (err error) {
					chosen, err = d.newPassword()
					return err
				})
			}
			if err != nil {
				return err
			}
			return resetPassword(cmd, settings, chosen)
		},
	}
	reset.Flags().BoolVar(&onStdin, "stdin", false, "read the new password from standard input")
	return commandGroup("password", "Manage the Owner password", reset)
}

func resetPassword(cmd *cobra.Command, settings *config.Settings, chosen string) error {
	secret := cmp.Or(chosen, password.New())
	changed, err := config.Process.SetPassword(secret)
	if err != nil {
		return err
	} else if !changed {
		printErr(cmd, "That is already the Owner password. To end every grant, run `devspace grants revoke --all`.")
		return nil
	}
	if chosen == "" {
		printOut(cmd, "Owner password (shown only now): %s", secret)
	}
	// Tokens issued under the old password are already refused. Ending the grants also stops their commands at once.
	if !databaseOptions(settings, nil).Unmade() {
		if _, err := revokeGrants(cmd.Context(), nil, "the Owner password changed"); err != nil {
			printErr(cmd, "Warning: %v. Old tokens are refused already; their commands stop at the server's next sweep.", err)
		}
	}
	printErr(cmd, "The password is changed and every grant has ended. Connect ChatGPT again.")
	return nil
}

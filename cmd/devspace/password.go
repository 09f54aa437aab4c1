package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"devspace/server/config"
)

func passwordCommand() *cobra.Command {
	var onStdin bool
	reset := &cobra.Command{
		Use:   "reset",
		Short: "Set a new Owner password, which ends every grant",
		Long:  "Set a new Owner password, which ends every grant.\n\nOn a terminal it asks for one. Otherwise it generates one and prints it.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if config.Process(config.PasswordVariable) != "" {
				return fmt.Errorf("the Owner password comes from %s: change or unset it there, and restart the server", config.PasswordVariable)
			}
			settings, err := config.Process.Load()
			if err != nil {
				return err
			}
			var chosen string
			if onStdin {
				chosen, err = pipedPassword(cmd)
			} else if onTerminal(cmd) {
				err = converse(cmd, func(d dialogue) (err error) {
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
	password := chosen
	if password == "" {
		password = config.NewPassword()
	}
	changed, err := config.Process.SetPassword(password)
	if err != nil {
		return err
	} else if !changed {
		remark(cmd, "That is already the Owner password. To end every grant, run `devspace grants revoke --all`.")
		return nil
	}
	if chosen == "" {
		say(cmd, "Owner password (shown only now): %s", password)
	}
	// The new epoch already refuses every token. Ending the grants here also stops their commands at once.
	if !databaseOptions(settings, nil).Unmade() {
		if _, err := revokeGrants(cmd.Context(), nil, "the Owner password changed"); err != nil {
			remark(cmd, "Warning: %v. Old tokens are refused already; their commands stop at the server's next sweep.", err)
		}
	}
	remark(cmd, "The password is changed and every grant has ended. Connect ChatGPT again.")
	return nil
}

package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"devspace/db"
	"devspace/runner/api"
	"devspace/server/config"
	"devspace/server/doctor"
)

func doctorCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the installation, and say how to mend what is wrong",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			findings := examine(cmd.Context())
			if !asJSON {
				printFindings(cmd, findings)
			} else if err := printJSON(cmd.OutOrStdout(), findings); err != nil {
				return err
			}
			var failed []string
			for _, f := range findings {
				if f.Health == api.Failing {
					failed = append(failed, f.Check)
				}
			}
			if len(failed) > 0 {
				return fmt.Errorf("checks failed: %s", strings.Join(failed, ", "))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

func examine(ctx context.Context) []api.Finding {
	settings, err := config.Process.Load()
	if err != nil {
		return doctor.BadSettings(err)
	}
	subject := doctor.Subject{Env: config.Process, Settings: settings, Serving: db.ServerRunning(settings.StateDir)}
	options := databaseOptions(settings, nil)
	if unmade, obstacle := options.Unmade(); unmade {
		subject.DatabaseError = obstacle
	} else if database, err := db.Attach(ctx, options); err != nil {
		subject.DatabaseError = err
	} else {
		defer database.Close()
		subject.Pool = database.Pool
	}
	subject.Runners = func(ctx context.Context) []api.Finding {
		if subject.Serving {
			return doctor.AskServer(ctx, config.Process, settings)
		}
		return nil
	}
	return doctor.Run(ctx, subject)
}

func printFindings(cmd *cobra.Command, findings []api.Finding) {
	width := 0
	for _, f := range findings {
		width = max(width, len(f.Check))
	}
	for _, f := range findings {
		lines := strings.Split(f.Detail, "\n")
		if f.Remedy != "" {
			lines = append(lines, "-> "+f.Remedy)
		}
		health, check := f.Health, f.Check
		for _, line := range lines {
			say(cmd, "%-7s  %-*s  %s", health, width, printable(check), printable(line))
			health, check = "", ""
		}
	}
}

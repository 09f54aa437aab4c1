package main

import (
	"context"
	"fmt"
	"os"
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
			findings := runChecks(cmd.Context())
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

func runChecks(ctx context.Context) []api.Finding {
	settings, err := config.Process.Load()
	if err != nil {
		return doctor.BadSettings(err)
	}
	subject := doctor.Subject{Env: config.Process, Settings: settings, Serving: db.ServerRunning(settings.StateDir)}
	options, connect := databaseOptions(settings, nil), db.Attach
	unmade := options.Unmade()
	if unmade {
		// A throwaway database shows that Postgres runs, and leaves the state folder alone.
		if options.StateDir, err = os.MkdirTemp("", "devspace-doctor-"); err != nil {
			return []api.Finding{{Check: doctor.Postgres, Health: api.Failing, Detail: err.Error(),
				Remedy: "Set TMPDIR to a folder that you can write."}}
		}
		defer os.RemoveAll(options.StateDir)
		connect = db.Connect
	}
	database, err := connect(ctx, options)
	if subject.DatabaseError = err; err == nil {
		defer database.Close()
		if !unmade {
			subject.Pool = database.Pool
		}
	}
	subject.Runners = func(ctx context.Context) []api.Finding {
		if subject.Serving {
			return doctor.AskServer(ctx, config.Process, settings)
		}
		if database != nil {
			if version, _ := db.Version(ctx, database.Pool); version == db.LatestVersion() {
				return offlineFindings(ctx, settings, database.Pool)
			}
		}
		return []api.Finding{{Check: "runners", Health: api.Warning, Detail: "Not checked, since that needs the database.",
			Remedy: "Run doctor again once the server has started."}}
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
			printOut(cmd, "%-7s  %-*s  %s", health, width, printable(check), printable(line))
			health, check = "", ""
		}
	}
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"devspace/db/store"
	"devspace/server/config"
	"devspace/server/original"
)

const importUnderCompose = "(cd ~/.local/share/devspace && tar cf - devspace.sqlite*) | " +
	"docker compose exec -T server devspace import -"

func importCommand() *cobra.Command {
	var runner string
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Bring over the original DevSpace's Tasks, clients and audit trail",
		Long: "Bring over the original DevSpace's Tasks, clients and audit trail.\n\n" +
			"FILE is its devspace.sqlite, or - for that file or a tar archive of it on standard input.\n" +
			"FILE is never written, and a second import adds only what is new.",
		Example: "  devspace import ~/.local/share/devspace/devspace.sqlite\n  " + importUnderCompose,
		Args:    cobra.ExactArgs(1),
		RunE: withSettings(func(cmd *cobra.Command, args []string, settings *config.Settings) error {
			data, err := readOriginal(cmd, args[0], settings)
			if err != nil {
				return fmt.Errorf("nothing was imported from %s: %w", args[0], err)
			}
			cfg, err := config.Process.Open(io.Discard)
			if err != nil {
				return err
			}
			return withDatabase(cmd.Context(), func(_ *config.Settings, pool *pgxpool.Pool) error {
				target := original.Target{Pool: pool, Settings: settings, Secrets: cfg.Secrets()}
				if target.Runner, err = runnerOfImport(cmd.Context(), pool, settings, runner); err != nil {
					return err
				}
				report, err := original.Import(cmd.Context(), data, target)
				if err != nil {
					return fmt.Errorf("nothing was imported: %w", err)
				}
				printImport(cmd, report, target.Runner)
				if data.MayLackChanges {
					printErr(cmd, "If there is a %s-wal beside that file, it holds the latest changes. To include it:\n  %s",
						original.FileName, importUnderCompose)
				}
				return nil
			})
		}),
	}
	cmd.Flags().StringVar(&runner, "runner", "",
		"`name` of the runner that serves the Tasks' folders (default: the built-in one, or compose's)")
	return cmd
}

func readOriginal(cmd *cobra.Command, name string, settings *config.Settings) (*original.Data, error) {
	if name == "-" {
		if onTerminal(cmd) {
			return nil, errors.New("standard input is a terminal: use " + importUnderCompose)
		}
		return original.Read(cmd.Context(), cmd.InOrStdin())
	}
	data, err := original.ReadFile(cmd.Context(), name)
	if errors.Is(err, fs.ErrNotExist) && underCompose(settings) {
		err = errors.New("the server's container cannot see your files: use " + importUnderCompose)
	}
	return data, err
}

// runnerOfImport returns the runner that the flag names, or else the only one that can be meant.
func runnerOfImport(ctx context.Context, pool *pgxpool.Pool, settings *config.Settings, flag string) (string, error) {
	var names []string
	if settings.Runner.BuiltIn {
		names = append(names, config.BuiltInRunner)
	} else if underCompose(settings) {
		names = append(names, config.ComposeRunner)
	}
	hasOwn := len(names) > 0
	paired, err := store.New(pool).ListRunners(ctx)
	if err != nil {
		return "", fmt.Errorf("list the runners: %w", err)
	}
	for _, runner := range paired {
		if !slices.Contains(names, runner.Name) {
			names = append(names, runner.Name)
		}
	}
	switch {
	case flag == "" && (hasOwn || len(names) == 1):
		return names[0], nil
	case slices.Contains(names, flag):
		return flag, nil
	}
	return "", fmt.Errorf("nothing was imported: give --runner the one of %q that serves the Tasks' folders, "+
		"or pair it first with `devspace runner pair NAME`", names)
}

func printImport(cmd *cobra.Command, report original.Report, runner string) {
	line := func(what string, count original.Count) {
		printOut(cmd, "%s: %d imported, %d here already", what, count.Added, count.Present)
	}
	line("Tasks", report.Tasks)
	line("Clients", report.Clients)
	line("Audit entries", report.AuditEntries)
	printList(cmd, "A chat sees the Tasks once you approve their folder on the runner "+runner+":", report.Folders)
	printList(cmd, "Skipped:", report.Skipped)
}

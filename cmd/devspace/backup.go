package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"devspace/db"
	"devspace/server/audit"
	"devspace/server/config"
)

const notInBackup = "A backup holds the database alone. To move DevSpace, also copy %s: without its master key " +
	"ChatGPT must be approved again. Projects and worktrees are not in it either."

func backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup [FILE]",
		Short: "Write the database to a file: grants, Tasks, Threads and the audit trail",
		Long: "Write the database to a file: grants, Tasks, Threads and the audit trail.\n\n" +
			"FILE is a new file, a folder, or - for standard output. The default is the state folder's backups folder.",
		Example: "  docker compose exec -T server devspace backup - > devspace.zip",
		Args:    cobra.MaximumNArgs(1),
		RunE: withSettings(func(cmd *cobra.Command, args []string, settings *config.Settings) error {
			options := databaseOptions(settings, nil)
			if options.Unmade() {
				return fmt.Errorf("there is no database in %s to back up", settings.StateDir)
			}
			path, err := backupTarget(cmd, settings, args)
			if err != nil {
				return err
			}
			database, err := db.Attach(cmd.Context(), options)
			if err != nil {
				return err
			}
			defer database.Close()
			write := func(w io.Writer) error { return database.Backup(cmd.Context(), w) }
			if path == "-" {
				err = write(cmd.OutOrStdout())
			} else if err = db.SaveFile(path, write); err == nil {
				printOut(cmd, "%s", path)
			}
			if err == nil {
				printErr(cmd, notInBackup, settings.ConfigDir)
			}
			return err
		}),
	}
}

func backupTarget(cmd *cobra.Command, settings *config.Settings, args []string) (string, error) {
	if len(args) == 1 && args[0] == "-" {
		if isTerminal(cmd.OutOrStdout()) {
			return "", errors.New("a terminal would damage the backup: redirect it, and give `docker compose exec` its -T flag")
		}
		return "-", nil
	}
	dated, err := db.NewBackupPath(settings.StateDir, db.Manual)
	if len(args) == 0 {
		return dated, err
	}
	if info, err := os.Stat(args[0]); err == nil && info.IsDir() {
		return filepath.Join(args[0], filepath.Base(dated)), nil
	}
	return args[0], nil
}

func restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restore FILE",
		Short: "Replace the database with a backup, after saving what it holds now",
		Long: "Replace the database with a backup, after saving what it holds now.\n\n" +
			"FILE may be - for standard input. A backup from an older release is migrated. If anything fails, nothing changes.",
		Example: "  docker compose exec -T server devspace restore - < devspace.zip",
		Args:    cobra.ExactArgs(1),
		RunE: withSettings(func(cmd *cobra.Command, args []string, settings *config.Settings) error {
			file, err := openBackup(cmd, settings, args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			archive, err := db.ReadArchive(file)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			database, err := db.Attach(cmd.Context(), databaseOptions(settings, nil))
			if err != nil {
				return err
			}
			defer database.Close()
			replaced, err := database.Restore(cmd.Context(), archive)
			if err != nil {
				return fmt.Errorf("nothing was restored: %w", err)
			}
			taken := archive.CreatedAt.Local().Format(time.DateTime)
			printOut(cmd, "Restored the backup of %s.", taken)
			if replaced != "" {
				printOut(cmd, "What it replaced is in %s", replaced)
			}
			printErr(cmd, "Grants and runners revoked since then are back: "+
				"check `devspace grants list` and `devspace runner list`.\n"+
				"They work only with the master key and password of that time, from auth.json.")
			entry := audit.Entry{Event: "database_restored", Detail: "from the backup of " + taken}
			return auditOwner(cmd.Context(), settings, database.Pool, entry)
		}),
	}
}

// openBackup copies standard input to an unlinked temporary file, since a zip is read from its end.
func openBackup(cmd *cobra.Command, settings *config.Settings, path string) (*os.File, error) {
	if path != "-" {
		return os.Open(path)
	}
	if onTerminal(cmd) {
		return nil, errors.New("standard input is a terminal: " +
			"redirect the backup into it, and give `docker compose exec` its -T flag")
	}
	if err := os.MkdirAll(settings.StateDir, 0o700); err != nil {
		return nil, err
	}
	spool, err := os.CreateTemp(settings.StateDir, ".restore-")
	if err != nil {
		return nil, err
	}
	if err = os.Remove(spool.Name()); err == nil {
		_, err = io.Copy(spool, cmd.InOrStdin())
	}
	if err != nil {
		return nil, errors.Join(err, spool.Close())
	}
	return spool, nil
}

package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"devspace/db"
	"devspace/runner/api"
	"devspace/runner/api/disk"
	"devspace/server/config"
)

// BadSettings is the finding for settings that do not load.
func BadSettings(err error) []api.Finding {
	return failing(Settings, "Correct it there, or with `devspace config set`.", "%v", err)
}

func (s Subject) settings(context.Context) (findings []api.Finding) {
	form, err := s.Env.Form(s.Settings)
	if err != nil {
		return BadSettings(err)
	}
	file := filepath.Join(s.Settings.ConfigDir, config.ConfigFile)
	if len(form.Unknown) > 0 {
		findings = warning(Settings, "Check their spelling against `devspace config get`.",
			"%s has keys that are not used: %s.", file, strings.Join(form.Unknown, ", "))
	}
	for _, v := range form.Values {
		if v.Pending {
			findings = append(findings, warning(Settings, "Restart the server.", "The new value of %s is not in use yet.", v.Key)...)
		}
	}
	if len(findings) == 0 {
		return healthy(Settings, "%s and the environment are valid.", file)
	}
	return findings
}

func (s Subject) password(context.Context) []api.Finding {
	secrets, err := s.Env.LoadSecrets()
	switch {
	case err != nil && !errors.Is(err, config.ErrNoMasterKey):
		return failing(Password, "Correct it there, or put back your copy of auth.json.", "%v", err)
	case s.Env(config.PasswordVariable) != "":
		return healthy(Password, "The Owner password comes from %s.", config.PasswordVariable)
	case err != nil || !secrets.HasPassword():
		return warning(Password, "Run `devspace init`, or start the server, which prints one.", "No Owner password is stored.")
	}
	return healthy(Password, "The Owner password's hash is stored.")
}

func (s Subject) fileModes(context.Context) (findings []api.Finding) {
	dir := s.Settings.ConfigDir
	configFile := os.FileMode(0o022)
	if s.Settings.DatabaseURL != "" && s.Env("DEVSPACE_DATABASE_URL") == "" {
		configFile = 0o077 // it holds the database's URL
	}
	for _, rule := range []struct {
		path      string
		forbidden os.FileMode
		health    api.Health
		wanted    string
	}{
		{dir, 0o022, api.Warning, "700"},
		{filepath.Join(dir, config.ConfigFile), configFile, api.Warning, "600"},
		{filepath.Join(dir, config.AuthFile), 0o077, api.Failing, "600"},
		{s.Settings.StateDir, 0o077, api.Warning, "700"},
	} {
		if info, err := os.Stat(rule.path); err == nil && info.Mode()&rule.forbidden != 0 {
			findings = append(findings, finding(rule.health, FileModes, fmt.Sprintf("Run `chmod %s` on it.", rule.wanted),
				"%s is open to other users (mode %03o).", rule.path, info.Mode().Perm())...)
		}
	}
	if len(findings) == 0 {
		return healthy(FileModes, "The secrets and the state are private.")
	}
	return findings
}

func (s Subject) stateDisk(context.Context) []api.Finding {
	return []api.Finding{disk.CheckStateFolder(s.Settings.StateDir)}
}

// roots checks the settings' own roots, which mean a folder here only to the built-in runner.
func (s Subject) roots(context.Context) (findings []api.Finding) {
	if !s.Settings.Runner.BuiltIn {
		return nil
	}
	if len(s.Settings.AllowedRoots) == 0 {
		return warning(Roots, "Run `devspace config add allowedRoots DIR`.", "No root is set, so this machine offers no Project.")
	}
	for _, root := range s.Settings.AllowedRoots {
		if err := CheckRoot(root); err != nil {
			findings = append(findings, failing(Roots, "Restore the folder, or take it out of allowedRoots (DEVSPACE_ALLOWED_ROOTS).", "%v.", err)...)
		} else if reach := BroadRoot(root, s.Env("HOME")); reach != "" {
			findings = append(findings, warning(Roots, "Name the folders that hold your projects instead.", "%s", reach)...)
		}
	}
	if len(findings) == 0 {
		return healthy(Roots, "%s", strings.Join(s.Settings.AllowedRoots, ", "))
	}
	return findings
}

// CheckRoot says why a path cannot serve as a root.
func CheckRoot(root string) error {
	info, err := os.Stat(root)
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s does not exist", root)
	} else if err != nil {
		return err
	} else if !info.IsDir() {
		return fmt.Errorf("%s is not a folder", root)
	}
	folder, err := os.Open(root)
	if err != nil {
		return err
	}
	defer folder.Close()
	if _, err := folder.Readdirnames(1); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// BroadRoot gives a warning for a root that holds the home folder, and "" for any other.
func BroadRoot(root, home string) string {
	resolve := func(path string) string {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			path = target
		}
		return strings.TrimSuffix(path, "/") + "/"
	}
	switch target := resolve(root); {
	case target == "/":
		return "The root " + root + " is the whole file system, with every key and password in it."
	case home != "" && strings.HasPrefix(resolve(home), target):
		return "The root " + root + " takes in your whole home folder, with its SSH keys and browser data."
	}
	return ""
}

func (s Subject) database(ctx context.Context) []api.Finding {
	kind, remedy := "external", "Check that it is running, and that DEVSPACE_DATABASE_URL is right."
	if s.Settings.DatabaseURL == "" {
		kind, remedy = "private", "Mend that; postgres/postgres.log in the state folder says more."
	}
	failed := func(remedy string, err error) []api.Finding {
		if db.DiskFull(err) {
			return failing(Postgres, "Delete files on that disk, or make it larger.",
				"The database's disk is full: %v", err)
		}
		return failing(Postgres, remedy, "%v", err)
	}
	if s.DatabaseError != nil {
		return failed(remedy, s.DatabaseError)
	} else if s.Pool == nil {
		return healthy(Postgres, "Postgres runs here. The server makes its database at the first start.")
	}
	var release, size string
	var durable bool
	err := s.Pool.QueryRow(ctx, `SELECT current_setting('server_version'), pg_size_pretty(pg_database_size(current_database())),
		current_setting('fsync')::boolean AND current_setting('synchronous_commit') <> 'off'`).Scan(&release, &size, &durable)
	if err != nil {
		return failed(remedy, err)
	}
	if err := s.tryDatabaseWrite(ctx); err != nil {
		return failed("See that it is no read-only replica, and that its disk has room.", err)
	}
	findings := healthy(Postgres, "Postgres %s, %s, %s.", release, kind, size)
	if !durable {
		findings = warning(Postgres, "Switch on fsync and synchronous_commit.", "Postgres %s can forget commits in a crash, and an effect could then be repeated.", release)
	}
	return append(findings, s.schema(ctx)...)
}

// insufficientPrivilege is Postgres's code for a role that may not do something.
const insufficientPrivilege = "42501"

// tryDatabaseWrite makes Postgres take 256 KiB of its disk for a moment, since no query tells how much is free.
func (s Subject) tryDatabaseWrite(ctx context.Context) error {
	tx, err := s.Pool.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback(ctx)
	_, err = tx.Exec(ctx, `CREATE TEMPORARY TABLE doctor AS SELECT repeat('x', 1000) FROM generate_series(1, 256)`)
	if answer, ok := errors.AsType[*pgconn.PgError](err); ok && answer.Code == insufficientPrivilege {
		return nil // DevSpace itself needs no temporary tables
	}
	return err
}

func (s Subject) schema(ctx context.Context) []api.Finding {
	version, err := db.Version(ctx, s.Pool)
	switch latest := db.LatestVersion(); {
	case err != nil:
		return failing(Schema, "Give DevSpace's database user its own database.", "%v", err)
	case version > latest:
		return failing(Schema, "Run the newer DevSpace, or `devspace restore` a pre-migration backup.", "Version %d is newer than this release's %d.", version, latest)
	case version < latest:
		return warning(Schema, "Start this release's server, which backs up and migrates.", "Version %d; this release has %d.", version, latest)
	}
	return healthy(Schema, "Version %d.", version)
}

func (s Subject) backups(context.Context) []api.Finding {
	saved := db.Backups(s.Settings.StateDir, db.PreMigration)
	if len(saved) == 0 {
		return healthy(Backups, "There is no pre-migration backup; an upgrade makes one.")
	}
	newest := saved[len(saved)-1]
	file, err := os.Open(newest)
	if err == nil {
		defer file.Close()
		_, err = db.ReadArchive(file)
	}
	if err != nil {
		return warning(Backups, "Make a new one with `devspace backup`.", "The newest pre-migration backup, %s, cannot be used: %v.", newest, err)
	}
	return healthy(Backups, "The newest pre-migration backup is %s", newest)
}

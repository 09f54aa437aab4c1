package doctor

import (
	"cmp"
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
	"devspace/runner/api/paths"
	"devspace/server/config"
)

// BadSettings is the finding for settings that do not load.
func BadSettings(err error) []api.Finding {
	return failing("settings", "Correct it there, or with `devspace config set`.", "%v", err)
}

func (s Subject) settings(context.Context) (findings []api.Finding) {
	form, err := s.Env.Form(s.Settings)
	if err != nil {
		return BadSettings(err)
	}
	file := filepath.Join(s.Settings.ConfigDir, config.ConfigFile)
	if len(form.Unknown) > 0 {
		findings = warning("settings", "Check their spelling against `devspace config get`.",
			"%s has keys that are not used: %s.", file, strings.Join(form.Unknown, ", "))
	}
	for _, v := range form.Values {
		if v.Pending {
			findings = append(findings, warning("settings", "Restart the server.",
				"The new value of %s is not in use yet.", v.Key)...)
		}
	}
	if len(findings) == 0 {
		return healthy("settings", "%s and the environment are valid.", file)
	}
	return findings
}

func (s Subject) password(context.Context) []api.Finding {
	secrets, err := s.Env.LoadSecrets()
	switch {
	case err != nil && !errors.Is(err, config.ErrNoMasterKey):
		return failing("password", "Correct it there, or put back your copy of auth.json.", "%v", err)
	case s.Env(config.PasswordVariable) != "":
		return healthy("password", "The Owner password comes from %s.", config.PasswordVariable)
	case err != nil || !secrets.HasPassword():
		return warning("password", "Run `devspace init`, or start the server, which prints one.", "No Owner password is stored.")
	}
	return healthy("password", "The Owner password's hash is stored.")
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
			findings = append(findings, finding(rule.health, "file modes", fmt.Sprintf("Run `chmod %s` on it.", rule.wanted),
				"%s is open to other users (mode %03o).", rule.path, info.Mode().Perm())...)
		}
	}
	if len(findings) == 0 {
		return healthy("file modes", "The secrets and the state are private.")
	}
	return findings
}

func (s Subject) stateDisk(context.Context) []api.Finding {
	return []api.Finding{disk.CheckStateFolder(s.Settings.StateDir)}
}

// roots checks allowedRoots. They are folders on this machine only when the runner is built in.
func (s Subject) roots(context.Context) (findings []api.Finding) {
	if !s.Settings.Runner.BuiltIn {
		return nil
	}
	if len(s.Settings.AllowedRoots) == 0 {
		return warning("roots", "Run `devspace config add allowedRoots DIR`.", "No root is set, so this machine offers no Project.")
	}
	for _, root := range s.Settings.AllowedRoots {
		if err := CheckRoot(root); err != nil {
			const remedy = "Restore the folder, or take it out of allowedRoots (DEVSPACE_ALLOWED_ROOTS)."
			findings = append(findings, failing("roots", remedy, "%v.", err)...)
		} else if reach := BroadRoot(root, s.Env("HOME")); reach != "" {
			findings = append(findings, warning("roots", "Name the folders that hold your projects instead.", "%s", reach)...)
		}
	}
	if len(findings) == 0 {
		return healthy("roots", "%s", strings.Join(s.Settings.AllowedRoots, ", "))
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
		target, _ := filepath.EvalSymlinks(path)
		return cmp.Or(target, path)
	}
	switch target := resolve(root); {
	case target == "/":
		return "The root " + root + " is the whole file system, with every key and password in it."
	case home != "" && paths.Within(resolve(home), target):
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
		findings = warning(Postgres, "Switch on fsync and synchronous_commit.",
			"Postgres %s can forget commits in a crash, and an effect could then be repeated.", release)
	}
	return append(findings, s.schema(ctx)...)
}

// tryDatabaseWrite makes Postgres take 256 KiB of its disk for a moment, since no query tells how much is free.
func (s Subject) tryDatabaseWrite(ctx context.Context) error {
	tx, err := s.Pool.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback(ctx)
	_, err = tx.Exec(ctx, `CREATE TEMPORARY TABLE doctor AS SELECT repeat('x', 1000) FROM generate_series(1, 256)`)
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == "42501" { // insufficient_privilege
		return nil // DevSpace itself needs no temporary tables
	}
	return err
}

func (s Subject) schema(ctx context.Context) []api.Finding {
	version, err := db.Version(ctx, s.Pool)
	switch latest := db.LatestVersion(); {
	case err != nil:
		return failing("schema", "Give DevSpace's database user its own database.", "%v", err)
	case version > latest:
		return failing("schema", "Run the newer DevSpace, or `devspace restore` a pre-migration backup.",
			"Version %d is newer than this release's %d.", version, latest)
	case version < latest:
		return warning("schema", "Start this release's server, which backs up and migrates.",
			"Version %d; this release has %d.", version, latest)
	}
	return healthy("schema", "Version %d.", version)
}

func (s Subject) backups(context.Context) []api.Finding {
	saved := db.Backups(s.Settings.StateDir, db.PreMigration)
	if len(saved) == 0 {
		return healthy("backups", "There is no pre-migration backup; an upgrade makes one.")
	}
	newest := saved[len(saved)-1]
	file, err := os.Open(newest)
	if err == nil {
		defer file.Close()
		_, err = db.ReadArchive(file)
	}
	if err != nil {
		return warning("backups", "Make a new one with `devspace backup`.",
			"The newest pre-migration backup, %s, cannot be used: %v.", newest, err)
	}
	return healthy("backups", "The newest pre-migration backup is %s", newest)
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"devspace/db"
	"devspace/runner"
	"devspace/runner/git/worktree"
	"devspace/runner/sandbox"
	"devspace/server/config"
	"devspace/server/original"
)

const composeUninstall = "to remove a compose stack, run `docker compose stop runner`, then, " +
	"with your DEVSPACE_ROOT, `docker compose run --rm --no-deps runner devspace uninstall`, " +
	"and last `docker compose --profile tunnel --profile funnel down -v`"

func uninstallCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove DevSpace's services, settings and state, after showing what they are",
		Long: "Remove DevSpace's services, settings and state, after showing what they are.\n\n" +
			"It never removes a Project, a branch, or a worktree with uncommitted work.",
		Args: cobra.NoArgs,
		RunE: withSettings(func(cmd *cobra.Command, _ []string, settings *config.Settings) error {
			if underCompose(settings) && !settings.Runner.InContainer {
				return errors.New("the server has no worktrees to release: " + composeUninstall)
			}
			plan, err := planUninstall(cmd.Context(), settings)
			if err != nil {
				return err
			}
			if len(plan.removed) == 0 {
				printOut(cmd, "Nothing of DevSpace's is left to remove in %s or %s.", settings.ConfigDir, settings.StateDir)
				return nil
			}
			printList(cmd, "This removes:", plan.removed)
			printList(cmd, "It keeps:", slices.Concat(describeKept(plan.keptWorktrees), plan.kept))
			if !yes && onTerminal(cmd) {
				err = withPrompter(cmd, func(d prompter) (err error) {
					yes, err = d.confirm("Remove these?")
					return err
				})
			}
			if err != nil || !yes {
				printOut(cmd, "Nothing was removed. To go ahead without a question, add --yes.")
				return err
			}
			return plan.run(cmd)
		}),
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask")
	return cmd
}

// uninstallPlan names each thing that it removes, since the two folders may hold files of the user's too.
type uninstallPlan struct {
	settings *config.Settings
	services []loginService
	runners  []runner.Uninstall
	paths    []string
	// folders are removed if that leaves them empty.
	folders []string

	// removed and kept describe the plan.
	removed, kept []string
	keptWorktrees []worktree.Installed
}

func planUninstall(ctx context.Context, settings *config.Settings) (*uninstallPlan, error) {
	p := &uninstallPlan{settings: settings, kept: []string{"your Projects, and every branch"}}
	for _, name := range []string{serverService, runnerService} {
		if service, err := findLoginService(runtime.GOOS, name); err == nil && service.installed() {
			p.services = append(p.services, service)
			p.removed = append(p.removed, fmt.Sprintf("%s: the %s's service, which is stopped", service.path, name))
		}
	}
	if db.ServerRunning(settings.StateDir) {
		p.removed = append(p.removed, "the running server, which is stopped with its commands")
	}
	for _, builtIn := range []bool{true, false} {
		if err := p.addRunner(ctx, runnerDir(settings, builtIn)); err != nil {
			return nil, err
		}
	}
	p.addServerFiles()
	if len(p.runners) > 0 {
		p.kept = append(p.kept, "the cache volumes of container mode, if you used it: "+
			"`docker volume ls --filter label="+sandbox.ProjectLabel+"`")
	}
	if self, err := os.Executable(); err == nil && !settings.Runner.InContainer {
		p.kept = append(p.kept,
			fmt.Sprintf("the programs %s and %s beside it, which you delete last", self, supervisorName))
	}
	return p, nil
}

func (p *uninstallPlan) addRunner(ctx context.Context, dir string) error {
	u := runner.Uninstall{Roots: p.settings.AllowedRoots, Options: runner.Options{
		Dir: dir, Hidden: p.settings.HiddenPaths, InContainer: p.settings.Runner.InContainer,
		Log: slog.New(slog.DiscardHandler),
	}}
	worktrees, err := u.Worktrees(ctx)
	// Locks outlive a folder that was deleted by hand, and an uninstall that could not see their repository.
	if !u.Present() && !slices.ContainsFunc(worktrees, worktree.Installed.Locked) {
		return nil
	} else if err != nil {
		return err
	}
	p.runners = append(p.runners, u)
	p.removed = append(p.removed, dir+": a runner's commands, output, undo data and token")
	for _, w := range worktrees {
		if w.Keep != "" {
			p.keptWorktrees = append(p.keptWorktrees, w)
		} else {
			p.removed = append(p.removed, fmt.Sprintf("%s: a clean worktree, with its ignored files; its branch %s stays",
				w.Dir, w.Branch))
		}
	}
	return nil
}

func (p *uninstallPlan) addServerFiles() {
	s := p.settings
	add := func(path, about string) {
		if _, err := os.Lstat(path); err == nil {
			if p.paths = append(p.paths, path); about != "" {
				p.removed = append(p.removed, path+": "+about)
			}
		}
	}
	database, others := db.StateFiles(s.StateDir)
	add(database, "the database, with its grants, Tasks and audit trail (`devspace backup` saves it)")
	if database != "" {
		p.folders = append(p.folders, filepath.Dir(database))
	}
	p.folders = append(p.folders, db.BackupFolder(s.StateDir), s.StateDir, s.ConfigDir)
	for _, backup := range slices.Concat(db.Backups(s.StateDir, db.PreMigration), db.Backups(s.StateDir, db.PreRestore)) {
		add(backup, "an automatic backup")
	}
	for _, path := range append(others, s.TunnelFile(), s.SessionsFile()) {
		add(path, "")
	}
	if s.DatabaseURL != "" {
		p.kept = append(p.kept, "the database that databaseUrl names: drop it yourself")
	}
	for _, backup := range db.Backups(s.StateDir, db.Manual) {
		p.kept = append(p.kept, backup+": a backup of yours")
	}
	if file := originalSharing(s); file != "" {
		p.kept = append(p.kept, file+" and the files in "+s.ConfigDir+", which the original DevSpace uses too")
		return
	}
	for _, file := range [][2]string{
		{config.AuthFile, "the Owner password's hash, and the master key, which the grants in a backup need"},
		{config.ConfigFile, "the settings"},
	} {
		// Both names are common, so in a shared folder the file may be another program's.
		path := filepath.Join(s.ConfigDir, file[0])
		if foreign, err := config.Process.ForeignKeys(file[0]); err != nil {
			p.kept = append(p.kept, fmt.Sprintf("%s, which may not be DevSpace's: %v", path, err))
		} else if len(foreign) > 0 {
			p.kept = append(p.kept, fmt.Sprintf("%s: its key %.80q is not DevSpace's", path, foreign[0]))
		} else {
			add(path, file[1])
		}
	}
	if _, err := os.Stat(s.Context.ConfigSkillDir); err == nil {
		p.kept = append(p.kept, s.Context.ConfigSkillDir+": your Skills")
	}
}

// originalSharing returns the original DevSpace's database if that program uses our config folder, or else "".
func originalSharing(s *config.Settings) string {
	home := config.Process("HOME")
	if usual, _ := config.Vars(map[string]string{"HOME": home}).Dir(); s.ConfigDir != usual {
		home = "" // only a database in our own state folder counts
	}
	return original.Find(s.StateDir, home)
}

// run removes the settings last, so that it can be run again after a failure.
func (p *uninstallPlan) run(cmd *cobra.Command) error {
	ctx := cmd.Context()
	for _, service := range p.services {
		if err := service.remove(ctx); err != nil {
			return err
		}
	}
	if err := stopServer(ctx, p.settings); err != nil {
		return err
	}
	var kept []worktree.Installed
	for _, u := range p.runners {
		worktrees, err := u.Run(ctx)
		if kept = append(kept, worktrees...); err != nil {
			return err
		}
	}
	for _, path := range p.paths {
		if err := os.RemoveAll(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, dir := range p.folders {
		if info, err := os.Lstat(dir); err == nil && info.IsDir() {
			_ = os.Remove(dir) // it stays unless it is empty
		}
	}
	printOut(cmd, "DevSpace is uninstalled.")
	p.reportKept(cmd, kept)
	return nil
}

func (p *uninstallPlan) reportKept(cmd *cobra.Command, kept []worktree.Installed) {
	var unlocked, unreached []worktree.Installed
	for _, w := range kept {
		if w.Registration == "" {
			unreached = append(unreached, w)
		} else {
			unlocked = append(unlocked, w)
		}
	}
	remedy := "If their repository was moved or is not mounted, run `git worktree unlock PATH` in it"
	if p.settings.Runner.InContainer {
		remedy = "Run this again with the DEVSPACE_ROOT that holds their repository"
	}
	printList(cmd, "These are ordinary, unlocked Git worktrees now:", describeKept(unlocked))
	printList(cmd, "These may still be locked. "+remedy+":", describeKept(unreached))
	if len(kept) > 0 && p.settings.Runner.InContainer {
		printErr(cmd, "Warning: they are in the volume runner-state, which `docker compose down -v` deletes. "+
			"Commit their work first, in `docker compose run --rm --no-deps runner bash`.")
	}
}

func describeKept(worktrees []worktree.Installed) (lines []string) {
	for _, w := range worktrees {
		lines = append(lines, fmt.Sprintf("the worktree %s: %s", w.Dir, w.Keep))
	}
	return lines
}

func printList(cmd *cobra.Command, heading string, lines []string) {
	if len(lines) > 0 {
		printOut(cmd, "%s", heading)
	}
	for _, line := range lines {
		printOut(cmd, "  %s", printable(line))
	}
}

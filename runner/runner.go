// Package runner reads and changes files, and runs commands, on behalf of a server.
//
// It has no database and no secret except its own token. Whatever a server asks, it serves
// nothing outside its own roots, no hidden path, and no Project that a crash left half patched.
// Once an effect has started it is finished, even if its caller has disconnected.
package runner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/gofrs/flock"

	"devspace/runner/api"
	"devspace/runner/checkpoint"
	"devspace/runner/git/review"
	"devspace/runner/git/worktree"
	"devspace/runner/journal"
	"devspace/runner/link"
	"devspace/runner/locks"
	"devspace/runner/process"
	"devspace/runner/sandbox"
	"devspace/runner/secret"
	"devspace/runner/seen"
	"devspace/runner/undo"
)

type Options struct {
	// Dir is the runner's own folder. One runner uses it at a time.
	Dir string
	// StandsInFor is the folder of the stopped runner that this one diagnoses. It is only measured.
	StandsInFor string
	// Supervisor is the path of devspace-exec.
	Supervisor string
	// OwnPolicy returns an attached runner's own settings, which no server can widen.
	// It is nil for the built-in runner, which shares the server's.
	OwnPolicy func() api.Policy
	// Hidden paths are never served. Dir must lie in one of them.
	Hidden []string
	// InContainer marks compose's runner service.
	InContainer bool
	Release     string
	Log         *slog.Logger
}

// Runner answers the calls in package api.
type Runner struct {
	*http.ServeMux
	options     Options
	dirLock     *flock.Flock
	locks       locks.Set
	mounts      *mountPoints
	journal     *journal.Journal
	checkpoints *checkpoint.Store
	undo        *undo.Service
	seen        seen.Memory
	processes   *process.Manager
	engine      *sandbox.Engine
	reviews     review.Service
	worktrees   worktree.Manager
	secrets     secret.Finder
	commits     *commits
}

// Open recovers what an earlier run left: interrupted patches, and commands that still run.
func Open(options Options) (_ *Runner, err error) {
	r := &Runner{ServeMux: http.NewServeMux(), options: options, seen: seen.NewMemory(seen.Capacity)}
	if r.dirLock, err = lockDir(options.Dir); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = r.dirLock.Close()
		}
	}()
	dir := resolveLinks(options.Dir)
	r.options.Hidden = withTargets(options.Hidden)
	r.reviews = review.Service{Dir: filepath.Join(dir, "reviews"), Log: options.Log}
	r.worktrees = worktree.Manager{Home: filepath.Join(dir, "worktrees"), Log: options.Log}
	mountsDir := filepath.Join(dir, "mounts")
	if options.InContainer {
		mountsDir = "" // a container's mounts follow its configuration, which may differ at the next start
	}
	if r.mounts, err = openMountPoints(mountsDir, options.Log); err != nil {
		return nil, err
	}
	if r.checkpoints, err = checkpoint.Open(filepath.Join(dir, checkpointsDir), options.Log); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = r.checkpoints.Close()
		}
	}()
	if r.journal, err = journal.Open(filepath.Join(dir, "journal"), r.checkpoints, options.Log); err != nil {
		return nil, fmt.Errorf("open the journal: %w", err)
	}
	r.undo = undo.New(r.checkpoints, r.journal)
	r.secrets.Key = r.journal.Store()
	r.engine = sandbox.New(sandbox.Options{
		Installation: r.journal.Store(), Supervisor: options.Supervisor, InContainer: options.InContainer, Log: options.Log,
		Dir: filepath.Join(dir, "sandbox"),
	})
	r.processes, err = process.Open(process.Options{
		Dir: filepath.Join(dir, "commands"), Supervisor: options.Supervisor, Sandbox: r.engine, Log: options.Log,
		Secrets: r.secretsOf,
	})
	if err != nil {
		return nil, fmt.Errorf("recover the commands: %w", err)
	}
	for _, command := range r.checkpoints.Running() {
		r.endAfterExit(command)
	}
	r.openCommits(filepath.Join(dir, "git"))
	r.route()
	r.routeSteps()
	r.routeContainers()
	r.routeOwner()
	return r, nil
}

func lockDir(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the runner's folder: %w", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"), flock.SetFlag(os.O_CREATE|os.O_RDWR)) // NFS locks only a writable file
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock %s: %w", lock, err)
	} else if !locked {
		return nil, fmt.Errorf("another runner is using %s: stop it, or give this one its own DEVSPACE_STATE_DIR", dir)
	}
	return lock, nil
}

// Close ends the runner's commands and containers, and frees its folder.
func (r *Runner) Close(ctx context.Context) error {
	err := r.stopCommands(ctx)
	r.commits.close(ctx)
	return errors.Join(err, r.checkpoints.Close(), r.dirLock.Close())
}

func (r *Runner) route() {
	link.Handle(r.ServeMux, api.Describe, r.describe)
	link.Handle(r.ServeMux, api.ListFolders, r.listFolders)
	link.Handle(r.ServeMux, api.CheckProjects, r.checkProjects)
	link.Handle(r.ServeMux, api.Diagnose, r.diagnose)
	link.Handle(r.ServeMux, api.Resolve, r.journal.Resolve)
	link.Handle(r.ServeMux, api.Sweep, r.sweep)
	link.Handle(r.ServeMux, api.EndExecutions, noResult(r.endExecutions))

	link.Handle(r.ServeMux, api.OpenProject, r.openProject)
	link.Handle(r.ServeMux, api.EnsureWorktree, noResult(r.ensureWorktree))
	link.Handle(r.ServeMux, api.RemoveWorktree, noResult(r.removeWorktree))
	link.Handle(r.ServeMux, api.SearchSkills, r.searchSkills)
	link.Handle(r.ServeMux, api.LoadSkill, r.loadSkill)

	link.Handle(r.ServeMux, api.ReadFiles, r.readFiles)
	link.Handle(r.ServeMux, api.Inspect, r.inspect)
	link.Handle(r.ServeMux, api.ApplyPatch, r.applyPatch)
	link.Handle(r.ServeMux, api.DescribePatch, r.describePatch)
	link.Handle(r.ServeMux, api.UndoPatch, noResult(r.undoPatch))
	link.Handle(r.ServeMux, api.Review, r.review)

	link.Handle(r.ServeMux, api.StartCommand, r.startCommand)
	link.Handle(r.ServeMux, api.PollCommand, r.pollCommand)
	link.Handle(r.ServeMux, api.ConfirmPoll, noResult(r.processes.Confirm))
	link.Handle(r.ServeMux, api.WriteInput, r.writeInput)
	link.Handle(r.ServeMux, api.ReadOutput, r.readOutput)
	link.Handle(r.ServeMux, api.Interrupt, r.interrupt)
	link.Handle(r.ServeMux, api.AwaitExit, r.processes.AwaitExit)
	link.Handle(r.ServeMux, api.ListCommands, r.listCommands)
	link.Handle(r.ServeMux, api.WatchOutput, r.processes.Watch)
	link.Handle(r.ServeMux, api.StopCommand, noResult(r.processes.Stop))
}

// noResult adapts a handler that returns only an error.
func noResult[In any](handler func(context.Context, In) error) func(context.Context, In) (api.None, error) {
	return func(ctx context.Context, in In) (api.None, error) { return api.None{}, handler(ctx, in) }
}

func (r *Runner) describe(context.Context, api.None) (api.Description, error) {
	description := api.Description{
		Release: r.options.Release, OS: runtime.GOOS, Store: r.journal.Store(),
		Isolation: r.isolation(r.sandboxFor(api.Sandbox{})), HidesSecrets: true,
	}
	if r.options.OwnPolicy != nil {
		description.RootLimit = r.options.OwnPolicy().Roots
	}
	return description, nil
}

func (r *Runner) sweep(ctx context.Context, limits api.Limits) (api.Holdings, error) {
	r.checkpoints.SetQuota(limits.CheckpointBytes)
	r.reviews.Sweep()
	r.worktrees.Sweep()
	r.commits.Sweep(ctx)
	if err := r.journal.Sweep(); err != nil {
		r.options.Log.Warn("could not sweep the journal", "error", err)
	}
	holdings, err := r.processes.Sweep(ctx, limits)
	all := append(holdings.Executions, r.reviews.Executions()...)
	holdings.Executions = slices.Compact(slices.Sorted(slices.Values(all)))
	return holdings, err
}

func (r *Runner) endExecutions(ctx context.Context, request api.EndRequest) error {
	if err := checkIDs(request.Executions...); err != nil {
		return err
	}
	err := r.processes.End(ctx, request)
	for _, execution := range request.Executions {
		err = errors.Join(err, r.reviews.Drop(execution))
	}
	return err
}

// Package runner touches files and starts commands for a server.
//
// It has no database and no secret but its own token. Whatever a server asks,
// it serves nothing outside its ceiling, nothing hidden, and no Project that a
// crash left half patched. An effect is seen through even if its caller has gone.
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
	"syscall"

	"devspace/runner/api"
	"devspace/runner/git/review"
	"devspace/runner/git/worktree"
	"devspace/runner/journal"
	"devspace/runner/link"
	"devspace/runner/process"
	"devspace/runner/sandbox"
)

// Options configure a Runner.
type Options struct {
	// Dir is the runner's own folder. One runner uses it at a time.
	Dir string
	// Supervisor is the path of devspace-exec.
	Supervisor string
	// Own gives an attached runner's own settings, which no server can widen.
	// It is nil for the built-in runner, which shares the server's.
	Own func() api.Policy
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
	options   Options
	claim     *os.File
	locks     folderLocks
	mounts    *mountPoints
	journal   *journal.Journal
	processes *process.Manager
	engine    *sandbox.Engine
	reviews   review.Service
	worktrees worktree.Manager
}

// Open recovers what an earlier run left: interrupted patches, and commands that still run.
func Open(options Options) (_ *Runner, err error) {
	r := &Runner{ServeMux: http.NewServeMux(), options: options}
	if r.claim, err = claim(options.Dir); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = r.claim.Close()
		}
	}()
	dir := linkFree(options.Dir)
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
	if r.journal, err = journal.Open(filepath.Join(dir, "journal"), options.Log); err != nil {
		return nil, err
	}
	r.engine = sandbox.New(sandbox.Options{
		Installation: r.journal.Store(), Supervisor: options.Supervisor, InContainer: options.InContainer, Log: options.Log,
	})
	r.processes, err = process.Open(process.Options{Dir: filepath.Join(dir, "commands"), Supervisor: options.Supervisor, Sandbox: r.engine, Log: options.Log})
	if err != nil {
		return nil, err
	}
	r.route()
	return r, nil
}

func claim(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = lock.Close()
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("lock %s: %w", lock.Name(), err)
		}
		return nil, fmt.Errorf("another runner is using %s: stop it, or give this one its own DEVSPACE_STATE_DIR (%w)", dir, err)
	}
	return lock, nil
}

// Close ends the runner's commands and containers, and frees its folder.
func (r *Runner) Close(ctx context.Context) error {
	return errors.Join(r.processes.Shutdown(ctx), r.claim.Close())
}

func (r *Runner) route() {
	link.Handle(r.ServeMux, api.Describe, r.describe)
	link.Handle(r.ServeMux, api.ListFolders, r.listFolders)
	link.Handle(r.ServeMux, api.CheckProjects, r.checkProjects)
	link.Handle(r.ServeMux, api.Diagnose, r.diagnose)
	link.Handle(r.ServeMux, api.Resolve, r.journal.Resolve)
	link.Handle(r.ServeMux, api.Sweep, r.sweep)
	link.Handle(r.ServeMux, api.EndExecutions, done(r.endExecutions))

	link.Handle(r.ServeMux, api.OpenProject, r.openProject)
	link.Handle(r.ServeMux, api.EnsureWorktree, done(r.ensureWorktree))
	link.Handle(r.ServeMux, api.RemoveWorktree, done(r.removeWorktree))
	link.Handle(r.ServeMux, api.SearchSkills, r.searchSkills)
	link.Handle(r.ServeMux, api.LoadSkill, r.loadSkill)

	link.Handle(r.ServeMux, api.ReadFiles, r.readFiles)
	link.Handle(r.ServeMux, api.Inspect, r.inspect)
	link.Handle(r.ServeMux, api.ApplyPatch, r.applyPatch)
	link.Handle(r.ServeMux, api.DescribePatch, r.describePatch)
	link.Handle(r.ServeMux, api.UndoPatch, done(r.undoPatch))
	link.Handle(r.ServeMux, api.Review, r.review)

	link.Handle(r.ServeMux, api.StartCommand, r.startCommand)
	link.Handle(r.ServeMux, api.PollCommand, r.pollCommand)
	link.Handle(r.ServeMux, api.ConfirmPoll, r.confirmPoll)
	link.Handle(r.ServeMux, api.WriteInput, r.writeInput)
	link.Handle(r.ServeMux, api.ReadOutput, r.readOutput)
	link.Handle(r.ServeMux, api.Interrupt, r.interrupt)
	link.Handle(r.ServeMux, api.AwaitExit, r.processes.AwaitExit)
	link.Handle(r.ServeMux, api.ListCommands, r.listCommands)
	link.Handle(r.ServeMux, api.WatchOutput, r.processes.Watch)
	link.Handle(r.ServeMux, api.StopCommand, done(r.processes.Stop))
}

// done adapts a handler whose only answer is that it succeeded.
func done[In any](handler func(context.Context, In) error) func(context.Context, In) (api.None, error) {
	return func(ctx context.Context, in In) (api.None, error) { return api.None{}, handler(ctx, in) }
}

func (r *Runner) describe(context.Context, api.None) (api.Description, error) {
	description := api.Description{
		Release: r.options.Release, OS: runtime.GOOS, Store: r.journal.Store(), Isolation: r.isolation(r.sandboxFor(api.Sandbox{})),
	}
	if r.options.Own != nil {
		description.Ceiling = r.options.Own().Roots
	}
	return description, nil
}

func (r *Runner) sweep(ctx context.Context, limits api.Limits) (api.Holdings, error) {
	r.reviews.Sweep()
	r.worktrees.Sweep()
	if err := r.journal.Sweep(); err != nil {
		r.options.Log.Warn("could not sweep the journal", "error", err)
	}
	holdings, err := r.processes.Sweep(ctx, limits)
	holdings.Executions = slices.Compact(slices.Sorted(slices.Values(append(holdings.Executions, r.reviews.Executions()...))))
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

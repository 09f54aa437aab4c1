package runner

import (
	"context"
	"io"
	"maps"
	"slices"
	"sync"

	"devspace/runner/api"
	"devspace/runner/api/panics"
	"devspace/runner/git"
	"devspace/runner/git/mirror"
	"devspace/runner/link"
	"devspace/runner/sandbox"
)

// commits carries what containers commit to the user's repositories.
type commits struct {
	mirror.Store
	// watched has a key for each command whose exit a goroutine waits for.
	watched sync.Map
	// recovered is closed when what the last run left undelivered has been tried.
	recovered chan struct{}
}

func (r *Runner) openCommits(home string) {
	r.commits = &commits{recovered: make(chan struct{})}
	r.commits.Home, r.commits.Log = home, r.options.Log
	r.commits.RealPath = func(string) string { return sandbox.RealGitPath }
	go panics.Log(r.options.Log, "delivering earlier commits", func() {
		defer close(r.commits.recovered)
		r.commits.Sweep(context.Background())
	})
}

// close delivers what the commands committed before they were stopped.
func (c *commits) close(ctx context.Context) {
	<-c.recovered
	c.Sweep(ctx)
}

func (r *Runner) routeContainers() {
	link.Handle(r.ServeMux, api.RefreshContainer, noResult(r.refreshContainer))
	link.Handle(r.ServeMux, api.DescribeSandbox, r.describeSandbox)
	link.Handle(r.ServeMux, api.ListBlockedHosts, func(context.Context, api.None) ([]api.BlockedHost, error) {
		return r.engine.Blocked(), nil
	})
	link.HandleStream(r.ServeMux, api.DialPreview, r.dialPreview)
}

func (r *Runner) mirrorOf(ws api.Workspace) *mirror.Mirror {
	return r.commits.For(mirror.Checkout{Project: ws.Project, Worktree: ws.Worktree, Dir: r.dirOf(ws)})
}

// gitAccess says what Git may do in a workspace's container. Commits need the Project to be a repository's top level.
func gitAccess(ctx context.Context, ws api.Workspace, settings api.Sandbox) string {
	if settings.Git == api.GitCommit {
		if _, err := git.Locate(ctx, ws.Project, ws.Worktree); err != nil {
			return api.GitRead
		}
	}
	return settings.Git
}

// prepareGit gives a command that will run in a container its Git data and the Owner's name.
func (r *Runner) prepareGit(ctx context.Context, request *api.CommandRequest, place *sandbox.Place) error {
	if place.Sandbox.Mode != api.ModeContainer {
		return nil
	}
	ws := request.Workspace
	folders, err := git.Locate(ctx, ws.Project, ws.Worktree)
	if err != nil {
		return nil // not a repository
	}
	place.GitDirs = slices.Compact([]string{folders.Common, folders.Git})
	switch place.Sandbox.Git {
	case api.GitCommit:
		m := r.mirrorOf(ws)
		place.PrivateGit = m.GitDir()
		return m.Prepare(ctx)
	case api.GitWrite:
		environment := folders.Identity(ctx)
		maps.Copy(environment, request.Environment)
		request.Environment = environment
	}
	return nil
}

// deliverAtExit delivers a command's commits when it exits, whether or not anyone polls it.
func (r *Runner) deliverAtExit(ws api.Workspace, session int64) {
	id := api.CommandID{Execution: ws.Execution, Session: session}
	if _, watching := r.commits.watched.LoadOrStore(id, true); watching {
		return
	}
	go panics.Log(r.options.Log, "delivering a command's commits", func() {
		defer r.commits.watched.Delete(id)
		if _, err := r.processes.AwaitExit(context.Background(), id); err == nil {
			_ = r.mirrorOf(ws).Deliver(context.Background()) // a failure becomes a note, and each sweep tries again
		}
	})
}

func (r *Runner) refreshContainer(ctx context.Context, ws api.Workspace) error {
	if err := checkIDs(ws.Execution); err != nil {
		return err
	}
	settings := r.sandboxFor(ws.Policy.Sandbox)
	if r.checkAccess(ws) != nil {
		settings.Network = api.NetworkNone // its Project is no longer served
		r.engine.Refresh(ctx, ws.Execution, ws.Project, settings)
		return nil
	}
	if r.engine.Refresh(ctx, ws.Execution, ws.Project, settings) && r.mirrorOf(ws).Exists() {
		for _, command := range r.processes.Live() {
			if command.Execution == ws.Execution {
				r.deliverAtExit(ws, command.Session)
			}
		}
	}
	return nil
}

func (r *Runner) dialPreview(ctx context.Context, request api.PortRequest) (io.ReadWriteCloser, error) {
	ws := request.Workspace
	if err := r.checkAccess(ws); err != nil {
		return nil, err
	}
	r.engine.Refresh(ctx, ws.Execution, ws.Project, r.sandboxFor(ws.Policy.Sandbox))
	return r.engine.Dial(ctx, ws.Execution, request.Port)
}

// listCommands returns the live commands, with the ports on which those in containers listen.
func (r *Runner) listCommands(ctx context.Context, _ api.None) ([]api.LiveCommand, error) {
	commands := r.processes.Live()
	var all sync.WaitGroup
	for i, command := range commands {
		if r.engine.HasContainer(command.Execution) {
			all.Go(func() {
				panics.Log(r.options.Log, "listing a command's ports", func() {
					commands[i].Previews = r.previewsOf(ctx, command.CommandID)
				})
			})
		}
	}
	all.Wait()
	return commands, nil
}

func (r *Runner) previewsOf(ctx context.Context, id api.CommandID) []api.Preview {
	const most = 6
	var previews []api.Preview
	ports := r.processes.Ports(ctx, id)
	for _, port := range ports[:min(len(ports), most)] {
		previews = append(previews, api.Preview{Port: port})
	}
	return previews
}

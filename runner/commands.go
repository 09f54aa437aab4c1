package runner

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/runner/journal"
	"devspace/runner/sandbox"
	"devspace/runner/secret"
)

func (r *Runner) startCommand(ctx context.Context, request api.CommandRequest) (api.None, error) {
	ws := request.Workspace
	return lockedCheckout(ctx, r, ws, func(c checkout) (api.None, error) {
		if refusal := refuseMarkers(c.Secrets, request); refusal != nil {
			return api.None{}, refusal
		}
		workDir, err := c.workingDirectory(cmp.Or(request.WorkingDirectory, "."))
		if err != nil {
			return api.None{}, err
		}
		if err := c.gate([]string{workDir}); err != nil {
			return api.None{}, err
		}
		place := sandbox.Place{
			Project: ws.Project, Checkout: c.Dir(), WorkDir: filepath.Join(c.Dir(), workDir),
			Hidden: c.hidden, Sandbox: r.sandboxFor(ws.Policy.Sandbox),
		}
		if err := r.prepareGit(ctx, &request, &place); err != nil {
			return api.None{}, err
		}
		if place.PrivateGit != "" {
			defer r.deliverAtExit(ws, request.Session)
		}
		return journal.Once(r.journal, request.Attempt, func() (api.None, error) {
			return api.None{}, r.watched(ctx, c, request, func() error {
				return r.processes.Start(context.WithoutCancel(ctx), request, place)
			})
		})
	})
}

func (c checkout) workingDirectory(name string) (string, error) {
	resolved, err := c.Resolve(name)
	if err != nil {
		return "", err
	}
	dir, err := c.OpenDir(resolved)
	if err != nil {
		return "", api.Errorf(api.SpawnFailed,
			"The workingDirectory %.200q is not a folder in the Project that can be opened.", name)
	}
	return resolved, dir.Close()
}

func (r *Runner) readOutput(ctx context.Context, request api.OutputRequest) (api.OutputPage, error) {
	if err := r.checkAccess(request.Workspace); err != nil {
		return api.OutputPage{}, err
	}
	return r.processes.Read(ctx, request)
}

func (r *Runner) writeInput(ctx context.Context, request api.InputRequest) (api.InputReceipt, error) {
	if err := r.admit(request.Workspace); err != nil {
		return api.InputReceipt{}, err
	}
	if refusal := r.secretsOf(request.Workspace).Refuse("chars", request.Chars); refusal != nil {
		return api.InputReceipt{}, refusal
	}
	return journal.Once(r.journal, request.Attempt, func() (api.InputReceipt, error) {
		return r.processes.Write(context.WithoutCancel(ctx), request)
	})
}

// interrupt does not check the Project's root, so that a chat can stop its commands after the root was removed.
func (r *Runner) interrupt(ctx context.Context, request api.InterruptRequest) (api.Interrupted, error) {
	return journal.Once(r.journal, request.Attempt, func() (api.Interrupted, error) {
		ws := request.Workspace
		return r.processes.Interrupt(context.WithoutCancel(ctx), ws.Execution, ws.Policy.Limits.Grace, request.Inherited...)
	})
}

// refuseMarkers refuses a command that would get a marker where its author means the secret.
func refuseMarkers(secrets *secret.Masker, request api.CommandRequest) *api.Error {
	return cmp.Or(
		secrets.Refuse("The command", strings.Join(append([]string{request.Program, request.Script}, request.Args...), " ")),
		secrets.Refuse("environment", strings.Join(slices.Collect(maps.Values(request.Environment)), " ")),
		secrets.Refuse("stdin", request.Stdin),
	)
}

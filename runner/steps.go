package runner

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/docker/go-units"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/api/panics"
	"devspace/runner/checkpoint"
	"devspace/runner/files"
	"devspace/runner/link"
	"devspace/runner/process"
	"devspace/runner/undo"
)

// minOutcomeWait is how long a poll whose own wait is over may still wait for the list of changed files.
// A server leaves two seconds of its call for that.
const minOutcomeWait = 1500 * time.Millisecond

const checkpointsDir = "checkpoints"

const backgroundNote = "What its background processes change from now on is not part of this step."

func (r *Runner) routeSteps() {
	link.Handle(r.ServeMux, api.ListSteps, r.listSteps)
	link.Handle(r.ServeMux, api.DiffSteps, r.diffSteps)
	link.Handle(r.ServeMux, api.ReviewSteps, r.reviewSteps)
	link.Handle(r.ServeMux, api.PreviewUndo, r.previewUndo)
	link.Handle(r.ServeMux, api.UndoSteps, r.undoSteps)
}

func (r *Runner) listSteps(_ context.Context, request api.StepsRequest) (api.StepList, error) {
	if err := r.checkAccess(request.Workspace); err != nil {
		return api.StepList{}, err
	}
	return r.undo.List(r.dirOf(request.Workspace), request)
}

func (r *Runner) diffSteps(_ context.Context, request api.DiffRequest) (api.DiffPage, error) {
	if err := r.checkAccess(request.Workspace); err != nil {
		return api.DiffPage{}, err
	}
	root, release := r.openForEncodings(request.Workspace)
	defer release()
	return r.undo.Diff(r.dirOf(request.Workspace), root, request)
}

// openForEncodings returns a nil root if the folder is gone or no longer served.
// A diff needs only its encodings, and steps outlive it.
func (r *Runner) openForEncodings(ws api.Workspace) (root *files.Root, release func()) {
	if r.checkAccess(ws) != nil {
		return nil, func() {}
	}
	root, err := files.Open(r.dirOf(ws), r.options.Hidden)
	if err != nil {
		return nil, func() {}
	}
	root.Seen = r.seen.Of(ws.Execution)
	return root, func() { root.Close() }
}

func (r *Runner) reviewSteps(_ context.Context, request api.ReviewRequest) (api.ReviewPage, error) {
	return inCheckout(r, request.Workspace, func(c checkout) (api.ReviewPage, error) {
		page, text, err := r.undo.Review(c.Root, request)
		if err == nil {
			err = r.reviews.Paginate(&page, request.Workspace, strings.NewReader(text))
		}
		return page, err
	})
}

func (r *Runner) previewUndo(ctx context.Context, request api.PreviewRequest) (api.UndoPreview, error) {
	return lockedCheckout(ctx, r, request.Workspace, func(c checkout) (api.UndoPreview, error) {
		return r.undo.Preview(c.Root, request)
	})
}

func (r *Runner) undoSteps(ctx context.Context, request api.UndoRequest) (api.UndoResult, error) {
	return lockedCheckout(ctx, r, request.Workspace, func(c checkout) (api.UndoResult, error) {
		return r.undo.Undo(c.Root, request)
	})
}

// checkCheckpoints reports the size of the store, and why it watches no commands if it does not.
func (r *Runner) checkCheckpoints(quota int64) api.Finding {
	finding := api.Finding{Check: "checkpoints", Health: api.Healthy}
	dir := filepath.Join(cmp.Or(r.options.StandsInFor, r.options.Dir), checkpointsDir)
	size := units.BytesSize(float64(checkpoint.SizeOf(dir)))
	if quota == 0 {
		finding.Detail = size + " for undoing patches. Commands are not watched, because DEVSPACE_CHECKPOINT_BYTES is 0."
		return finding
	}
	finding.Detail = size + " of " + units.BytesSize(float64(quota)) + " for undo."
	r.checkpoints.SetQuota(quota)
	if err := r.checkpoints.CheckRoom(); err != nil {
		finding.Health, finding.Remedy = api.Warning, "Free disk space, or raise DEVSPACE_CHECKPOINT_BYTES."
		finding.Detail += " Commands may not be undoable: " + err.Error() + "."
	}
	return finding
}

// watched calls start between two checkpoints. A server of the first release names no chat, and has no use for them.
func (r *Runner) watched(ctx context.Context, c checkout, request api.CommandRequest, start func() error) error {
	ws := request.Workspace
	if ws.Chat == "" {
		return start()
	}
	origin := undo.Origin(ws, request.Attempt, api.CommandStep)
	if r.checkpoints.IsUndone(c.Dir(), origin.Chat, origin.ID) {
		return api.Errorf(api.RevertConflict, "This call's patch has been taken back since, so its command was not run.").
			Advise("To patch and run again, use a new operationId.")
	}
	origin.Command, origin.Label = api.CommandID{Execution: ws.Execution, Session: request.Session}, process.Label(request)
	r.checkpoints.SetQuota(ws.Policy.Limits.CheckpointBytes)
	r.checkpoints.Begin(context.WithoutCancel(ctx), c.Root, origin)
	err := start()
	if code := api.CodeOf(err); err == nil || code == api.ToolFailed || code == api.OutcomeUnknown {
		r.endAfterExit(checkpoint.RunningCommand{Dir: c.Dir(), Origin: origin})
	} else {
		r.checkpoints.Cancel(c.Dir(), origin.Chat, origin.ID)
	}
	return err
}

// endAfterExit takes a command's second checkpoint as soon as it exits, whether or not anyone polls it.
func (r *Runner) endAfterExit(command checkpoint.RunningCommand) {
	go panics.Log(r.options.Log, "watching a command", func() {
		_, _ = r.processes.AwaitExit(context.Background(), command.Command) // it fails only if the command is gone
		r.checkpoints.End(context.Background(), command.Dir, command.Chat, command.ID)
	})
}

// stopCommands ends every command, and waits for their last checkpoints.
func (r *Runner) stopCommands(ctx context.Context) error {
	if err := r.processes.Shutdown(ctx); err != nil {
		return err
	}
	for _, command := range r.checkpoints.Running() {
		r.checkpoints.End(ctx, command.Dir, command.Chat, command.ID)
	}
	return nil
}

// pollWithChanges adds to the snapshot of a command that has exited the files that it changed.
func (r *Runner) pollWithChanges(ctx context.Context, request api.PollRequest) (api.PollAnswer, error) {
	ws, waitEnds := request.Workspace, time.Now().Add(request.Wait)
	answer, err := r.processes.Poll(ctx, request)
	if err != nil || answer.Status != api.Exited || ws.Chat == "" {
		return answer, err
	}
	dir, id := r.dirOf(ws), api.CommandID{Execution: ws.Execution, Session: request.Session}
	origin, found := r.checkpoints.Find(dir, func(o checkpoint.Origin) bool { return o.Command == id })
	if !found {
		answer.Unwatched = "No checkpoint of this command is kept, so its changes cannot be listed or undone."
		return answer, nil
	}
	waiting, cancel := context.WithTimeout(ctx, max(time.Until(waitEnds), minOutcomeWait))
	defer cancel()
	outcome := r.checkpoints.End(waiting, dir, origin.Chat, origin.ID)
	if answer.BackgroundProcesses > 0 && outcome.Unwatched == "" {
		outcome.Unwatched = backgroundNote
	}
	changes := undo.Changes(outcome)
	if fit := clip.Items(changes.ChangedFiles, ws.Room()/4); len(fit) < len(changes.ChangedFiles) {
		changes.ChangedFiles, changes.ChangedCount = fit, len(outcome.Files)
	}
	if answer.StepChanges = changes; clip.JSONSize(answer) > ws.Room() && request.WillConfirm {
		// The output was not marked as shown, so it can be taken again with less room.
		request.Wait, request.Workspace.AnswerBytes = 0, max(ws.Room()-clip.JSONSize(changes), 1)
		answer, err = r.processes.Poll(ctx, request)
		answer.StepChanges = changes
	}
	return answer, err
}

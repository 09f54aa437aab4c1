package runner

import (
	"context"
	"regexp"
	"slices"
	"time"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/api/hosts"
	"devspace/runner/api/panics"
)

// What a ContainerReport may take of an answer. Notes count twice, since the result's sentence repeats them.
const (
	notesBytes   = 1100
	blockedBytes = 500
	reportBytes  = 2*notesBytes + blockedBytes + 1000
)

// answerWithin is a little more than the longest wait, and less than a tool call may take.
const answerWithin = 41 * time.Second

// pollCommand is pollWithChanges, with a ContainerReport for a command in a container.
func (r *Runner) pollCommand(ctx context.Context, request api.PollRequest) (api.PollAnswer, error) {
	if err := r.checkAccess(request.Workspace); err != nil {
		return api.PollAnswer{}, err
	}
	ws, settings := request.Workspace, r.sandboxFor(request.Workspace.Policy.Sandbox)
	if !r.engine.Refresh(ctx, ws.Execution, ws.Project, settings) {
		return r.pollWithChanges(ctx, request)
	}
	request.Workspace.AnswerBytes = max(ws.Room()-reportBytes, 1)
	deadline := time.Now().Add(answerWithin)
	answer, err := r.pollWithChanges(ctx, request)
	if err != nil {
		return answer, err
	}
	id := api.CommandID{Execution: ws.Execution, Session: request.Session}
	started := r.processes.StartedAt(id)
	answer.Previews = r.previewsOf(ctx, id)
	blocked := slices.DeleteFunc(r.engine.BlockedSince(ws.Execution, started), hosts.List(settings.AllowHosts).Covers)
	answer.BlockedHosts, answer.NewlyBlocked = clip.Items(blocked, blockedBytes), r.engine.TakeNewlyBlocked(ws.Execution)
	notes := r.commitNotes(ws, id.Session, started, deadline, answer.Status)
	answer.ContainerNotes = clip.Items(append(notes, settingNotes(ctx, ws, settings, answer.Snapshot)...), notesBytes)
	return answer, nil
}

// commitNotes delivers what has been committed so far, so that the model's next call finds it in the repository.
func (r *Runner) commitNotes(ws api.Workspace, session int64, started, deadline time.Time, status string) []string {
	m := r.mirrorOf(ws)
	if !m.Exists() || r.admit(ws) != nil {
		return nil
	}
	sync, wait := m.Deliver, min(10*time.Second, time.Until(deadline))
	if status == api.Running {
		sync, wait = m.Sync, min(time.Second, wait) // a shell that stays open also gets the user's commits
	}
	done := make(chan struct{})
	go panics.Log(r.options.Log, "delivering a command's commits", func() {
		defer close(done)
		_ = sync(context.Background()) // a failure is among the notes
	})
	select {
	case <-done:
	case <-time.After(wait):
		if status != api.Running {
			return []string{"The commits are still being copied to the user's repository; poll once more to see how that went."}
		}
	}
	return m.Notes(session, started)
}

var (
	gitIsReadOnly = regexp.MustCompile(`\.git\b.*Read-only file system`)
	hasNoNetwork  = regexp.MustCompile(`(?i)could not resolve|name resolution|name or service not known|bad address '|` +
		`network is unreachable|EAI_AGAIN|ENOTFOUND|ENETUNREACH|dial tcp: lookup|UnknownHostException|dns error`)
)

// settingNotes name the settings that may have made a command fail.
func settingNotes(ctx context.Context, ws api.Workspace, settings api.Sandbox, snapshot api.Snapshot) []string {
	var notes []string
	if len(snapshot.BlockedHosts) > 0 {
		notes = append(notes, "The blockedHosts are not in DEVSPACE_SANDBOX_ALLOW_HOSTS; "+
			"if one is needed, ask the user to allow it in the DevSpace panel.")
	}
	if snapshot.OutOfMemory {
		notes = append(notes, "The user can raise the memory limit with DEVSPACE_SANDBOX_MEMORY.")
	}
	if settings.Mode != api.ModeContainer {
		return notes
	}
	// The exit code is not asked: a script may go on after a step has failed.
	switch text := snapshot.Output.Text; {
	case settings.Git == api.GitWrite || !gitIsReadOnly.MatchString(text):
	case settings.Git == api.GitRead:
		notes = append(notes, "Git's data is read-only here (DEVSPACE_SANDBOX_GIT is read); "+
			"the user can allow commits in the DevSpace panel.")
	case gitAccess(ctx, ws, settings) == api.GitRead:
		notes = append(notes, "With DEVSPACE_SANDBOX_GIT set to commit, only a repository that is itself the Project "+
			"takes commits; ask the user to approve that repository's folder.")
	default:
		notes = append(notes, "With DEVSPACE_SANDBOX_GIT set to commit, submodules are read-only.")
	}
	switch {
	case snapshot.ExitCode != nil && *snapshot.ExitCode == 0, !hasNoNetwork.MatchString(snapshot.Output.Text):
	case settings.Network == api.NetworkNone:
		notes = append(notes, "This container has no network (DEVSPACE_SANDBOX_NETWORK is none); "+
			"the user can allow listed hosts in the DevSpace panel.")
	case settings.Network == api.NetworkAllowlist && len(snapshot.BlockedHosts) == 0:
		notes = append(notes, "This container has no DNS and no route (DEVSPACE_SANDBOX_NETWORK is allowlist); "+
			"a program must use the proxy in $https_proxy.")
	}
	return notes
}

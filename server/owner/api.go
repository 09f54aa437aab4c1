package owner

import (
	"context"
	"net/http"
	"time"

	"devspace/oauth"
	"devspace/runner/api"
	"devspace/runner/link"
)

// APIPath is where the control port serves the calls below, each as a POST of JSON under its name.
const APIPath = "/owner/"

// The calls of the command line. A chat is named by its id.
var (
	ListChats   = api.Method[ChatQuery, []Chat]{Name: "list-chats"}
	ListSteps   = api.Method[StepsQuery, []Step]{Name: "list-steps"}
	ReadOutput  = api.Method[OutputQuery, api.OutputPage]{Name: "read-output"}
	DiffChat    = api.Method[DiffQuery, api.DiffPage]{Name: "diff-chat"}
	PreviewUndo = api.Method[Undo, Preview]{Name: "preview-undo"}
	TakeBack    = api.Method[Undo, Undone]{Name: "take-back"}
	PauseChat   = api.Method[int64, api.None]{Name: "pause-chat"}
	UnpauseChat = api.Method[int64, api.None]{Name: "unpause-chat"}
	StopChat    = api.Method[int64, int]{Name: "stop-chat"}

	ListCommands   = api.Method[api.None, CommandList]{Name: "list-commands"}
	StopCommand    = api.Method[CommandOnRunner, api.None]{Name: "stop-command"}
	StopEverything = api.Method[api.None, string]{Name: "stop-everything"}

	ListPatches   = api.Method[int, []PatchRecord]{Name: "list-patches"}
	DescribePatch = api.Method[int64, PatchDetail]{Name: "describe-patch"}
	UndoPatch     = api.Method[PatchUndo, api.None]{Name: "undo-patch"}

	DescribeContainer = api.Method[oauth.Project, ContainerReport]{Name: "describe-container"}
	EditContainer     = api.Method[ContainerEdit, string]{Name: "edit-container"}

	WorktreeOfChat  = api.Method[int64, Worktree]{Name: "worktree-of-chat"}
	CommitWorktree  = api.Method[WorktreeAction, api.None]{Name: "commit-worktree"}
	MergeWorktree   = api.Method[WorktreeAction, api.Merged]{Name: "merge-worktree"}
	DiscardWorktree = api.Method[WorktreeAction, api.Discarded]{Name: "discard-worktree"}
	RemoveWorktree  = api.Method[WorktreeAction, api.None]{Name: "remove-worktree"}
	ListWorktrees   = api.Method[string, WorktreeList]{Name: "list-worktrees"}

	ListTasks   = api.Method[ListQuery, []Listed]{Name: "list-tasks"}
	ListThreads = api.Method[ListQuery, []Listed]{Name: "list-threads"}
	EndTask     = api.Method[End, api.None]{Name: "end-task"}
	EndThread   = api.Method[End, api.None]{Name: "end-thread"}

	ListGrants = api.Method[api.None, []oauth.GrantInfo]{Name: "list-grants"}
	EditGrant  = api.Method[GrantEdit, api.None]{Name: "edit-grant"}
)

// StepsQuery holds the arguments of Service.Steps.
type StepsQuery struct {
	Chat          int64
	Before, Limit int
}

// OutputQuery asks for the page of a command's output that starts at Offset.
type OutputQuery struct {
	Chat    int64
	Command api.CommandID
	Offset  int64
}

// DiffQuery asks for a page of a chat's net diff.
type DiffQuery struct {
	Chat  int64
	Files api.FileRange
}

// CommandOnRunner holds the arguments of Service.StopCommand.
type CommandOnRunner struct {
	Runner  string
	Command api.CommandID
}

// PatchUndo holds the arguments of Service.UndoPatch.
type PatchUndo struct {
	ID   int64
	Redo bool
}

// ContainerReport says where a Project's commands run, and which hosts they were refused.
type ContainerReport struct {
	Container Container
	Blocked   []string
}

// WorktreeAction holds the arguments of Service.Commit, Merge, Remove and Discard.
type WorktreeAction struct{ ID, Runner, Message, Tip, Target string }

// End holds the arguments of Service.EndTask and EndThread.
type End struct {
	Ref    string
	Delete bool
}

// API answers the calls above. Its caller must have checked that it is the Owner who asks.
// signOut ends the panel's sessions.
func (s *Service) API(signOut func()) http.Handler {
	mux := http.NewServeMux()
	link.Handle(mux, ListChats, s.Chats)
	link.Handle(mux, ListSteps, func(ctx context.Context, q StepsQuery) ([]Step, error) {
		return s.Steps(ctx, q.Chat, q.Before, q.Limit)
	})
	link.Handle(mux, DiffChat, func(ctx context.Context, q DiffQuery) (api.DiffPage, error) {
		return s.Diff(ctx, q.Chat, api.DiffRequest{FileRange: q.Files})
	})
	link.Handle(mux, ReadOutput, func(ctx context.Context, q OutputQuery) (api.OutputPage, error) {
		return s.Output(ctx, q.Chat, q.Command, true, q.Offset)
	})
	link.Handle(mux, PreviewUndo, s.PreviewUndo)
	link.Handle(mux, WorktreeOfChat, s.worktreeOfChat)
	link.Handle(mux, ListWorktrees, s.MeasuredWorktrees)
	link.Handle(mux, ListTasks, s.Tasks)
	link.Handle(mux, ListThreads, s.Threads)
	link.Handle(mux, ListGrants, func(ctx context.Context, _ api.None) ([]oauth.GrantInfo, error) { return s.Grants(ctx) })
	link.Handle(mux, ListCommands, func(ctx context.Context, _ api.None) (CommandList, error) {
		return s.RunningCommands(ctx), nil
	})
	link.Handle(mux, ListPatches, func(ctx context.Context, limit int) ([]PatchRecord, error) {
		return s.RecentPatches(ctx, 0, limit)
	})
	link.Handle(mux, DescribePatch, s.DescribePatch)
	link.Handle(mux, DescribeContainer, s.containerReport)
	s.handleActions(mux, signOut)
	return http.StripPrefix(APIPath[:len(APIPath)-1], mux)
}

func (s *Service) handleActions(mux *http.ServeMux, signOut func()) {
	handleAction(mux, StopEverything, func(ctx context.Context, _ api.None) (string, error) {
		signOut()
		return s.StopEverything(ctx)
	})
	handleAction(mux, StopCommand, func(ctx context.Context, c CommandOnRunner) (api.None, error) {
		return api.None{}, s.StopCommand(ctx, c.Runner, c.Command)
	})
	handleAction(mux, UndoPatch, func(ctx context.Context, u PatchUndo) (api.None, error) {
		return api.None{}, s.UndoPatch(ctx, u.ID, u.Redo)
	})
	handleAction(mux, EditContainer, s.EditContainer)
	handleAction(mux, TakeBack, s.TakeBack)
	handleAction(mux, StopChat, s.StopChat)
	for method, paused := range map[api.Method[int64, api.None]]bool{PauseChat: true, UnpauseChat: false} {
		handleAction(mux, method, func(ctx context.Context, id int64) (api.None, error) {
			return api.None{}, s.Pause(ctx, id, paused)
		})
	}
	handleAction(mux, CommitWorktree, func(ctx context.Context, a WorktreeAction) (api.None, error) {
		return api.None{}, s.Commit(ctx, a.ID, a.Message)
	})
	handleAction(mux, MergeWorktree, func(ctx context.Context, a WorktreeAction) (api.Merged, error) {
		return s.Merge(ctx, a.ID, a.Tip, a.Target)
	})
	handleAction(mux, DiscardWorktree, func(ctx context.Context, a WorktreeAction) (api.Discarded, error) {
		return s.Discard(ctx, a.Runner, a.ID)
	})
	handleAction(mux, RemoveWorktree, func(ctx context.Context, a WorktreeAction) (api.None, error) {
		return api.None{}, s.Remove(ctx, a.ID)
	})
	handleAction(mux, EndTask, func(ctx context.Context, end End) (api.None, error) {
		return api.None{}, s.EndTask(ctx, end.Ref, end.Delete)
	})
	handleAction(mux, EndThread, func(ctx context.Context, end End) (api.None, error) {
		return api.None{}, s.EndThread(ctx, end.Ref, end.Delete)
	})
	handleAction(mux, EditGrant, func(ctx context.Context, edit GrantEdit) (api.None, error) {
		return api.None{}, s.EditGrant(ctx, edit)
	})
}

// handleAction finishes an action even if the command is interrupted, so that it is audited and the chat is told.
func handleAction[In, Out any](
	mux *http.ServeMux, method api.Method[In, Out], act func(context.Context, In) (Out, error),
) {
	link.Handle(mux, method, func(ctx context.Context, in In) (Out, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), refreshTimeout)
		defer cancel()
		return act(ctx, in)
	})
}

func (s *Service) worktreeOfChat(ctx context.Context, id int64) (Worktree, error) {
	c, err := s.StoredChat(ctx, id)
	if err != nil {
		return Worktree{}, err
	} else if c.Worktree == "" {
		return Worktree{}, api.Errorf(api.InvalidInput, "That chat works in the Project's own folder, not in a worktree.")
	}
	return s.Worktree(ctx, c.Worktree)
}

// containerReport finds a Project by its path, and by its runner if that is given.
func (s *Service) containerReport(ctx context.Context, named oauth.Project) (report ContainerReport, err error) {
	projects, err := s.allProjects(ctx)
	if err != nil {
		return report, err
	}
	known := make([]oauth.Project, len(projects))
	for i, project := range projects {
		known[i] = oauth.Project{Ref: project.Ref, Runner: project.Runner, Path: project.Path}
	}
	picked, err := pick([]oauth.Project{named}, known, "a Project that has been approved")
	if err != nil {
		return report, err
	}
	if report.Container, err = s.Container(ctx, picked[0].Ref); err != nil {
		return report, err
	}
	blocked, err := s.BlockedHosts(ctx, time.Time{})
	for _, b := range blocked {
		if b.Project.Ref == picked[0].Ref {
			report.Blocked = append(report.Blocked, b.Host)
		}
	}
	return report, err
}

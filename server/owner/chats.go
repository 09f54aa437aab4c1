package owner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"path"
	"slices"
	"time"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/runner/link"
	"devspace/server/hub"
)

// runnerPatience is how long a list waits for runners. A sleeping laptop must not hold up the page.
const runnerPatience = 700 * time.Millisecond

// Chat is one chat's work on one checkout. A chat that opened two Projects is listed twice. The title is untrusted.
type Chat struct {
	ID    int64  `json:"id,string"`
	Title string `json:"title"`
	// Project is the folder's name.
	Project    string `json:"project"`
	ProjectRef string `json:"projectRef"`
	Path       string `json:"path"`
	Runner     string `json:"runner"`
	// Worktree, its Branch and its State are empty for work in the Project's own folder.
	Worktree string        `json:"worktree,omitempty"`
	Branch   string        `json:"branch"`
	State    WorktreeState `json:"worktreeState,omitempty"`
	api.ChangeSummary
	LastExitCode *int `json:"lastExitCode"`
	// Tests is about the last command that looks like a test run. It is empty if there is none.
	Tests     string    `json:"tests,omitempty"`
	Running   bool      `json:"running"`
	Paused    bool      `json:"paused"`
	StartedAt time.Time `json:"startedAt"`
	ActiveAt  time.Time `json:"activeAt"`
	// PredatesSteps means that it worked under the first release too. That work is in no total, diff or undo.
	PredatesSteps bool `json:"predatesSteps,omitempty"`

	// Commands have a live process. They are left out if the runner does not answer in time.
	Commands   []api.LiveCommand `json:"-"`
	LastEnding *api.Ending       `json:"-"`
	// CheckoutGone means that its worktree has been removed, so that there are no files to put back.
	CheckoutGone bool `json:"-"`
	row          store.ListChatWorkRow
}

// ChatQuery picks a page of chats. Its zero value is the newest of all Projects.
type ChatQuery struct {
	ProjectRef string `json:"projectRef,omitempty"`
	// BeforeTime and BeforeID are the ActiveAt and ID of the previous page's last chat.
	BeforeTime time.Time `json:"beforeTime,omitzero"`
	BeforeID   int64     `json:"beforeId,omitempty"`
	Limit      int       `json:"limit"`
	// Patience is how long to wait for totals that are out of date. Counting goes on after it, for the next call.
	Patience time.Duration `json:"patience,omitempty"`
}

// Chats lists chats, the one with the latest change first.
func (s *Service) Chats(ctx context.Context, query ChatQuery) ([]Chat, error) {
	page := store.PageOfChatWorkParams{
		BeforeTime: query.BeforeTime, BeforeID: query.BeforeID, ProjectRef: storable(query.ProjectRef),
		Most: int64(query.Limit),
	}
	if page.BeforeTime.IsZero() {
		page.BeforeTime, page.BeforeID = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC), math.MaxInt64
	}
	ids, err := s.Queries.PageOfChatWork(ctx, page)
	if err != nil {
		return nil, fmt.Errorf("listing chats: %w", err)
	}
	return s.currentChats(ctx, ids, cmp.Or(query.Patience, runnerPatience))
}

// Chat returns one chat, with its totals brought up to date and its running commands.
func (s *Service) Chat(ctx context.Context, id int64) (Chat, error) {
	return onlyChat(s.currentChats(ctx, []int64{id}, runnerPatience))
}

// StoredChat is Chat without asking a runner.
func (s *Service) StoredChat(ctx context.Context, id int64) (Chat, error) {
	return onlyChat(s.StoredChats(ctx, []int64{id}))
}

func onlyChat(chats []Chat, err error) (Chat, error) {
	if err != nil || len(chats) == 0 {
		return Chat{}, cmp.Or[error](err, api.Errorf(api.NotFound, "No chat has that id."))
	}
	return chats[0], nil
}

func (s *Service) currentChats(ctx context.Context, ids []int64, patience time.Duration) ([]Chat, error) {
	chats, err := s.StoredChats(ctx, ids)
	if err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	listed := make(chan []api.LiveCommand, 1)
	go func(chats []Chat) { listed <- s.liveCommands(waiting, chats) }(chats)
	if s.refresh(waiting, chats) {
		chats, err = s.StoredChats(ctx, ids)
	}
	commands := <-listed
	for i := range chats {
		chats[i].setCommands(commands)
	}
	return chats, err
}

func (s *Service) liveCommands(ctx context.Context, chats []Chat) []api.LiveCommand {
	return hub.Gather(s.Hub, func(runner *hub.Runner) (commands []api.LiveCommand) {
		if slices.ContainsFunc(chats, func(c Chat) bool { return c.Runner == runner.Name && len(c.row.Executions) > 0 }) {
			commands, _ = link.Call(ctx, runner.Link, api.ListCommands, api.None{}) // Running then says what Postgres knows
		}
		for _, command := range commands {
			s.LinkPreviews(command.Execution, command.Previews)
		}
		return commands
	})
}

func (c *Chat) setCommands(all []api.LiveCommand) {
	for _, command := range all {
		if slices.Contains(c.row.Executions, command.Execution) {
			c.Commands, c.Running = append(c.Commands, command), true
		}
	}
}

// StoredChats returns those of the chats that are on record, the last active first, without asking a runner.
func (s *Service) StoredChats(ctx context.Context, ids []int64) ([]Chat, error) {
	rows, err := s.Queries.ListChatWork(ctx, ids)
	if err != nil {
		return nil, fmt.Errorf("reading chats: %w", err)
	}
	chats := make([]Chat, len(rows))
	for i, row := range rows {
		work := row.ChatWork
		c := Chat{
			ID: work.ID, Project: path.Base(row.Project.Path), ProjectRef: row.Project.Ref, Path: row.Project.Path,
			Runner: row.Project.Runner, Branch: row.Branch, State: WorktreeState(row.WorktreeState),
			Tests: work.Tests, Running: row.Running, Paused: row.Paused, StartedAt: work.StartedAt, ActiveAt: work.ActiveAt,
			PredatesSteps: work.PredatesSteps, CheckoutGone: row.WorktreeGone, row: row,
		}
		c.Files, c.Additions, c.Removals = int(work.Files), int(work.Additions), int(work.Removals)
		c.Title = cmp.Or(work.Title, defaultTitle(row.Project, work.Files, work.FirstPath))
		if work.Worktree != nil {
			c.Worktree = *work.Worktree
		}
		if work.LastEnding != nil {
			if err := json.Unmarshal(work.LastEnding, &c.LastEnding); err != nil {
				return nil, fmt.Errorf("reading how the last command of chat %d ended: %w", c.ID, err)
			}
			c.LastExitCode = c.LastEnding.ExitCode
		}
		chats[i] = c
	}
	return chats, nil
}

// defaultTitle names a chat that has saved no Task by what it changed.
func defaultTitle(project store.Project, files int32, firstPath string) string {
	switch files {
	case 0:
		return "Chat in " + path.Base(project.Path)
	case 1:
		return "Changes to " + path.Base(firstPath)
	}
	return fmt.Sprintf("Changes to %s and %d more", path.Base(firstPath), files-1)
}

// workspace names the chat and its checkout to the runner, also after the chat's executions have been deleted.
func (s *Service) workspace(c Chat) api.Workspace {
	ws := s.Projects.OwnerWorkspace(c.row.Project, c.Worktree)
	ws.Chat = c.row.ChatWork.Chat
	return ws
}

// Listens reports whether one of its commands is known to listen on a port. Only a container's are watched for that.
func (c Chat) Listens() bool {
	return slices.ContainsFunc(c.Commands, func(command api.LiveCommand) bool { return len(command.Previews) > 0 })
}

// Key is the same for all of one chat's work.
func (c Chat) Key() string { return c.row.ChatWork.Chat }

// Uncounted means that its totals may leave out all that it did: its runner has not given any, or kept no steps yet.
func (c Chat) Uncounted() bool { return c.PredatesSteps || c.row.ChatWork.CountedAt.Unix() == 0 }

// Revision changes whenever the chat's steps may have.
func (c Chat) Revision() string {
	return fmt.Sprint(c.ActiveAt.UnixMicro(), "-", c.row.ChatWork.CountedAt.UnixMicro(), "-", c.State)
}

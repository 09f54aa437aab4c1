package owner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"devspace/runner/api"
	"devspace/runner/link"
	"devspace/server/audit"
	"devspace/server/hub"
)

// Pause stops a chat's effects in every Project, or lets them go on. Commands that already run are left alone.
func (s *Service) Pause(ctx context.Context, id int64, paused bool) error {
	c, err := s.StoredChat(ctx, id)
	if err != nil {
		return err
	}
	change, event, notice := s.Queries.UnpauseChat, "chat_unpaused", "The user has unpaused this chat. It may go on."
	if paused {
		change, event = s.Queries.PauseChat, "chat_paused"
		notice = "The user has paused this chat. Until they unpause it, it can read, but change and run nothing."
	}
	if changed, err := change(ctx, c.row.ChatWork.Chat); err != nil {
		return fmt.Errorf("storing whether the chat is paused: %w", err)
	} else if changed > 0 {
		s.record(c.auditEntry(event))
		s.tell(ctx, notice, c.row.ChatWork.Chat)
	}
	return nil
}

// RunningCommand is a command with a live process. Chat and Path are empty if the database has no record of it.
type RunningCommand struct {
	api.LiveCommand
	Runner string `json:"runner"`
	Chat   int64  `json:"chat,string"`
	Path   string `json:"path"`
}

// CommandList is what runs now. Silent names the attached runners that did not answer.
type CommandList struct {
	Commands []RunningCommand
	Silent   []string
}

// RunningCommands lists the commands on the attached runners, the oldest first. It works without Postgres.
func (s *Service) RunningCommands(ctx context.Context) CommandList {
	list := CommandList{Commands: []RunningCommand{}}
	var mu sync.Mutex
	_ = s.Hub.ForEach(func(runner *hub.Runner) error { // a failure goes to Silent
		ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
		defer cancel()
		live, err := link.Call(ctx, runner.Link, api.ListCommands, api.None{})
		commands := make([]RunningCommand, len(live))
		for i, command := range live {
			origin, _ := s.Queries.ExecutionOrigin(ctx, command.Execution)
			commands[i] = RunningCommand{command, runner.Name, origin.WorkID, origin.Path}
		}
		mu.Lock()
		defer mu.Unlock()
		if list.Commands = append(list.Commands, commands...); err != nil {
			list.Silent = append(list.Silent, runner.Name)
		}
		return nil
	})
	slices.SortFunc(list.Commands, func(a, b RunningCommand) int { return a.StartedAt.Compare(b.StartedAt) })
	return list
}

// StopCommand ends one command and tells its chat. The command is stopped even without Postgres.
func (s *Service) StopCommand(ctx context.Context, runner string, id api.CommandID) error {
	commands, err := hub.Call(ctx, s.Hub, runner, api.ListCommands, api.None{})
	if err != nil {
		return err
	}
	at := slices.IndexFunc(commands, func(c api.LiveCommand) bool { return c.CommandID == id })
	if at < 0 {
		return nil
	}
	entry := audit.Entry{Event: "command_stopped", Runner: runner, Detail: fmt.Sprintf("session %d", id.Session)}
	// The notice comes first, so that a call that is waiting for this command brings it along with the exit.
	lookup, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	if origin, err := s.Queries.ExecutionOrigin(lookup, id.Execution); err == nil {
		entry.Project, entry.Work = origin.Path, origin.WorkID
		notice := fmt.Sprintf("The user stopped the command with sessionId %d. Do not start it again unasked.", id.Session)
		if err := s.Projects.Notices.Add(lookup, origin.Chat, notice, commands[at].Label); err != nil {
			s.Log.Warn("a chat was not told that its command was stopped", "error", err)
		}
	}
	if _, err := hub.Call(ctx, s.Hub, runner, api.StopCommand, id); err != nil {
		return err
	}
	s.record(entry)
	return nil
}

// StopChat ends every running command of a chat, and returns how many there were.
func (s *Service) StopChat(ctx context.Context, id int64) (int, error) {
	c, err := s.StoredChat(ctx, id)
	if err != nil {
		return 0, err
	}
	commands, err := hub.Call(ctx, s.Hub, c.Runner, api.ListCommands, api.None{})
	c.setCommands(commands)
	for _, command := range c.Commands {
		err = errors.Join(err, s.StopCommand(ctx, c.Runner, command.CommandID))
	}
	return len(c.Commands), err
}

func (c Chat) auditEntry(event string) audit.Entry {
	return audit.Entry{Event: event, Project: c.Path, Runner: c.Runner, Work: c.ID}
}

// record adds what the Owner did to the audit trail, with where they did it.
func (s *Service) record(entry audit.Entry) {
	if entry.Detail != "" {
		entry.Detail += "; "
	}
	entry.Detail += s.Via
	s.Audit(entry)
}

// tell leaves a notice for chats. What it reports has happened by now, so a failure is only logged.
func (s *Service) tell(ctx context.Context, notice string, chats ...string) {
	for _, chat := range chats {
		if err := s.Projects.Notices.Add(ctx, chat, notice, ""); err != nil {
			s.Log.Warn("a chat was not told what the Owner did", "error", err)
		}
	}
}

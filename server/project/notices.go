package project

import (
	"context"
	"fmt"
	"sync"

	"devspace/db/store"
	"devspace/runner/api/clip"
	"devspace/server/core"
)

// MaxNoticeBytes is the most that one notice takes as JSON.
const MaxNoticeBytes = 1000

// Notices holds what the Owner did to each chat until the chat has been told.
// Postgres has the texts. Memory knows which chats have any, so that the others' calls need no query.
type Notices struct {
	env *core.Env

	mu sync.Mutex
	// waiting is nil until it has been loaded.
	waiting map[string]bool
	// commands has the command lines that notices name, by id. They must stay out of Postgres, so a restart loses them.
	commands map[int64]string
}

// Add stores a notice for a chat. command is the start of a command line to quote after it, or empty.
func (n *Notices) Add(ctx context.Context, chat, message, command string) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := n.load(ctx); err != nil {
		return err
	}
	id, err := n.env.Queries.AddChatNotice(ctx, store.AddChatNoticeParams{Chat: chat, Message: message})
	if err != nil {
		return fmt.Errorf("storing a notice for the chat: %w", err)
	}
	if n.waiting[chat] = true; command != "" {
		n.commands[id] = command
	}
	return nil
}

// load needs n.mu.
func (n *Notices) load(ctx context.Context) error {
	if n.waiting != nil {
		return nil
	}
	chats, err := n.env.Queries.ChatsWithNotices(ctx)
	if err != nil {
		return fmt.Errorf("finding the chats that have notices: %w", err)
	}
	n.waiting, n.commands = map[string]bool{}, map[int64]string{}
	for _, chat := range chats {
		n.waiting[chat] = true
	}
	return nil
}

// Waiting reports whether a chat has notices. If Postgres cannot say, they wait for a later call.
func (n *Notices) Waiting(ctx context.Context, chat string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return chat != "" && n.load(ctx) == nil && n.waiting[chat]
}

// Take removes and returns a chat's oldest notices, as many as fit in room bytes as JSON.
func (n *Notices) Take(ctx context.Context, chat string, room int) (texts []string, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	rows, err := n.env.Queries.ChatNotices(ctx, chat)
	if err != nil {
		return nil, fmt.Errorf("reading a chat's notices: %w", err)
	}
	var ids []int64
	for _, row := range rows {
		text := row.Message
		if command := n.commands[row.ID]; command != "" {
			text += fmt.Sprintf(" It was %q.", command)
		}
		text = clip.Fit(text, MaxNoticeBytes)
		if room -= clip.Size(text) + len(`"",`); room < 0 {
			break
		}
		ids, texts = append(ids, row.ID), append(texts, text)
	}
	if err := n.env.Queries.DeleteChatNotices(ctx, ids); err != nil {
		return nil, fmt.Errorf("deleting a chat's notices: %w", err)
	}
	for _, id := range ids {
		delete(n.commands, id)
	}
	if len(ids) == len(rows) {
		delete(n.waiting, chat)
	}
	return texts, nil
}

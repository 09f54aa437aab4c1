// Package project decides which Projects a caller may use, and keeps each chat's execution.
//
// An execution is a chat's working context on one Project. It begins when the chat opens the Project or resumes a
// Task, and owns the chat's operation ids, commands and record of which instructions the model has seen.
package project

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"

	"devspace/oauth"
	"devspace/runner/api"
	"devspace/server/core"
	"devspace/server/operation"
	"devspace/server/thread"
)

// Service finds Projects and executions for callers.
type Service struct {
	*core.Env
	Ledger  *operation.Ledger
	Threads *thread.Store
	Notices *Notices
}

// New makes a Service, with the ledger and the Thread store that it uses.
func New(env *core.Env) *Service {
	threads := &thread.Store{Env: env}
	threads.Ledger = &operation.Ledger{
		Env: env, AfterCommit: func(op operation.Record) { threads.Changed.Broadcast(op.Execution.ThreadRef) },
	}
	return &Service{Env: env, Ledger: threads.Ledger, Threads: threads, Notices: &Notices{env: env}}
}

// Caller is who makes a tool call.
type Caller struct {
	Grant oauth.Grant
	// Actor identifies the user of the client, such as a ChatGPT account.
	Actor string
	// Chat identifies the conversation. It is empty if the client named none.
	Chat string
}

// Identify replaces the client's own identifiers with keyed digests, which are safe to store.
func (s *Service) Identify(grant oauth.Grant, subject, organization, session string) Caller {
	caller := Caller{Grant: grant, Actor: hex.EncodeToString(s.Sign("grant", grant.ID))}
	if subject != "" {
		caller.Actor = hex.EncodeToString(s.Sign("subject", subject, organization))
	}
	if session != "" {
		return s.InChat(caller, session)
	}
	return caller
}

// InChat returns the caller as part of the chat that session names.
func (s *Service) InChat(caller Caller, session string) Caller {
	caller.Chat = hex.EncodeToString(s.Sign("chat", caller.Grant.ID, caller.Actor, session))
	return caller
}

// HasScope reports whether the caller's token has a scope.
func (c Caller) HasScope(scope string) bool { return slices.Contains(c.Grant.Scopes, scope) }

// RequireScopes returns insufficient_scope unless the caller's token has every scope.
func (c Caller) RequireScopes(scopes ...string) error {
	for _, scope := range scopes {
		if !c.HasScope(scope) {
			return api.Errorf(api.InsufficientScope, "This connection was not given the scope %s.", scope).
				With("requiredScopes", scopes)
		}
	}
	return nil
}

// RequireUnpaused returns chat_paused if the Owner has paused the caller's chat.
func (s *Service) RequireUnpaused(ctx context.Context, caller Caller) error {
	if caller.Chat == "" {
		return nil
	}
	if paused, err := s.Queries.ChatIsPaused(ctx, caller.Chat); err != nil {
		return fmt.Errorf("checking whether the chat is paused: %w", err)
	} else if paused {
		return api.Errorf(api.ChatPaused, "The user has paused this chat in DevSpace, so it can change and run nothing.")
	}
	return nil
}

func (c Caller) hasProject(ref string) bool { return slices.Contains(c.Grant.ProjectRefs, ref) }

func (c Caller) requireChat() error {
	if c.Chat == "" {
		return api.Errorf(api.HostSessionRequired, "The call does not say which chat it comes from.")
	}
	return nil
}

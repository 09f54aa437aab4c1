// Package project decides who may do what in which Project, and records what was done.
//
// Postgres holds all of its state: nothing about an idle chat stays in memory.
// No transaction is open during a call to a runner. An effect is committed as
// pending before the runner hears of it, and only the runner can say how a
// pending one ended. A transaction locks a Project, then executions, then Threads.
package project

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"devspace/db/store"
	"devspace/oauth"
	"devspace/runner/api"
	"devspace/server/config"
	"devspace/server/hub"
)

// Options are what a Service works with.
type Options struct {
	Pool     *pgxpool.Pool
	Hub      *hub.Hub
	Settings func() *config.Settings
	// Key signs identities, arguments and cursors.
	Key []byte
	Log *slog.Logger
}

// Service is the server's side of Projects, executions, operations, Tasks and Threads.
type Service struct {
	Options
	queries *store.Queries
	locks   keyedLocks
	news    keyedSignals
	// watched holds the sessions of the commands whose exit is being awaited.
	watched sync.Map
	nudges  chan struct{}
	// stopping ends when the server begins to shut down, which cuts waits short.
	stopping context.Context
	stop     context.CancelFunc
}

// New makes a Service. Run keeps it tidy.
func New(options Options) *Service {
	s := &Service{Options: options, queries: store.New(options.Pool), nudges: make(chan struct{}, 1)}
	s.stopping, s.stop = context.WithCancel(context.Background())
	return s
}

// StopWaiting makes calls that wait for news answer now with what they have.
func (s *Service) StopWaiting() { s.stop() }

// Caller is who makes a tool call.
type Caller struct {
	Grant oauth.Grant
	Actor string
	// Chat is empty when the host named no conversation.
	Chat string
}

// Identify turns the host's raw identifiers into ones that may be stored.
func (s *Service) Identify(grant oauth.Grant, subject, organization, session string) Caller {
	caller := Caller{Grant: grant}
	if subject != "" {
		caller.Actor = hex.EncodeToString(s.Sign("subject", subject, organization))
	} else {
		caller.Actor = hex.EncodeToString(s.Sign("grant", grant.ID))
	}
	if session != "" {
		caller.Chat = hex.EncodeToString(s.Sign("chat", grant.ID, caller.Actor, session))
	}
	return caller
}

// Sign gives a 16-byte keyed digest of parts. Lengths are signed too, so no two lists share one.
func (s *Service) Sign(parts ...string) []byte {
	mac := hmac.New(sha256.New, s.Key)
	for _, part := range parts {
		mac.Write(binary.AppendUvarint(nil, uint64(len(part))))
		mac.Write([]byte(part))
	}
	return mac.Sum(nil)[:16]
}

// Can reports whether the caller's token has a scope.
func (c Caller) Can(scope string) bool { return slices.Contains(c.Grant.Scopes, scope) }

// Need gives insufficient_scope unless the caller's token has every scope.
func (c Caller) Need(scopes ...string) error {
	for _, scope := range scopes {
		if !c.Can(scope) {
			return api.Errorf(api.InsufficientScope, "This connection was not given the scope %s.", scope).With("requiredScopes", scopes)
		}
	}
	return nil
}

func (c Caller) has(projectRef string) bool { return slices.Contains(c.Grant.ProjectRefs, projectRef) }

func (c Caller) needChat() error {
	if c.Chat == "" {
		return api.Errorf(api.HostSessionRequired, "The call does not say which chat it comes from.")
	}
	return nil
}

func (s *Service) transact(ctx context.Context, work func(*store.Queries) error) error {
	return pgx.BeginFunc(ctx, s.Pool, func(tx pgx.Tx) error { return work(s.queries.WithTx(tx)) })
}

func absent(err error) bool { return errors.Is(err, pgx.ErrNoRows) }

func newRef(kind string) string {
	var id [12]byte
	rand.Read(id[:])
	return kind + "_" + hex.EncodeToString(id[:])
}

func orEmpty(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}

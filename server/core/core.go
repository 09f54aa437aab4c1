// Package core holds what the server's other packages all work with: the database, the runners and the settings.
//
// Postgres holds all state, so an idle chat takes no memory. No transaction is open during a call to a runner.
// To avoid deadlocks, a transaction locks a Project first, then executions, then Threads, then a chat's work.
package core

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"devspace/db/store"
	"devspace/server/config"
	"devspace/server/hub"
	"devspace/server/notify"
)

// Env is shared by all of one server's services.
type Env struct {
	Pool     *pgxpool.Pool
	Queries  *store.Queries
	Hub      *hub.Hub
	Settings func() *config.Settings
	Log      *slog.Logger
	Notify   *notify.Notifier
	// Locks are named by a chat, an operation, a Thread or a worktree.
	Locks Locks
	// Stopping ends when Stop is called at shutdown, so that calls that wait answer at once with what they have.
	Stopping context.Context
	Stop     context.CancelFunc
	// ReconcileRequests is how RequestReconcile wakes the sweeper.
	ReconcileRequests Wakeup
	// PreviewPort is 0 unless the server listens on one.
	PreviewPort atomic.Int32

	key []byte
}

// New makes an Env. key signs identities, arguments and cursors.
func New(pool *pgxpool.Pool, runners *hub.Hub, settings func() *config.Settings, key []byte, log *slog.Logger) *Env {
	e := &Env{Pool: pool, Queries: store.New(pool), Hub: runners, Settings: settings, Log: log, key: key}
	e.Notify = notify.New(func() string { return settings().NotifyURL }, log)
	e.ReconcileRequests = NewWakeup()
	e.Stopping, e.Stop = context.WithCancel(context.Background())
	return e
}

// Sign returns a 16-byte keyed digest of parts. Their lengths are signed too, so "a","bc" differs from "ab","c".
func (e *Env) Sign(parts ...string) []byte {
	mac := hmac.New(sha256.New, e.key)
	for _, part := range parts {
		mac.Write(binary.AppendUvarint(nil, uint64(len(part))))
		mac.Write([]byte(part))
	}
	return mac.Sum(nil)[:16]
}

// Transact runs work in a transaction, which commits if work returns nil.
func (e *Env) Transact(ctx context.Context, work func(*store.Queries) error) error {
	return pgx.BeginFunc(ctx, e.Pool, func(tx pgx.Tx) error { return work(e.Queries.WithTx(tx)) })
}

// RequestReconcile asks the sweeper to bring the runners into line with the database soon.
func (e *Env) RequestReconcile() { e.ReconcileRequests.Send() }

// LeaveToSweeper logs a failed write that the sweeper will repeat, and wakes the sweeper.
func (e *Env) LeaveToSweeper(what string, err error) {
	e.Log.Warn("could not "+what+"; the sweeper will", "error", err)
	e.RequestReconcile()
}

// NoRows reports whether a query failed because it found nothing.
func NoRows(err error) bool { return errors.Is(err, pgx.ErrNoRows) }

// MustJSON encodes a value made of strings, numbers and their containers, which cannot fail.
func MustJSON(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}

// ShortTime drops the digits of a time that would only cost the model tokens.
func ShortTime(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }

package db

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"devspace/runner/api/backoff"
)

// The advisory locks. Every release must use the same numbers.
const (
	serverLockID int64 = 0x6465767370616365 // "devspace"
	schemaLockID int64 = serverLockID + 1
)

const heartbeat = 5 * time.Second

var (
	errInUse = errors.New("another DevSpace server is already running on this database: " +
		"stop it, or name another in DEVSPACE_DATABASE_URL")
	// ErrUnreachable is what the server's pool returns, without waiting, while Postgres is down.
	ErrUnreachable = errors.New("Postgres is unreachable")
)

// lease keeps a second server off the database. It is an advisory lock, held on a connection of its own.
type lease struct {
	config  *pgx.ConnConfig
	prepare func(context.Context, *pgx.ConnConfig) error
	log     *slog.Logger
	held    atomic.Bool
	lost    chan struct{}
}

// newLease also changes pool, so that it opens no connection while the lease is not held.
func newLease(pool *pgxpool.Config, o Options) *lease {
	l := &lease{config: pool.ConnConfig.Copy(), prepare: pool.BeforeConnect, log: o.Log, lost: make(chan struct{})}
	l.config.RuntimeParams["application_name"] = "devspace lease " + rand.Text()
	pool.BeforeConnect = func(ctx context.Context, config *pgx.ConnConfig) error {
		if !l.held.Load() {
			return o.unreachable()
		}
		return l.prepare(ctx, config)
	}
	return l
}

// acquireAtStartup retries while Postgres is still starting.
func (l *lease) acquireAtStartup(ctx context.Context) (*pgx.Conn, error) {
	deadline := time.Now().Add(startupTimeout)
	for attempt := 0; ; attempt++ {
		conn, err := l.acquire(ctx)
		if err == nil || errors.Is(err, errInUse) {
			return conn, err
		}
		if attempt == 0 && !isRejection(err) {
			l.log.Info("waiting for Postgres", "error", err)
		}
		if isRejection(err) || time.Now().After(deadline) || !backoff.Sleep(ctx, 2*retryInterval) {
			return nil, fmt.Errorf("cannot use the Postgres of DEVSPACE_DATABASE_URL: %w", err)
		}
	}
}

// isRejection reports whether Postgres is up and has rejected the user, the password or the database's name.
func isRejection(err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (strings.HasPrefix(pgErr.Code, "28") || pgErr.Code == "3D000" || pgErr.Code == "42501")
}

func (l *lease) acquire(ctx context.Context) (*pgx.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, 4*connectTimeout)
	defer cancel()
	config := l.config.Copy()
	if err := l.prepare(ctx, config); err != nil {
		return nil, err
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	// Keepalives make Postgres free the lock when our machine disappears. If an earlier
	// session of this same process survived a network failure, it still holds the lock, so end it.
	_, err = conn.Exec(ctx, `SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
		SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()`)
	for deadline := time.Now().Add(handoverTimeout); err == nil; backoff.Sleep(ctx, retryInterval) {
		var locked bool
		if err = conn.QueryRow(ctx, `SELECT pg_try_advisory_lock($1)`, serverLockID).Scan(&locked); locked {
			l.held.Store(true)
			return conn, nil
		} else if err == nil && time.Now().After(deadline) {
			err = errInUse
		}
	}
	closeConn(conn)
	return nil, err
}

// maintain acquires the lease again whenever its connection breaks, until ctx ends.
func (l *lease) maintain(ctx context.Context, conn *pgx.Conn, pool *pgxpool.Pool) {
	for {
		err := waitUntilBroken(ctx, conn)
		l.held.Store(false)
		pool.Reset()
		closeConn(conn)
		if ctx.Err() != nil {
			return
		}
		l.log.Error("lost Postgres", "error", err)
		for conn, err = l.acquire(ctx); err != nil; conn, err = l.acquire(ctx) {
			if errors.Is(err, errInUse) {
				l.log.Error("another server has taken the database")
				close(l.lost)
				return
			}
			if !backoff.Sleep(ctx, 2*retryInterval) {
				return
			}
		}
		l.log.Info("Postgres is back")
	}
}

// waitUntilBroken returns when the connection closes or stops answering pings.
func waitUntilBroken(ctx context.Context, conn *pgx.Conn) error {
	for {
		waitCtx, cancel := context.WithTimeout(ctx, heartbeat)
		_, err := conn.WaitForNotification(waitCtx)
		cancel()
		if !pgconn.Timeout(err) || ctx.Err() != nil {
			return err
		}
		pingCtx, cancel := context.WithTimeout(ctx, 2*heartbeat)
		err = conn.Ping(pingCtx)
		cancel()
		if err != nil {
			return err
		}
	}
}

func closeConn(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // the socket closes either way
}

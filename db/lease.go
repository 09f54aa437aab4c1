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
	errTaken = errors.New("another DevSpace server is already running on this database: stop it, or name another in DEVSPACE_DATABASE_URL")
	// ErrUnreachable is what the server's pool answers at once while Postgres is away.
	ErrUnreachable = errors.New("Postgres is unreachable")
)

// lease is the server's claim on a database: an advisory lock on a connection of its own.
type lease struct {
	config  *pgx.ConnConfig
	prepare func(context.Context, *pgx.ConnConfig) error
	log     *slog.Logger
	held    atomic.Bool
	lost    chan struct{}
}

// newLease makes the pool's connections depend on the lease.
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

// first waits for a database that is still coming up.
func (l *lease) first(ctx context.Context) (*pgx.Conn, error) {
	deadline := time.Now().Add(startupPatience)
	for attempt := 0; ; attempt++ {
		conn, err := l.take(ctx)
		if err == nil || errors.Is(err, errTaken) {
			return conn, err
		}
		if attempt == 0 && !refused(err) {
			l.log.Info("waiting for Postgres", "error", err)
		}
		if refused(err) || time.Now().After(deadline) || !backoff.Sleep(ctx, 2*retryEvery) {
			return nil, fmt.Errorf("cannot use the Postgres of DEVSPACE_DATABASE_URL: %w", err)
		}
	}
}

// refused says whether Postgres is up and has turned down the user, the password or the database's name.
func refused(err error) bool {
	answer, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (strings.HasPrefix(answer.Code, "28") || answer.Code == "3D000" || answer.Code == "42501")
}

func (l *lease) take(ctx context.Context) (*pgx.Conn, error) {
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
	// Keepalives free the lock of a server whose machine vanished. A session of
	// our own that outlived a broken network is ended outright.
	_, err = conn.Exec(ctx, `SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
		SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()`)
	for deadline := time.Now().Add(handoverPatience); err == nil; backoff.Sleep(ctx, retryEvery) {
		var locked bool
		if err = conn.QueryRow(ctx, `SELECT pg_try_advisory_lock($1)`, serverLockID).Scan(&locked); locked {
			l.held.Store(true)
			return conn, nil
		} else if err == nil && time.Now().After(deadline) {
			err = errTaken
		}
	}
	hangUp(conn)
	return nil, err
}

// keep takes the lease again whenever its connection breaks, until ctx ends.
func (l *lease) keep(ctx context.Context, conn *pgx.Conn, pool *pgxpool.Pool) {
	for {
		err := watch(ctx, conn)
		l.held.Store(false)
		pool.Reset()
		hangUp(conn)
		if ctx.Err() != nil {
			return
		}
		l.log.Error("lost Postgres", "error", err)
		for conn, err = l.take(ctx); err != nil; conn, err = l.take(ctx) {
			if errors.Is(err, errTaken) {
				l.log.Error("another server has taken the database")
				close(l.lost)
				return
			}
			if !backoff.Sleep(ctx, 2*retryEvery) {
				return
			}
		}
		l.log.Info("Postgres is back")
	}
}

// watch returns at once when the connection closes, and soon when it goes silent.
func watch(ctx context.Context, conn *pgx.Conn) error {
	for {
		quiet, cancel := context.WithTimeout(ctx, heartbeat)
		_, err := conn.WaitForNotification(quiet)
		cancel()
		if !pgconn.Timeout(err) || ctx.Err() != nil {
			return err
		}
		patient, cancel := context.WithTimeout(ctx, 2*heartbeat)
		err = conn.Ping(patient)
		cancel()
		if err != nil {
			return err
		}
	}
}

func hangUp(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // the socket closes either way
}

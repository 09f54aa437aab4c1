// Package db opens DevSpace's Postgres, migrates it and backs it up.
//
// Only one server may use a state folder (a file lock) and a database (an advisory lock).
// The server's pool opens no connection while it does not hold the advisory lock.
// A migration or a restore is one transaction, and first backs up the data that it changes.
package db

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"devspace/db/postgres"
)

const (
	poolSize       = 6
	connectTimeout = 5 * time.Second
	// startupTimeout is how long a server waits for a database that is still coming up.
	startupTimeout = time.Minute
	retryInterval  = 100 * time.Millisecond
)

// Options say where the database is.
type Options struct {
	// URL is empty for the private Postgres.
	URL string
	// PasswordFile, if set, holds the password for URL.
	PasswordFile string
	StateDir     string
	Log          *slog.Logger
}

func (o Options) privateFolder() postgres.Folder {
	return postgres.Folder(filepath.Join(o.StateDir, "postgres"))
}

// Unmade says whether the database is the private one, and has never been started.
func (o Options) Unmade() bool { return o.URL == "" && !o.privateFolder().Exists() }

type DB struct {
	Pool *pgxpool.Pool

	options Options
	lease   *lease
	closers []func()
}

// Close ends the pool, stops a private Postgres that this process started, and frees the locks.
func (d *DB) Close() {
	for _, closer := range slices.Backward(d.closers) {
		closer()
	}
	d.closers = nil
}

// Lost is closed if another server took the database while Postgres restarted.
// Every query fails from then on, and the server should exit.
func (d *DB) Lost() <-chan struct{} { return d.lease.lost }

// startupStatus is shared by the process, which has at most one server.
var startupStatus atomic.Value

// StartupStatus tells /readyz what Open is waiting for: Unreachable, Migrating or "".
func StartupStatus() string {
	reason, _ := startupStatus.Load().(string)
	return reason
}

const (
	Unreachable = "database_unreachable"
	Migrating   = "migrating"
)

// Open is for the server. It locks the state folder and the database, and migrates. ctx bounds only the opening.
func Open(ctx context.Context, o Options) (*DB, error) { return current.open(ctx, o) }

func (s schema) open(ctx context.Context, o Options) (*DB, error) {
	defer startupStatus.Store("")
	return newDB(o, func(d *DB, config *pgxpool.Config) error {
		if err := d.lockState(ctx); err != nil {
			return err
		}
		if o.URL == "" {
			if err := d.runPrivate(ctx, nil); err != nil {
				return err
			}
		}
		d.lease = newLease(config, d.options)
		startupStatus.Store(Unreachable)
		conn, err := d.lease.acquireAtStartup(ctx)
		if err != nil {
			return err
		}
		startupStatus.Store(Migrating)
		if err = s.upgrade(ctx, conn, d.options); err == nil {
			err = d.openPool(ctx, config)
		}
		if err != nil {
			closeConn(conn)
			return err
		}
		d.runUntilClose(func(ctx context.Context) { d.lease.maintain(ctx, conn, d.Pool) })
		// Closers run in reverse, so the pool closes before the lease: no query of ours may run once another server can start.
		d.closers = append(d.closers, d.Pool.Close)
		return nil
	})
}

// Attach is for a command that takes the database as it finds it, whether or not
// a server is running. With none, it runs the private Postgres until Close.
func Attach(ctx context.Context, o Options) (*DB, error) {
	return newDB(o, func(d *DB, config *pgxpool.Config) error {
		if err := d.openPool(ctx, config); err != nil {
			return err
		}
		var err error
		if o.URL == "" {
			err = d.runPrivate(ctx, func() bool { return ServerRunning(o.StateDir) && d.Pool.Ping(ctx) == nil })
		}
		d.closers = append(d.closers, d.Pool.Close)
		if err != nil {
			return err
		}
		if err := d.Pool.Ping(ctx); err != nil {
			return fmt.Errorf("cannot reach Postgres: %w", err)
		}
		return nil
	})
}

// Connect is Attach for a command that needs this release's schema. It sets up
// a new database, but leaves upgrading an old one to the server.
func Connect(ctx context.Context, o Options) (*DB, error) {
	d, err := Attach(ctx, o)
	if err != nil {
		return nil, err
	}
	version, err := Version(ctx, d.Pool)
	switch {
	case err != nil:
	case version == 0:
		err = d.Pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error { return current.upgrade(ctx, conn.Conn(), d.options) })
	case version < current.latest():
		err = fmt.Errorf("the database has schema version %d and this release needs %d: "+
			"start this release's server once to upgrade it", version, current.latest())
	default:
		err = current.refuseNewer(version)
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// newDB calls setup, and releases what it acquired if it fails.
func newDB(o Options, setup func(*DB, *pgxpool.Config) error) (*DB, error) {
	if o.Log == nil {
		o.Log = slog.New(slog.DiscardHandler)
	}
	config, err := o.poolConfig()
	if err != nil {
		return nil, err
	}
	d := &DB{options: o}
	if err := setup(d, config); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *DB) openPool(ctx context.Context, config *pgxpool.Config) (err error) {
	d.Pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	return err
}

// runUntilClose runs job in a goroutine. Close cancels it and waits for it.
func (d *DB) runUntilClose(job func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		job(ctx)
	}()
	d.closers = append(d.closers, func() { cancel(); <-done })
}

func (o Options) poolConfig() (*pgxpool.Config, error) {
	address := o.URL
	if address == "" {
		address = postgres.Folder("/").URL() // Dial knows the real path, which a URL may be unable to hold
	}
	config, err := pgxpool.ParseConfig(address)
	// As in libpq, the first @ ends the password. The rest of such a password would be looked up and logged as a host.
	if err != nil || strings.Contains(config.ConnConfig.Host, "@") && !filepath.IsAbs(config.ConnConfig.Host) {
		// The parser's message may quote the password.
		return nil, errors.New("DEVSPACE_DATABASE_URL or a PG* variable is not valid: " +
			"check its parameters, and percent-encode the password")
	}
	if o.URL == "" {
		config.ConnConfig.DialFunc = o.privateFolder().Dial
		clear(config.ConnConfig.RuntimeParams) // PGOPTIONS is meant for the user's own databases
	}
	if !strings.Contains(address, "pool_max_conns") {
		config.MaxConns = poolSize
	}
	// Each connection is a Postgres process, so idle ones cost memory.
	config.MaxConnIdleTime, config.HealthCheckPeriod = 20*time.Second, 5*time.Second
	config.PingTimeout = connectTimeout
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	config.BeforeConnect = func(_ context.Context, conn *pgx.ConnConfig) error {
		if o.URL == "" || o.PasswordFile == "" {
			return nil
		}
		password, err := os.ReadFile(o.PasswordFile)
		if err != nil {
			return fmt.Errorf("DEVSPACE_DATABASE_PASSWORD_FILE: %w", err)
		}
		conn.Password = strings.TrimRight(string(password), "\r\n")
		return nil
	}
	return config, nil
}

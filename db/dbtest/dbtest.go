// Package dbtest gives each test a database of its own on a real Postgres.
//
// The server is DEVSPACE_TEST_DATABASE_URL, whose user needs CREATEDB, else one
// run from the installed binaries, else a container. What it starts is gone
// when the test binary ends, however that happens.
package dbtest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"devspace/db"
	"devspace/db/postgres"
)

// New gives a pool on a fresh, migrated database.
func New(t testing.TB) *pgxpool.Pool {
	t.Helper()
	pool, err := pgxpool.New(context.Background(), URL(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(pool.Close)
	return pool
}

// URL names a fresh, migrated database.
func URL(t testing.TB) string {
	t.Helper()
	address := EmptyURL(t)
	if err := withConn(address, db.Migrate); err != nil {
		t.Fatal(err)
	}
	return address
}

// EmptyURL names a fresh database without tables.
func EmptyURL(t testing.TB) string {
	t.Helper()
	admin, err := server()
	if err != nil {
		t.Fatalf("find a Postgres for the tests: %v", err)
	}
	address, err := url.Parse(admin)
	// A database named in the query would win over the path, and the tests would run in that one.
	if err != nil || address.Scheme == "" || address.Query().Has("dbname") || address.Query().Has("database") {
		t.Fatal("DEVSPACE_TEST_DATABASE_URL must be a postgres:// URL, with the database in its path")
	}
	name := "devspace_test_" + strings.ToLower(rand.Text())
	if err := execute(admin, "CREATE DATABASE "+name+" TEMPLATE template0"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := execute(admin, "DROP DATABASE "+name+" WITH (FORCE)"); err != nil {
			t.Error(err)
		}
	})
	address.Path = "/" + name
	return address.String()
}

func execute(address, statement string) error {
	return withConn(address, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, statement)
		return err
	})
}

func withConn(address string, use func(context.Context, *pgx.Conn) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, address)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return use(ctx, conn)
}

var fastSettings = []string{
	"fsync=off", "full_page_writes=off", "max_connections=200", "shared_buffers=64MB", "max_wal_size=512MB",
}

var server = sync.OnceValues(func() (string, error) {
	if address := os.Getenv("DEVSPACE_TEST_DATABASE_URL"); address != "" {
		return address, nil
	}
	address, err := startInstalled()
	if errors.Is(err, postgres.ErrNotInstalled) {
		return startContainer()
	}
	return address, err
})

func startInstalled() (string, error) {
	dir, err := os.MkdirTemp("", "dbtest-")
	if err != nil {
		return "", err
	}
	err = atExit(`pid="$1/pg/data/postmaster.pid"; kill -QUIT "$(head -n 1 "$pid")"
		n=0; while [ -e "$pid" ] && [ $((n += 1)) -lt 100 ]; do sleep 0.1; done; rm -rf "$1"`, dir)
	if err != nil {
		return "", err
	}
	folder := postgres.Folder(filepath.Join(dir, "pg"))
	_, err = folder.Start(context.Background(), fastSettings...)
	return folder.URL(), err
}

func startContainer() (string, error) {
	name, password := "devspace-dbtest-"+strings.ToLower(rand.Text()), rand.Text()
	if err := atExit(`docker rm --force --volumes "$1"`, name); err != nil {
		return "", err
	}
	args := []string{"run", "--detach", "--name", name, "--publish", "127.0.0.1::5432",
		"--env", "POSTGRES_PASSWORD=" + password, cmp.Or(os.Getenv("DEVSPACE_POSTGRES_IMAGE"), "postgres:15-bookworm"), "postgres"}
	for _, setting := range fastSettings {
		args = append(args, "-c", setting)
	}
	if output, err := exec.Command("docker", args...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("install Postgres or Docker, or set DEVSPACE_TEST_DATABASE_URL: docker run: %w: %s", err, output)
	}
	published, err := exec.Command("docker", "port", name, "5432").Output()
	if err != nil {
		return "", fmt.Errorf("docker port: %w", err)
	}
	address := "postgres://postgres:" + password + "@" + strings.TrimSpace(string(published)) + "/postgres?sslmode=disable"
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if err := execute(address, "SELECT"); err == nil || time.Now().After(deadline) {
			return address, err
		}
	}
}

// exitPipes keeps atExit's pipes open until this process ends. Each script waits for its pipe to close.
var exitPipes []io.Closer

// atExit runs a shell script after this process has ended.
func atExit(script, argument string) error {
	cmd := exec.Command("/bin/sh", "-c", "read -r _; "+script, "sh", argument)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	exitPipes = append(exitPipes, pipe)
	return cmd.Start()
}

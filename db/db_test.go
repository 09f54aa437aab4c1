package db_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"devspace/db"
)

// TestMain doubles as a server that a test can kill.
func TestMain(m *testing.M) {
	if dir := os.Getenv("TEST_SERVER_STATE"); dir != "" {
		d := must(db.Open(context.Background(), db.Options{StateDir: dir}))
		must(d.Pool.Exec(context.Background(), rowsOf[0]))
		fmt.Println("ready")
		must(io.ReadAll(os.Stdin))
		d.Close()
		return
	}
	m.Run()
}

func postmaster(t *testing.T, o db.Options) int {
	t.Helper()
	first, _, _ := strings.Cut(string(must(os.ReadFile(filepath.Join(o.StateDir, "postgres/data/postmaster.pid")))), "\n")
	return must(strconv.Atoi(first))
}

func TestThePrivatePostgres(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: starts a Postgres of its own")
	}
	t.Parallel()
	o := db.Options{StateDir: filepath.Join(t.TempDir(), strings.Repeat("long, 'ünï' path ", 9))}
	if !o.Unmade() {
		t.Fatal("a new folder has no database")
	}
	killed := exec.Command(os.Args[0])
	killed.Env, killed.Stderr = append(os.Environ(), "TEST_SERVER_STATE="+o.StateDir), os.Stderr
	defer must(killed.StdinPipe()).Close()
	said := bufio.NewReader(must(killed.StdoutPipe()))
	if err := killed.Start(); err != nil {
		t.Fatal(err)
	}
	must(said.ReadString('\n'))

	t.Log("a second server is refused, and a command shares the first one's Postgres")
	_, err := db.Open(t.Context(), o)
	wantError(t, err, "already running on the state folder")
	command := attach(t, o)
	before := contents(t, command)
	command.Close()

	t.Log("a server starts after kill -9 of the last")
	_, _ = killed.Process.Kill(), killed.Wait()
	server := open(t, o)
	if contents(t, server) != before || !strings.Contains(before, "laptop") {
		t.Fatal("rows were lost")
	}
	if got := one[string](t, server, `SELECT current_setting('fsync') || current_setting('synchronous_commit') || current_setting('listen_addresses')`); got != "onon" {
		t.Fatal(got)
	}

	t.Log("a killed Postgres comes back")
	if err := syscall.Kill(postmaster(t, o), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	eventually(t, "queries to be refused", func() bool { return errors.Is(server.Pool.Ping(t.Context()), db.ErrUnreachable) })
	eventually(t, "queries to work", func() bool { return server.Pool.Ping(t.Context()) == nil })
	pid := postmaster(t, o)
	server.Close()
	if syscall.Kill(pid, 0) == nil || db.ServerRunning(o.StateDir) {
		t.Fatal("Close left something running")
	}

	t.Log("with no server, commands take turns, and a server waits for them")
	var commands sync.WaitGroup
	for range 3 {
		commands.Go(func() {
			command := must(db.Connect(t.Context(), o))
			defer command.Close()
			must(command.Pool.Exec(t.Context(), `SELECT FROM grants`))
		})
	}
	commands.Wait()
	command = attach(t, o)
	commands.Go(func() { server = must(db.Open(t.Context(), o)) })
	eventually(t, "the server to claim the folder", func() bool { return db.ServerRunning(o.StateDir) })
	command.Close()
	commands.Wait()
	defer server.Close()
	if contents(t, server) != before {
		t.Fatal("rows were lost")
	}
}

// relay stands between a server and Postgres, as a network that a test can break.
type relay struct {
	url  string
	down atomic.Bool
	mu   sync.Mutex
	near []net.Conn
}

func newRelay(t *testing.T, address string) *relay {
	config := must(pgx.ParseConfig(address))
	network, target := "tcp", net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port)))
	if strings.HasPrefix(config.Host, "/") {
		network, target = "unix", fmt.Sprintf("%s/.s.PGSQL.%d", config.Host, config.Port)
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	via := url.URL{Scheme: "postgres", User: url.UserPassword(config.User, config.Password), Host: listener.Addr().String(), Path: config.Database}
	r := &relay{url: via.String()}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if r.down.Load() {
				near.Close()
				continue
			}
			far := must(net.Dial(network, target))
			r.mu.Lock()
			r.near = append(r.near, near)
			r.mu.Unlock()
			// A break does not reach Postgres, which keeps the session.
			context.AfterFunc(t.Context(), func() { far.Close() })
			go func() { _, _ = io.Copy(far, near) }()
			go func() { _, _ = io.Copy(near, far); near.Close() }()
		}
	}()
	return r
}

func (r *relay) cut() {
	r.down.Store(true)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.near {
		conn.Close()
	}
}

func TestOneServerKeepsTheDatabaseAcrossAnOutage(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: waits through an outage")
	}
	t.Parallel()
	rival := external(t)
	network := newRelay(t, rival.URL)
	server := open(t, db.Options{URL: network.url, StateDir: t.TempDir()})

	network.cut()
	eventually(t, "queries to be refused", func() bool { return errors.Is(server.Pool.Ping(t.Context()), db.ErrUnreachable) })
	network.down.Store(false)
	eventually(t, "queries to work", func() bool { return server.Pool.Ping(t.Context()) == nil })
	_, err := db.Open(t.Context(), rival)
	wantError(t, err, "already running on this database")

	t.Log("a server that is outrun after a restart of Postgres stands down")
	network.cut()
	run(t, attach(t, rival), `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()`)
	open(t, rival)
	network.down.Store(false)
	<-server.Lost()
	if err := server.Pool.Ping(t.Context()); !errors.Is(err, db.ErrUnreachable) {
		t.Fatal(err)
	}
}

func TestTheServerWaitsForPostgresButNotForAWrongName(t *testing.T) {
	t.Parallel()
	network := newRelay(t, external(t).URL)
	network.cut()
	waiting := writerFunc(func(p []byte) (int, error) { network.down.Store(false); return len(p), nil })
	open(t, db.Options{URL: network.url, StateDir: t.TempDir(), Log: slog.New(slog.NewTextHandler(waiting, nil))})

	_, err := db.Open(t.Context(), db.Options{URL: network.url + "_missing", StateDir: t.TempDir()})
	wantError(t, err, "3D000")
}

func TestThePasswordComesFromItsFileAndReachesNoError(t *testing.T) {
	t.Parallel()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	presented := make(chan string, 1)
	go func() {
		conn := must(listener.Accept())
		defer conn.Close()
		backend := pgproto3.NewBackend(conn, conn)
		must(backend.ReceiveStartupMessage())
		backend.Send(&pgproto3.AuthenticationCleartextPassword{})
		_ = backend.Flush()
		presented <- must(backend.Receive()).(*pgproto3.PasswordMessage).Password
		backend.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: "28P01", Message: "wrong password"})
		_ = backend.Flush()
	}()
	o := db.Options{URL: "postgres://devspace@" + listener.Addr().String() + "/devspace?sslmode=disable", StateDir: t.TempDir()}
	o.PasswordFile = filepath.Join(o.StateDir, "password")
	if err := os.WriteFile(o.PasswordFile, []byte("s3cret/@\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := db.Open(t.Context(), o)
	wantError(t, err, "wrong password")
	if got := <-presented; got != "s3cret/@" {
		t.Fatalf("%q", got)
	}
	for _, address := range []string{"devspace:s3cret%zz@127.0.0.1:x/", "devspace:my@s3cret@127.0.0.1:1/", "devspace:s3cret/x@127.0.0.1:1/"} {
		_, malformed := db.Attach(t.Context(), db.Options{URL: "postgres://" + address})
		wantError(t, malformed, "percent-encode the password")
		err = errors.Join(err, malformed)
	}
	if strings.Contains(err.Error(), "s3cret") {
		t.Fatal(err)
	}
}

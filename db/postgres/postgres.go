// Package postgres runs a private Postgres from the installed binaries.
//
// It listens only on a Unix socket inside its own folder, which only its owner can enter.
// Every Postgres process inherits a lock on that folder. A stored pid may have been reused,
// so the lock is what says whether one is still running.
package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"devspace/runner/api/backoff"
)

const (
	role         = "devspace"
	socketName   = ".s.PGSQL.5432"
	pollInterval = 10 * time.Millisecond
	maxLogSize   = 4 << 20
	// maxSocketPath is the shortest limit among the systems that we run on.
	maxSocketPath = 103
)

// tuning suits one user's small database. Durability keeps its defaults.
var tuning = []string{
	"listen_addresses=", "port=5432",
	// Relative to the data folder, so that the length of its path does not matter.
	"unix_socket_directories=.",
	"max_connections=24", "shared_buffers=8MB", "wal_buffers=512kB", "work_mem=2MB", "maintenance_work_mem=16MB",
	"wal_level=minimal", "max_wal_senders=0", "max_logical_replication_workers=0", "max_worker_processes=0",
	"max_parallel_workers_per_gather=0", "autovacuum_max_workers=1", "jit=off", "huge_pages=off",
	"min_wal_size=4MB", "max_wal_size=64MB",
	// Failed statements and their rows may hold users' text.
	"log_min_error_statement=panic", "log_error_verbosity=terse", "log_checkpoints=off",
}

// Folder is the absolute path that holds one private Postgres: its data and its log.
type Folder string

func (f Folder) data() string    { return filepath.Join(string(f), "data") }
func (f Folder) newData() string { return f.data() + ".new" }
func (f Folder) pidFile() string { return filepath.Join(f.data(), "postmaster.pid") }
func (f Folder) logPath() string { return filepath.Join(string(f), "postgres.log") }

// Exists says whether a database has been made here.
func (f Folder) Exists() bool {
	_, err := os.Stat(f.data())
	return !errors.Is(err, os.ErrNotExist)
}

// Files names what this package keeps in the folder, the data first.
func (f Folder) Files() []string { return []string{f.data(), f.newData(), f.logPath()} }

// URL names the database. A client that does not use Dial needs a short path.
func (f Folder) URL() string {
	query := url.Values{"host": {f.data()}, "port": {"5432"}, "user": {role}, "sslmode": {"disable"}}
	return "postgres:///postgres?" + strings.ReplaceAll(query.Encode(), "+", "%20") // to pgx and libpq, + is no space
}

// Dial connects to the socket, through a short-lived link when its path is too long for an address.
func (f Folder) Dial(ctx context.Context, _, _ string) (net.Conn, error) {
	socket := filepath.Join(f.data(), socketName)
	if len(socket) > maxSocketPath {
		short, err := os.MkdirTemp("/tmp", "devspace-")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(short)
		link := filepath.Join(short, "s")
		if err := os.Symlink(socket, link); err != nil {
			return nil, err
		}
		socket = link
	}
	return new(net.Dialer).DialContext(ctx, "unix", socket)
}

type Process struct {
	process *os.Process
	exited  chan struct{}
}

// Exited is closed when the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Stop shuts Postgres down, cleanly unless that takes too long.
func (p *Process) Stop() {
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGKILL} {
		_ = p.process.Signal(signal) // fails only when it has already ended
		select {
		case <-p.exited:
			return
		case <-time.After(10 * time.Second):
		}
	}
}

// Start makes the database if there is none, and returns once it takes connections.
// It stops a Postgres left running here, so the caller must be the folder's only user.
func (f Folder) Start(ctx context.Context, settings ...string) (*Process, error) {
	binaries, err := binariesFor(f.data())
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return nil, err
	}
	folder, err := os.Open(string(f))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	if err := f.lockFolder(ctx, folder); err != nil {
		return nil, err
	}
	launch := launcher{folder: folder, binaries: binaries}
	if launch.account, err = f.chooseAccount(); err != nil {
		return nil, err
	}
	if !f.Exists() {
		if err := f.initialize(ctx, launch); err != nil {
			return nil, err
		}
	}
	args := []string{"-D", launch.path("data")}
	for _, setting := range slices.Concat(tuning, settings) {
		args = append(args, "-c", setting)
	}
	return f.run(ctx, launch.command(context.WithoutCancel(ctx), "postgres", args...))
}

// lockFolder stops any Postgres that an earlier process left running, and locks the folder.
// It locks the open file itself, and not through package flock, because Postgres has to inherit the descriptor.
func (f Folder) lockFolder(ctx context.Context, folder *os.File) error {
	signalled := false
	for {
		err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			break
		} else if !errors.Is(err, syscall.EWOULDBLOCK) {
			return fmt.Errorf("lock %s: %w", f, err)
		}
		// Only a Postgres that answers proves that the stored pid is still its own.
		if conn, err := f.Dial(ctx, "", ""); err == nil {
			_ = conn.Close()
			if pid, _ := f.status(); pid > 1 && !signalled {
				signalled = syscall.Kill(pid, syscall.SIGINT) == nil
			}
		}
		if !backoff.Sleep(ctx, 5*pollInterval) {
			return fmt.Errorf("an earlier Postgres still runs in %s: %w", f, ctx.Err())
		}
	}
	// Postgres refuses to start if these stale files name a pid that another process now has.
	return errors.Join(os.RemoveAll(f.pidFile()), os.RemoveAll(filepath.Join(f.data(), socketName+".lock")))
}

// status reads the pid file, whose first line is the pid and whose eighth is the state.
func (f Folder) status() (pid int, ready bool) {
	content, _ := os.ReadFile(f.pidFile()) // absent until Postgres starts
	lines := strings.Split(string(content), "\n")
	pid, _ = strconv.Atoi(lines[0])
	return pid, len(lines) > 7 && strings.TrimSpace(lines[7]) == "ready"
}

// chooseAccount picks the account to run Postgres as, and makes it own the folder. It returns nil unless
// this process is root, since Postgres refuses to run as root.
func (f Folder) chooseAccount() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	info, err := os.Stat(string(f))
	if err != nil {
		return nil, err
	}
	if owner := info.Sys().(*syscall.Stat_t); owner.Uid != 0 {
		return &syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}, nil
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		if account, err = user.Lookup("nobody"); err != nil {
			return nil, fmt.Errorf("root cannot run Postgres, and there is no account named postgres or nobody: %w", err)
		}
	}
	uid, _ := strconv.Atoi(account.Uid)
	gid, _ := strconv.Atoi(account.Gid)
	// A folder that root has copied belongs to root throughout. The top folder changes owner last,
	// so that an interrupted walk is repeated at the next start.
	err = filepath.WalkDir(string(f), func(path string, _ os.DirEntry, err error) error {
		if err != nil || path == string(f) {
			return err
		}
		return os.Lchown(path, uid, gid)
	})
	if err != nil {
		return nil, err
	}
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, os.Chown(string(f), uid, gid)
}

// initialize builds the data folder under another name, so that a crash leaves no half of one.
func (f Folder) initialize(ctx context.Context, launch launcher) error {
	temp := f.newData()
	if err := os.RemoveAll(temp); err != nil {
		return err
	}
	output, err := launch.command(ctx, "initdb", "-D", launch.path(filepath.Base(temp)),
		"--username", role, "--auth", "trust", "--encoding", "UTF8", "--locale", "C", "--wal-segsize", "1").CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb in %s: %w: %s", f, err, bytes.TrimSpace(output))
	}
	if err := os.Rename(temp, f.data()); err != nil {
		return err
	}
	return launch.folder.Sync()
}

func (f Folder) run(ctx context.Context, cmd *exec.Cmd) (*Process, error) {
	flags, logStart := os.O_CREATE|os.O_WRONLY|os.O_APPEND, int64(0)
	if info, err := os.Stat(f.logPath()); err == nil && info.Size() < maxLogSize {
		logStart = info.Size()
	} else {
		flags |= os.O_TRUNC
	}
	log, err := os.OpenFile(f.logPath(), flags, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log

	started, exited := make(chan error), make(chan struct{})
	go func() {
		// The parent-death signal follows the thread that started the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // the log says why it ended
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start Postgres: %w", err)
	}
	p := &Process{process: cmd.Process, exited: exited}
	for {
		if _, ready := f.status(); ready {
			return p, nil
		}
		select {
		case <-exited:
			logged, _ := os.ReadFile(f.logPath())
			logged = logged[min(logStart, int64(len(logged))):]
			return nil, fmt.Errorf("the private Postgres in %s did not start: %s", f, bytes.TrimSpace(logged))
		case <-ctx.Done():
			p.Stop()
			return nil, fmt.Errorf("wait for the private Postgres in %s: %w", f, ctx.Err())
		case <-time.After(pollInterval):
		}
	}
}

// launcher starts Postgres's programs with the locked folder as descriptor 3.
type launcher struct {
	folder   *os.File
	binaries string
	account  *syscall.Credential
}

func (l launcher) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(l.binaries, program), args...)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "TZ=UTC"}
	cmd.ExtraFiles = []*os.File{l.folder}
	// Its own group keeps Ctrl-C from stopping it before calls have drained.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: l.account}
	stopWithParent(cmd.SysProcAttr)
	return cmd
}

// path returns the path by which the child reaches an entry of the folder. Another account cannot
// pass through root's private folders, so on Linux it goes through the inherited descriptor.
func (l launcher) path(name string) string {
	if l.account != nil && runtime.GOOS == "linux" {
		return "/proc/self/fd/3/" + name
	}
	return filepath.Join(l.folder.Name(), name)
}

package postgres

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

func TestStartClearsAwayWhatACrashLeft(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: starts and kills Postgres many times")
	}
	f := Folder(t.TempDir())
	if err := os.MkdirAll(filepath.Join(f.data()+".new", "half"), 0o700); err != nil {
		t.Fatal(err)
	}
	orphan, err := f.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer orphan.Stop()
	successor, err := f.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	<-orphan.Exited()
	successor.Stop()

	// After a reboot the stored pid can be anyone's: here, ours.
	for _, name := range []string{"postmaster.pid", socketName + ".lock"} {
		if err := os.WriteFile(filepath.Join(f.data(), name), []byte(strconv.Itoa(os.Getpid())+"\n\n\n\n\n\n\nready\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	last, err := f.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	conn, err := f.Dial(t.Context(), "", "")
	last.Stop()
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()

	if _, err := f.Start(t.Context(), "work_mem=plenty"); err == nil || !strings.Contains(err.Error(), "plenty") {
		t.Fatalf("a failed start should quote Postgres: %v", err)
	}
}

func TestTheURLNamesAnyFolder(t *testing.T) {
	f := Folder("/a b+c&d%")
	if config, err := pgconn.ParseConfig(f.URL()); err != nil || config.Host != f.data() {
		t.Fatal(config, err)
	}
}

func TestMissingBinariesAreExplained(t *testing.T) {
	f := Folder(t.TempDir())
	if err := errors.Join(os.Mkdir(f.data(), 0o700), os.WriteFile(filepath.Join(f.data(), "PG_VERSION"), []byte("9.6\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	if _, err := f.Start(t.Context()); err == nil || !strings.Contains(err.Error(), "install Postgres 9.6 again") {
		t.Fatal(err)
	}

	defer func(folders []string) { installFolders = folders }(installFolders)
	installFolders = nil
	t.Setenv("PATH", t.TempDir())
	if _, err := f.Start(t.Context()); !errors.Is(err, ErrNotInstalled) {
		t.Fatal(err)
	}
}

package disk

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAFileGetsItsModeUnderAnyUmask(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	defer syscall.Umask(syscall.Umask(0o077))
	if err := WriteFile(path, []byte("x"), 0o644); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o644 {
		t.Errorf("got %v, %v", info, err)
	}
}

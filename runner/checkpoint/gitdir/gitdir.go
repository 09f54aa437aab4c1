// Package gitdir reads HEAD and the tracked paths straight from a repository's files.
//
// Starting Git would cost more than watching a small Project does, and Git may not be installed. A repository is
// untrusted, so what is read here is only compared and never shown. What cannot be read counts as empty.
package gitdir

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"devspace/runner/files/ignore"
)

const maxFileBytes = 256 << 20

// Top returns the nearest folder at or above dir that has a .git, or "" if there is none.
func Top(dir string) string {
	for {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return ""
		}
		dir = parent
	}
}

// Head returns a value that changes when the repository around dir moves to another branch or commit.
// It is "" if there is no repository. With the reftable format it changes when any ref does.
func Head(dir string) string {
	top := Top(dir)
	if top == "" {
		return ""
	}
	gitDir, common := ignore.GitDirs(top)
	head := bytes.TrimSpace(read(gitDir + "/HEAD"))
	if ref, ok := strings.CutPrefix(string(head), "ref: "); ok && filepath.IsLocal(ref) {
		head = append(head, resolve(gitDir, common, ref)...)
	}
	sum := sha256.Sum256(head)
	return hex.EncodeToString(sum[:8])
}

func resolve(gitDir, common, ref string) []byte {
	if ref == "refs/heads/.invalid" {
		return append(read(gitDir+"/reftable/tables.list"), read(common+"/reftable/tables.list")...)
	}
	if id := read(common + "/" + ref); len(id) > 0 {
		return bytes.TrimSpace(id)
	}
	if before, _, found := bytes.Cut(read(common+"/packed-refs"), []byte(" "+ref+"\n")); found {
		return before[bytes.LastIndexByte(before, '\n')+1:]
	}
	return nil
}

func read(name string) []byte {
	// Opening a FIFO or a device has effects, so the type is checked first.
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return nil
	}
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, _ = data.ReadFrom(io.LimitReader(file, maxFileBytes))
	return data.Bytes()
}

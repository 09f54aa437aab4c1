// Package gitdir reads HEAD and the tracked paths straight from a repository's files.
//
// Starting Git would cost more than watching a small Project does, and Git may not be installed. A repository is
// untrusted, so what is read here is only compared and never shown. What cannot be read counts as empty.
package gitdir

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"

	"devspace/runner/api/disk"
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
	head := strings.TrimSpace(read(gitDir + "/HEAD"))
	if ref, ok := strings.CutPrefix(head, "ref: "); ok && filepath.IsLocal(ref) {
		head += resolve(gitDir, common, ref)
	}
	sum := sha256.Sum256([]byte(head))
	return hex.EncodeToString(sum[:8])
}

func resolve(gitDir, common, ref string) string {
	if ref == "refs/heads/.invalid" {
		return read(gitDir+"/reftable/tables.list") + read(common+"/reftable/tables.list")
	}
	if id := read(common + "/" + ref); id != "" {
		return strings.TrimSpace(id)
	}
	if before, _, found := strings.Cut(read(common+"/packed-refs"), " "+ref+"\n"); found {
		return before[strings.LastIndexByte(before, '\n')+1:]
	}
	return ""
}

func read(name string) string {
	text, _ := disk.ReadStart(name, 0, maxFileBytes)
	return text
}

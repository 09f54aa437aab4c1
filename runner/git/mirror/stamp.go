package mirror

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"devspace/runner/git"
)

// Git replaces a file whenever it changes one, so a digest of inodes and times
// shows any change. That lets most commands pass without starting Git.

func stampPrivate(dir string) string {
	return stamp(dir, "HEAD", "index", "index.lock", "packed-refs", "logs/refs/stash", "config", alternatesName,
		"rebase-merge/head-name", "rebase-apply/head-name")
}

func stampReal(folders git.Folders) string {
	var files []string
	for _, name := range []string{"HEAD", "index", "config.worktree", "info/sparse-checkout", "reftable/tables.list"} {
		files = append(files, fileStamp(os.Stat(filepath.Join(folders.Git, name))))
	}
	for _, path := range []string{userPath(".gitconfig"), userConfigPath("config"), userConfigPath("ignore")} {
		files = append(files, fileStamp(os.Stat(path)))
	}
	common := stamp(folders.Common, "packed-refs", "reftable/tables.list", "config", "shallow", "info/exclude",
		"info/attributes")
	return digest(append(files, common)...)
}

// stamp covers the named files and the loose refs. If it cannot read them, it matches no other stamp.
func stamp(dir string, names ...string) string {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return rand.Text()
	}
	defer root.Close()
	var files []string
	for _, name := range names {
		files = append(files, name+fileStamp(root.Lstat(name)))
	}
	err = folder{Root: root}.walk("refs", func(name string, entry fs.DirEntry) error {
		if !entry.IsDir() {
			files = append(files, name+fileStamp(entry.Info()))
		}
		return nil
	})
	if err != nil {
		return rand.Text()
	}
	slices.Sort(files)
	return digest(files...)
}

func fileStamp(info fs.FileInfo, err error) string {
	if err != nil {
		return ""
	}
	return fmt.Sprintf(" %d %d %d", info.Sys().(*syscall.Stat_t).Ino, info.Size(), info.ModTime().UnixNano())
}

func digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

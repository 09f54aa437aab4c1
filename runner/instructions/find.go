package instructions

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/api/paths"
	"devspace/runner/files"
)

var conventionalNames = []string{"AGENTS.override.md", "AGENTS.override.MD", "AGENTS.md", "AGENTS.MD"}

// inFolder gives a resolved folder's first file that is not empty, and whether there is such a folder.
func inFolder(root *files.Root, folder string, settings api.ContextSettings) (*api.Instruction, bool) {
	dir, err := root.OpenDir(folder)
	if err != nil {
		return nil, false
	}
	defer func() { _ = dir.Close() }()
	fd := int(dir.Fd())
	for _, name := range Names(settings) {
		// Most names are absent, and this finds that out in one system call.
		var stat unix.Stat_t
		if unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
			continue
		}
		if file, _, err := root.OpenFile(path.Join(folder, name)); err == nil {
			key, text := repositoryItem(folder, name)
			if found := read(file, key, text); found != nil {
				return found, true
			}
		}
	}
	return nil, true
}

func repositoryItem(folder, name string) (key string, text api.InstructionText) {
	folder = shown(folder)
	text = api.InstructionText{TrustClass: api.RepositoryUntrusted, Path: path.Join(folder, name)}
	if folder != "." {
		text.Scope = folder
	}
	return folder + keySeparator + name, text
}

// shown makes a name survive JSON. A key that came back changed would be asked for forever.
func shown(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }

func userFile(root *files.Root, settings api.ContextSettings) *api.Instruction {
	name := settings.UserInstructions
	if name == "" {
		return nil
	}
	var file *os.File
	var err error
	if inside, ok := strings.CutPrefix(name, root.Dir()+"/"); ok && !isHidden(root, inside) {
		// Commands can write here, so a link must not lead outside.
		file, _, err = root.OpenFile(inside)
	} else {
		file, err = os.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	}
	if err != nil {
		return nil
	}
	return read(file, userKey, api.InstructionText{TrustClass: api.UserTrusted, Path: shown(filepath.Base(name))})
}

func isHidden(root *files.Root, name string) bool {
	return paths.WithinAny(name, root.Hidden())
}

// read closes file, and gives nil if it holds no text.
func read(file *os.File, key string, text api.InstructionText) *api.Instruction {
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	// UTF-16 takes up to twice the room of the text that it becomes.
	raw := make([]byte, min(info.Size(), 2*MaxBytes+8))
	n, _ := io.ReadFull(file, raw) // a file that shrank meanwhile is a change for the next call
	text.Content, _ = files.Text(raw[:n])
	if strings.TrimSpace(text.Content) == "" {
		return nil
	}
	if len(text.Content) > MaxBytes {
		text.Content, text.Fragment = toLineEnd(clip.Head(text.Content, MaxBytes)), &api.Fragment{Partial: true}
	}
	// The name is there for the notice of the file's removal, when the setting may be gone too.
	sum := sha256.Sum256([]byte(text.Content))
	return &api.Instruction{Text: text, Key: key, Hash: fmt.Sprintf("%s%s%x", path.Base(text.Path), keySeparator, sum[:16])}
}

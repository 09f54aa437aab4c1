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
	"devspace/runner/secret"
)

// Names returns the names that an instruction file may have, in order of precedence.
func Names(settings api.ContextSettings) []string {
	return append([]string{"AGENTS.override.md", "AGENTS.override.MD", "AGENTS.md", "AGENTS.MD"}, settings.FallbackNames...)
}

// inFolder returns a resolved folder's first instruction file that is not empty, and whether the folder exists.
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
			if found := read(file, key, text, root.Secrets); found != nil {
				return found, true
			}
		}
	}
	return nil, true
}

func repositoryItem(folder, name string) (key string, text api.InstructionText) {
	folder = validUTF8(folder)
	text = api.InstructionText{TrustClass: api.RepositoryUntrusted, Path: path.Join(folder, name)}
	if folder != "." {
		text.Scope = folder
	}
	return folder + keySeparator + name, text
}

// validUTF8 makes a name safe for JSON. If JSON changed a key, its file would never count as seen.
func validUTF8(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }

func userFile(root *files.Root, settings api.ContextSettings) *api.Instruction {
	name := settings.UserInstructions
	if name == "" {
		return nil
	}
	var file *os.File
	var err error
	if inside, ok := paths.Cut(name, root.Dir()); ok && inside != "" && !paths.WithinAny(inside, root.Hidden()) {
		// Commands can write here, so a link must not lead outside.
		file, _, err = root.OpenFile(inside)
	} else {
		file, err = os.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	}
	if err != nil {
		return nil
	}
	text := api.InstructionText{TrustClass: api.UserTrusted, Path: validUTF8(filepath.Base(name))}
	return read(file, userKey, text, root.Secrets)
}

// read closes file, and returns nil if it holds no text.
func read(file *os.File, key string, text api.InstructionText, secrets *secret.Masker) *api.Instruction {
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	// UTF-16 takes up to twice the room of the text that it becomes.
	raw := make([]byte, min(info.Size(), 2*MaxBytes+8))
	n, _ := io.ReadFull(file, raw) // a file that shrank meanwhile is a change for the next call
	text.Content, _ = files.Text(raw[:n])
	text.Content = secrets.MaskString(text.Content)
	if strings.TrimSpace(text.Content) == "" {
		return nil
	}
	if len(text.Content) > MaxBytes {
		text.Content, text.Fragment = toLineEnd(clip.Head(text.Content, MaxBytes)), &api.Fragment{Partial: true}
	}
	// The hash starts with the file's name, so that a notice can name it after the file and its setting are gone.
	sum := sha256.Sum256([]byte(text.Content))
	hash := fmt.Sprintf("%s%s%x", path.Base(text.Path), keySeparator, sum[:16])
	return &api.Instruction{Text: text, Key: key, Hash: hash}
}

// Package files reads and searches one folder and nothing outside it.
//
// A path is used in two steps. Resolving follows its links one by one and returns a path without links.
// Opening that path follows no link at all. So if a folder is replaced by a link between the two steps,
// the open fails and cannot leave the root. Nothing is cached between calls.
package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/api/paths"
	"devspace/runner/files/ignore"
	"devspace/runner/secret"
	"devspace/runner/seen"
)

// Root is an open folder that confines paths. It is safe for concurrent use.
type Root struct {
	// Seen is what the calling execution has seen of these files. Reads and searches add to it, and patches check it.
	Seen seen.Files
	// Secrets masks all text that is read or searched for the caller. It is nil unless the grant hides secrets.
	Secrets *secret.Masker

	dir       string
	fd        int
	hidden    []hiddenPath
	encodings *ignore.Encodings
}

// hiddenPath is a path that is never served. Its inode is kept because a file system may accept other spellings.
type hiddenPath struct {
	path   string
	exists bool
	stat   unix.Stat_t
}

// Open opens dir. The hidden paths under it are never served, and the others are ignored. All paths must be
// absolute and hold no links. A dir that is itself hidden is path_denied. Any other failure is an
// *fs.PathError, which names a host path and so must not reach a model.
func Open(dir string, hidden []string) (*Root, error) {
	dir = filepath.Clean(dir)
	fd, err := openNoLinks(unix.AT_FDCWD, dir, folderFlags)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	r := &Root{dir: dir, fd: fd, encodings: ignore.NewEncodings(dir)}
	for _, name := range hidden {
		name = filepath.Clean(name)
		path, under := paths.Cut(name, dir)
		if !under && len(name) >= len(dir) && strings.EqualFold(name[:len(dir)], dir) {
			path, under = r.cutAlias(name)
		}
		if !under {
			continue
		}
		if path == "" {
			_ = r.Close()
			return nil, api.Errorf(api.PathDenied, "This folder holds DevSpace's own files and is never served.")
		}
		h := hiddenPath{path: path}
		h.exists = LstatAt(fd, path, &h.stat) == nil
		r.hidden = append(r.hidden, h)
	}
	return r, nil
}

// Close releases the folder. Files opened through it stay open.
func (r *Root) Close() error {
	fd := r.fd
	r.fd = -1
	return unix.Close(fd)
}

// Dir is the folder's host path.
func (r *Root) Dir() string { return r.dir }

// Hidden returns the hidden paths under the root, relative to it.
func (r *Root) Hidden() []string {
	var names []string
	for _, h := range r.hidden {
		names = append(names, h.path)
	}
	return names
}

// hides reports whether path itself is hidden. Its stat is nil when it does not exist.
func (r *Root) hides(path string, stat *unix.Stat_t) bool {
	for i := range r.hidden {
		h := &r.hidden[i]
		switch {
		case path == h.path:
			return true
		case stat == nil && !h.exists && strings.EqualFold(path, h.path):
			// If the file system ignores case, creating this path would create the hidden one.
			return true
		case stat != nil && h.exists && sameFile(stat, &h.stat):
			return true
		}
	}
	return false
}

// OpenDir opens a folder by a path that Resolve returned, following no link in any component.
// A failure is an *fs.PathError, which Explain turns into a message for the model.
func (r *Root) OpenDir(resolved string) (*os.File, error) {
	fd, err := r.open(resolved, folderFlags)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: resolved, Err: err}
	}
	return os.NewFile(uintptr(fd), r.dir+"/"+resolved), nil
}

// OpenFile resolves name and opens the regular file there for reading. A failure is an *api.Error.
// It serves paths that came from the disk too, so a leading "~" is an ordinary name.
func (r *Root) OpenFile(name string) (*os.File, fs.FileInfo, error) {
	found, err := r.resolve(name, true)
	if err != nil {
		return nil, nil, err
	}
	// Merely opening a FIFO or a device has effects, so the type is checked before as well as after.
	if found.kind != 0 && found.kind != unix.S_IFREG {
		return nil, nil, notAFile(name, found.kind == unix.S_IFDIR)
	}
	fd, err := r.open(found.path, fileFlags)
	if err != nil {
		return nil, nil, r.explain(name, err)
	}
	file := os.NewFile(uintptr(fd), found.path)
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = notAFile(name, info.IsDir())
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, Explain(name, err)
	}
	return file, info, nil
}

func (r *Root) open(resolved string, flags int) (int, error) {
	if filepath.IsAbs(resolved) || slices.Contains(strings.Split(resolved, "/"), "..") {
		return -1, unix.EINVAL
	}
	if paths.WithinAny(resolved, r.Hidden()) {
		return -1, unix.EACCES
	}
	return openNoLinks(r.fd, resolved, flags)
}

// Explain turns a failure to open or read name into an error for the model. An *api.Error is returned as it is.
func Explain(name string, err error) *api.Error {
	if public, ok := errors.AsType[*api.Error](err); ok {
		return public
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return api.Errorf(api.NotFound, "%s does not exist; find the right path with inspect.", subject(name))
	case errors.Is(err, unix.ENOTDIR):
		return api.Errorf(api.NotFound, "%s does not exist, because a part of it is not a folder.", subject(name))
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return api.Errorf(api.Unreadable,
			"%s could not be read that far in time; use a command to look at it.", subject(name))
	case errors.Is(err, unix.ELOOP):
		return api.Errorf(api.PathDenied, "%s became a link while it was being opened; try again.", subject(name))
	}
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return api.Errorf(api.Unreadable, "%s cannot be read: %v.", subject(name), errno)
	}
	return api.Errorf(api.Unreadable, "%s cannot be read.", subject(name))
}

func notAFile(name string, folder bool) *api.Error {
	if folder {
		return api.Errorf(api.IsDirectory, "%s is a folder; list it with the ls operation of inspect.", subject(name))
	}
	return api.Errorf(api.NotRegularFile, "%s is a pipe, socket or device, which cannot be read as a file.", subject(name))
}

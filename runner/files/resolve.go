package files

import (
	"errors"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/api/paths"
)

const (
	maxPathBytes = 4096
	maxLinks     = 40
)

// Resolve turns a model's path, relative or absolute inside the root, into a clean path without links,
// relative to the root ("." for the root itself). Links are followed while they stay inside, and the last
// components need not exist. A failure is path_denied.
// A leading "~" is refused, so put "./" before a path that came from the disk or from Git.
func (r *Root) Resolve(name string) (string, error) {
	found, err := r.resolveInput(name, true)
	return found.path, err
}

// ResolveParent is Resolve, except that a link in the last component is not followed.
func (r *Root) ResolveParent(name string) (string, error) {
	found, err := r.resolveInput(name, false)
	return found.path, err
}

// Exists reports whether there is a file, folder or link at a path that Resolve or ResolveParent returned.
func (r *Root) Exists(resolved string) bool {
	found, err := r.resolve(resolved, false)
	return err == nil && found.kind != 0
}

// resolveInput is resolve for a path that a model typed.
func (r *Root) resolveInput(name string, followLast bool) (resolved, error) {
	if err := refuseTilde(name); err != nil {
		return resolved{}, err
	}
	return r.resolve(name, followLast)
}

// refuseTilde keeps a path that means the home folder from being taken for a folder named "~".
func refuseTilde(name string) error {
	if name != "~" && !strings.HasPrefix(name, "~/") {
		return nil
	}
	return api.Errorf(api.PathDenied, `%s starts with "~", which is not expanded to a home folder here. `+
		`Use a path relative to the Project; for a folder that is really named "~", start with "./~".`, subject(name))
}

type resolved struct {
	path string
	// kind is the S_IFMT bits of the file, or zero if it is missing or cannot be examined.
	kind uint32
}

func (r *Root) resolve(name string, followLast bool) (resolved, error) {
	deny := func(why string) (resolved, error) {
		return resolved{}, api.Errorf(api.PathDenied, "%s %s.", subject(name), why)
	}
	const outside = "leads outside the Project; use a path inside it"
	if len(name) > maxPathBytes {
		return deny("is longer than 4,096 bytes")
	}
	if strings.Contains(name, "\x00") {
		return deny("holds a NUL character")
	}
	at, rest, links := resolved{".", unix.S_IFDIR}, name, 0
	for rest != "" {
		if path.IsAbs(rest) {
			inside, ok := paths.Cut(rest, r.dir)
			if !ok {
				inside, ok = r.cutAlias(rest)
			}
			if !ok {
				return deny(outside)
			}
			at, rest = resolved{".", unix.S_IFDIR}, inside
			continue
		}
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		rest = strings.TrimLeft(rest, "/")
		if part == "." {
			continue
		}
		if part == ".." && at.path == "." {
			return deny(outside)
		}
		next := path.Join(at.path, part)
		stat := new(unix.Stat_t)
		if err := LstatAt(r.fd, next, stat); errors.Is(err, unix.ENAMETOOLONG) {
			return deny("has a name that is too long for the file system")
		} else if err != nil {
			stat = nil
		}
		if r.hides(next, stat) {
			return deny("is in a folder of DevSpace's own, which is never served")
		}
		if kind := kindOf(stat); kind != unix.S_IFLNK || rest == "" && !followLast {
			at = resolved{next, kind}
			continue
		}
		if links++; links > maxLinks {
			return deny("goes through a loop of links")
		}
		target, err := r.readlink(at.path, part)
		if err != nil {
			return deny("changed while its links were being followed; try again")
		}
		if rest != "" {
			target += "/" + rest
		}
		rest = target
	}
	return at, nil
}

func (r *Root) readlink(folder, name string) (string, error) {
	fd, err := openNoLinks(r.fd, folder, folderFlags)
	if err != nil {
		return "", err
	}
	defer CloseFD(fd)
	target := make([]byte, maxPathBytes)
	n, err := unix.Readlinkat(fd, name, target)
	if err != nil {
		return "", err
	}
	return string(target[:n]), nil
}

// cutAlias is paths.Cut for an absolute path that reaches the root by another spelling:
// through a link above it, or in another letter case.
func (r *Root) cutAlias(name string) (string, bool) {
	var root, prefix unix.Stat_t
	if unix.Fstat(r.fd, &root) != nil {
		return "", false
	}
	for end := 1; end <= len(name); end++ {
		if end < len(name) && name[end] != '/' {
			continue
		}
		if unix.Stat(name[:end], &prefix) != nil {
			break
		}
		if sameFile(&prefix, &root) {
			return strings.TrimLeft(name[end:], "/"), true
		}
	}
	return "", false
}

// subject starts a message about a model's path. It leaves out a path that is very long, or could be a host path.
func subject(name string) string {
	if name == "" || path.IsAbs(name) || len(name) > 300 {
		return "The path"
	}
	return "The path " + strconv.Quote(name)
}

package mirror

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
	"time"

	"devspace/runner/git"
)

const (
	lockSuffix = ".lock"
	// lockMark is the content of our lock files, which tells one that a crash left from one that Git holds.
	lockMark = "Held by DevSpace, which removes it when it next starts.\n"
	tempName = "devspace.tmp"
	// Bounds on what a command can make the runner read.
	maxFileBytes = 512 << 20
	maxEntries   = 200_000
)

// A folder is a Git folder whose files are read and written directly. No link leads out of it, and no pipe blocks.
type folder struct {
	*os.Root
	// uid and gid own what is made in it. They matter only if the runner is root.
	uid, gid int
}

// openFolder opens dir. What is made in it belongs to the owner of ownedLike.
func openFolder(dir, ownedLike string) (folder, error) {
	var owner syscall.Stat_t
	if err := syscall.Stat(ownedLike, &owner); err != nil {
		return folder{}, fmt.Errorf("find the owner of %s: %w", ownedLike, err)
	}
	root, err := os.OpenRoot(dir)
	return folder{root, int(owner.Uid), int(owner.Gid)}, err
}

func (f folder) needsChown() bool { return os.Geteuid() == 0 && f.uid != 0 }

func (f folder) chown(name string) error {
	if !f.needsChown() {
		return nil
	}
	return f.Lchown(name, f.uid, f.gid)
}

func (f folder) open(name string) (*os.File, fs.FileInfo, error) {
	file, err := f.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && info.IsDir() {
		err = fs.ErrNotExist // as for Git, which leaves empty folders where refs were
	} else if err == nil && !info.Mode().IsRegular() {
		err = git.UnusableError(fmt.Sprintf("%.100q in .git is not a plain file; remove it", name))
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// read returns a file's content and time, or nothing if it is missing.
func (f folder) read(name string) ([]byte, time.Time, error) {
	file, info, err := f.open(name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, time.Time{}, nil
	} else if err != nil {
		return nil, time.Time{}, err
	}
	defer file.Close()
	if info.Size() > maxFileBytes {
		return nil, time.Time{}, git.UnusableError(fmt.Sprintf("%.100q in .git is over %d bytes", name, maxFileBytes))
	}
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes))
	return content, info.ModTime(), err
}

// readStart returns the first bytes of a file, or "".
func (f folder) readStart(name string, limit int64) string {
	file, _, err := f.open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, limit))
	return string(start)
}

// readLine returns the first line of a small file, or "".
func (f folder) readLine(name string) string {
	line, _, _ := strings.Cut(f.readStart(name, 2048), "\n")
	return line
}

// walk calls visit for the files and folders under dir, which need not exist.
func (f folder) walk(dir string, visit func(name string, entry fs.DirEntry) error) error {
	room := maxEntries
	for pending := []string{dir}; len(pending) > 0; pending = pending[1:] {
		opened, err := f.OpenFile(pending[0], os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		entries, err := opened.ReadDir(-1)
		_ = opened.Close()
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if room -= len(entries); room < 0 {
			return git.UnusableError(fmt.Sprintf(".git/%s holds over %d files; run git gc", dir, maxEntries))
		}
		for _, entry := range entries {
			name := pending[0] + "/" + entry.Name()
			if entry.IsDir() {
				pending = append(pending, name)
			}
			if err := visit(name, entry); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f folder) makeDir(name string) error {
	if info, err := f.Stat(name); err == nil && info.IsDir() {
		return nil
	}
	if err := f.makeDir(path.Dir(name)); err != nil {
		return err
	}
	if err := f.Mkdir(name, 0o777); err != nil {
		return err
	}
	return f.chown(name)
}

// write replaces a file by a rename. A time that is not zero becomes its time of change.
func (f folder) write(name string, content io.Reader, modified time.Time) error {
	if err := f.makeDir(path.Dir(name)); err != nil {
		return err
	}
	_ = f.RemoveAll(tempName) // left by a crash
	file, err := f.OpenFile(tempName, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Close(), f.chown(tempName), f.Chtimes(tempName, modified, modified)); err != nil {
		return errors.Join(err, f.Remove(tempName))
	}
	return f.Rename(tempName, name)
}

// writeText writes a file unless it already has that content.
func (f folder) writeText(name, text string) error {
	if current, modified, _ := f.read(name); string(current) == text && !modified.IsZero() {
		return nil
	}
	return f.write(name, strings.NewReader(text), time.Time{})
}

// busyError says that a Git on one side holds a lock or has just changed something. The sync starts over.
type busyError struct{ git.UnusableError }

func (e busyError) Unwrap() error { return e.UnusableError }

var errChanged = busyError{"the repository kept changing"}

func lockedError(name, whose string) error {
	const held = "%.100q exists in %s; if no Git runs there, it must be removed"
	return busyError{git.UnusableError(fmt.Sprintf(held, name, whose))}
}

func isBusy(err error) bool {
	_, busy := errors.AsType[busyError](err)
	return busy
}

// lock takes Git's lock on a file. whose says in which repository, for the error.
func (f folder) lock(name, whose string) (unlock func(), err error) {
	if err := f.makeDir(path.Dir(name)); err != nil {
		return nil, err
	}
	name += lockSuffix
	file, err := f.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return nil, lockedError(name, whose)
	} else if err != nil {
		return nil, err
	}
	unlock = func() { _ = f.Remove(name) } // else removeOwnLock does
	_, err = file.WriteString(lockMark)
	if err = errors.Join(err, file.Close()); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// removeOwnLock removes a lock file that a killed sync left.
func (f folder) removeOwnLock(name string) {
	if f.readLine(name)+"\n" == lockMark {
		_ = f.Remove(name) // if it stays, the next lock says so
	}
}

package runner

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"devspace/runner/api"
	"devspace/runner/api/disk"
	"devspace/runner/api/paths"
)

// mountPoints remembers where the file systems that hold Projects are mounted.
// An unmounted one leaves a bare folder at the same path, which must not be taken for the Project.
//
// Only the path is remembered, since device and inode numbers change with a remount or a reboot.
type mountPoints struct {
	// dir has one file for each mount point. If it is "", they are remembered only until the runner stops.
	dir       string
	isMounted func(path string) (bool, error)
	log       *slog.Logger

	mu sync.Mutex
	// stored has a key for each known mount point. The value says whether its file has been written.
	stored map[string]bool
}

func openMountPoints(dir string, log *slog.Logger) (*mountPoints, error) {
	m := &mountPoints{dir: dir, isMounted: isMountPoint, log: log, stored: map[string]bool{}}
	if dir == "" {
		return m, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		file := filepath.Join(dir, entry.Name())
		// A valid file is named after its content. This skips others, such as a temporary file left by a crash.
		if point, err := os.ReadFile(file); err == nil && m.file(string(point)) == file {
			m.stored[string(point)] = true
		}
	}
	return m, nil
}

func (m *mountPoints) file(point string) string {
	sum := sha256.Sum256([]byte(point))
	return filepath.Join(m.dir, hex.EncodeToString(sum[:8]))
}

// unmounted returns the known mount point at or above a resolved folder that has nothing mounted on it now, or "".
// It also remembers the mount point that the folder is on.
func (m *mountPoints) unmounted(folder string) string {
	for path := folder; path != filepath.Dir(path); path = filepath.Dir(path) {
		// A path that cannot be examined cannot be opened either, and that gives the better error.
		switch mounted, err := m.isMounted(path); {
		case err != nil:
			return ""
		case mounted:
			m.remember(path)
			return ""
		case m.knows(path):
			return path
		}
	}
	return ""
}

func (m *mountPoints) remember(point string) {
	// The runner cannot start without the mount that holds its state, and a record of it would be wrong
	// once the state is moved to another disk.
	if m.dir != "" && paths.Within(m.dir, point) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	stored, known := m.stored[point]
	if m.stored[point] = stored; stored || m.dir == "" {
		return
	}
	err := disk.WriteFile(m.file(point), []byte(point), 0o600)
	if m.stored[point] = err == nil; err != nil && !known {
		m.log.Warn("could not record a mount point", "path", point, "error", err)
	}
}

// knows reports whether a mount point is known. The user makes the runner forget one by deleting its file.
func (m *mountPoints) knows(point string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	stored, known := m.stored[point]
	if stored {
		if _, err := os.Stat(m.file(point)); errors.Is(err, fs.ErrNotExist) {
			delete(m.stored, point)
			return false
		}
	}
	return known
}

func (m *mountPoints) check(project string) error {
	if m.unmounted(project) == "" {
		return nil
	}
	return api.Errorf(api.ProjectUnavailable, "The disk or share that holds the Project is not mounted.").
		Advise("Ask the user to mount it again, then repeat the same call; " +
			"if the Project has moved, devspace doctor says what to do.")
}

// finding tells the Owner what to do about an unmounted mount point.
func (m *mountPoints) finding(point string) api.Finding {
	m.mu.Lock()
	defer m.mu.Unlock()
	forget := "restart the runner"
	if m.stored[point] {
		forget = "delete " + m.file(point)
	}
	return api.Finding{
		Check: "projects", Health: api.Warning,
		Detail: "Nothing is mounted on " + point + ", so its Projects are refused.",
		Remedy: "Mount it again. If it is an ordinary folder from now on, " + forget + ".",
	}
}

// onOtherDeviceThanParent detects a mount point, except for a bind mount within one file system.
func onOtherDeviceThanParent(path string) (bool, error) {
	var own, parent syscall.Stat_t
	err := errors.Join(syscall.Stat(path, &own), syscall.Stat(filepath.Dir(path), &parent))
	return err == nil && own.Dev != parent.Dev, err
}

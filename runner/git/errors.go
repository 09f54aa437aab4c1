package git

import (
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"strings"
	"syscall"

	"devspace/runner/api"
	"devspace/runner/api/disk"
)

// UnusableError says why Git cannot be used on a folder. The model reads it after "because", so it has no host path.
type UnusableError string

func (e UnusableError) Error() string { return string(e) }

// The reasons that callers tell apart.
const (
	ErrNoRepository UnusableError = "the Project is not the top level of a Git repository"
	ErrForeignData  UnusableError = "its .git leads to Git data that does not belong to it"
)

// exitError reports that Git exited with a code other than zero. Its text may name host paths.
type exitError struct {
	code   int
	stderr string
}

func (e *exitError) Error() string { return fmt.Sprintf("git exited with %d: %s", e.code, e.stderr) }

// Unwrap returns ENOSPC or EDQUOT if Git said that it ran out of space. Git runs in the C locale, so its words are known.
func (e *exitError) Unwrap() error {
	message := strings.ToLower(e.stderr)
	switch {
	case strings.Contains(message, ": "+syscall.ENOSPC.Error()), strings.Contains(message, "out of diskspace"):
		return syscall.ENOSPC
	case strings.Contains(message, ": "+syscall.EDQUOT.Error()):
		return syscall.EDQUOT
	}
	return nil
}

// ExitedWithOne reports whether Git exited with 1, which a query uses for "not found" and a diff for "they differ".
func ExitedWithOne(err error) bool {
	exit, ok := errors.AsType[*exitError](err)
	return ok && exit.code == 1
}

// Explain turns a failure that the user can fix into an api.Error with the given code. Any other stays an
// internal error. Both start with outcome, such as "A worktree cannot be made".
func Explain(log *slog.Logger, err error, code api.Code, outcome string) error {
	if _, explained := errors.AsType[*api.Error](err); explained || err == nil {
		return err
	}
	if disk.IsFull(err) {
		log.Warn("a disk is full", "error", err)
		return api.Errorf(code, "%s, because the disk is full on the runner's machine.", outcome).
			Advise("Ask the user to free space there, first for DevSpace's state folder, then repeat the same call.")
	}
	if why, ok := errors.AsType[UnusableError](err); ok {
		return api.Errorf(code, "%s, because %s.", outcome, why)
	}
	if errors.Is(err, exec.ErrNotFound) {
		return api.Errorf(code, "%s, because Git is not installed where the runner is.", outcome)
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		log.Warn("git failed", "error", exit) // only logged, since Git's message may name host paths
		return api.Errorf(code, "%s, because Git failed on the repository, which may be damaged, "+
			"read-only or only partly downloaded; git status there should say more.", outcome)
	}
	return fmt.Errorf("%s: %w", outcome, err)
}

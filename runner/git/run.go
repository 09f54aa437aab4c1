// Package git finds repositories and runs Git on them. Repository.Run is the only function that starts Git.
// The packages review and worktree build on it, and the tests in this folder cover all three.
//
// A repository is untrusted, because a sandbox or a patch may have written it, and its configuration can
// name programs for Git to run. So Git is given a private common folder in place of the real one. That folder
// links to the real objects and refs, and its configuration holds only the harmless settings in keptSettings.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Command is one run of Git.
type Command struct {
	Args  []string
	Stdin string
	// Input is standard input that is too large for Stdin.
	Input io.Reader
	// Objects, if set, replaces the repository's folder of objects.
	Objects string
	// Index and WorkTree, if set, replace the repository's own.
	Index, WorkTree string
	Stdout          io.Writer
}

// Run runs Git on the repository. Only PATH, HOME and XDG_CONFIG_HOME are passed on from our environment.
func (r *Repository) Run(ctx context.Context, c Command) error {
	workTree := cmp.Or(c.WorkTree, r.WorkTree)
	cmd := exec.CommandContext(ctx, "git", append([]string{"--no-pager"}, c.Args...)...)
	cmd.Dir = workTree
	// With its folders named, Git does not search for a repository, and so does not refuse one of another user.
	cmd.Env = []string{
		"GIT_DIR=" + r.Git, "GIT_COMMON_DIR=" + cmp.Or(r.privateCommon, r.Common), "GIT_WORK_TREE=" + workTree,
		"GIT_INDEX_FILE=" + cmp.Or(c.Index, filepath.Join(r.Git, "index")),
		"GIT_OPTIONAL_LOCKS=0", "GIT_LITERAL_PATHSPECS=1", "GIT_NO_REPLACE_OBJECTS=1",
		"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=", "GIT_TERMINAL_PROMPT=0", "LC_ALL=C",
	}
	for _, name := range []string{"PATH", "HOME", "XDG_CONFIG_HOME"} {
		if value, set := os.LookupEnv(name); set {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	if r.privateCommon != "" {
		cmd.Env = append(cmd.Env, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull)
	}
	if r.Lock != nil {
		cmd.ExtraFiles = []*os.File{r.Lock}
	}
	if c.Objects != "" {
		cmd.Env = append(cmd.Env, "GIT_OBJECT_DIRECTORY="+c.Objects)
	}
	if cmd.Stdin = c.Input; c.Stdin != "" {
		cmd.Stdin = strings.NewReader(c.Stdin)
	}
	var stderr stderrStart
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = c.Stdout, &stderr, 10*time.Second
	err := cmd.Run()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &exitError{exit.ExitCode(), strings.TrimSpace(string(stderr))}
	}
	return err
}

// Output runs Git and returns what it printed, without the final newline.
func (r *Repository) Output(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	err := r.Run(ctx, Command{Args: args, Stdout: &out})
	return strings.TrimSuffix(out.String(), "\n"), err
}

// EachRecord runs a command that has -z among its args, and calls each for every NUL-terminated record as it arrives.
func (r *Repository) EachRecord(ctx context.Context, args []string, each func(record string)) error {
	return r.Run(ctx, Command{Args: args, Stdout: &recordWriter{each: each}})
}

// CommitID returns the id of the commit that a name such as HEAD stands for, or "" if there is none.
func (r *Repository) CommitID(ctx context.Context, name string) (string, error) {
	id, err := r.Output(ctx, "rev-parse", "--quiet", "--verify", name+"^{commit}")
	if ExitedWithOne(err) {
		return "", nil
	}
	return id, err
}

type recordWriter struct {
	each    func(record string)
	partial []byte
}

func (w *recordWriter) Write(p []byte) (int, error) {
	for rest, ended := p, true; ended; {
		var part []byte
		part, rest, ended = bytes.Cut(rest, []byte{0})
		if w.partial = append(w.partial, part...); ended {
			w.each(string(w.partial))
			w.partial = w.partial[:0]
		}
	}
	return len(p), nil
}

// stderrStart keeps the first 2,000 bytes written to it, which is enough to explain a failure.
type stderrStart []byte

func (b *stderrStart) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), 2000-len(*b))]...)
	return len(p), nil
}

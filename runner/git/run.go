// Package git reviews a repository's changes and keeps managed worktrees. It is
// the only place that starts Git, and run is the only function that does.
//
// A repository is untrusted: a sandbox or a patch may have written it. Git is
// therefore never shown the repository's configuration. It gets a private common
// folder that links to the real objects and refs, and holds only the settings in
// keptSettings, none of which can name a program. No text for a review is read
// from the Project by Git either: it is read through a files.Root.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// repository is one checkout as Git is allowed to see it.
type repository struct {
	Folders
	workTree string
	// settings are the repository's own, by lower-case key. They are for us to read.
	settings map[string]string
	// private stands in for the common folder. Until open makes it, Git reads
	// the real configuration, so it may only be asked for settings and for HEAD.
	private string
	// lock is inherited, so that a Git which outlives a crash still holds it.
	lock *os.File
}

// call is one run of Git.
type call struct {
	args  []string
	stdin string
	// index and workTree replace the repository's own.
	index, workTree string
	stdout          io.Writer
}

// failure is an exit of Git with a code other than zero. Its text may name host paths.
type failure struct {
	code   int
	stderr string
}

func (f *failure) Error() string { return fmt.Sprintf("git exited with %d: %s", f.code, f.stderr) }

// answeredNo reports whether Git exited with 1, which its queries use for "no".
func answeredNo(err error) bool {
	exit, ok := errors.AsType[*failure](err)
	return ok && exit.code == 1
}

func (r *repository) run(ctx context.Context, c call) error {
	workTree := cmp.Or(c.workTree, r.workTree)
	cmd := exec.CommandContext(ctx, "git", append([]string{"--no-pager"}, c.args...)...)
	cmd.Dir = workTree
	// Naming the folders switches off discovery, and with it the check of their owner.
	cmd.Env = []string{
		"GIT_DIR=" + r.Git, "GIT_COMMON_DIR=" + cmp.Or(r.private, r.Common), "GIT_WORK_TREE=" + workTree,
		"GIT_INDEX_FILE=" + cmp.Or(c.index, filepath.Join(r.Git, "index")),
		"GIT_OPTIONAL_LOCKS=0", "GIT_LITERAL_PATHSPECS=1", "GIT_NO_REPLACE_OBJECTS=1",
		"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=", "GIT_TERMINAL_PROMPT=0", "LC_ALL=C",
	}
	for _, name := range []string{"PATH", "HOME", "XDG_CONFIG_HOME"} {
		if value, set := os.LookupEnv(name); set {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	if r.private != "" {
		cmd.Env = append(cmd.Env, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull)
	}
	if r.lock != nil {
		cmd.ExtraFiles = []*os.File{r.lock}
	}
	if c.stdin != "" {
		cmd.Stdin = strings.NewReader(c.stdin)
	}
	var stderr firstBytes
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = c.stdout, &stderr, 10*time.Second
	err := cmd.Run()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &failure{exit.ExitCode(), strings.TrimSpace(string(stderr))}
	}
	return err
}

// output runs Git and gives what it printed, without the last line end.
func (r *repository) output(ctx context.Context, c call) (string, error) {
	var out bytes.Buffer
	c.stdout = &out
	err := r.run(ctx, c)
	return strings.TrimSuffix(out.String(), "\n"), err
}

func (r *repository) git(ctx context.Context, args ...string) (string, error) {
	return r.output(ctx, call{args: args})
}

// commit gives the id of the commit that a name stands for, or "" if there is none.
func (r *repository) commit(ctx context.Context, name string) (string, error) {
	id, err := r.git(ctx, "rev-parse", "--quiet", "--verify", name+"^{commit}")
	if answeredNo(err) {
		return "", nil
	}
	return id, err
}

// eachRecord runs a command that is given -z, and passes on each record as it comes, without holding them all.
func (r *repository) eachRecord(ctx context.Context, args []string, each func(record string)) error {
	return r.run(ctx, call{args: args, stdout: &recordWriter{each: each}})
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

// records splits the output of a command that was given -z.
func records(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}

// firstBytes keeps enough of Git's complaints to explain a failure.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), 2000-len(*b))]...)
	return len(p), nil
}

package e2e

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"devspace/runner/sandbox/sandboxtest"
)

// contents returns the mode and the bytes or target of all that is in a folder, but for .git.
func (f folder) contents() map[string]string {
	all := map[string]string{}
	_ = filepath.Walk(f.dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || strings.Contains(path+"/", "/.git/") || path == f.dir {
			return nil
		}
		text, err := os.Readlink(path)
		if err != nil {
			raw, _ := os.ReadFile(path)
			text = string(raw)
		}
		all[path[len(f.dir)+1:]] = fmt.Sprintf("%v %q", info.Mode(), text)
		return nil
	})
	return all
}

func revertArgs(step args) args { return args{"operationId": newID(), "revert": step["operationId"]} }

func TestACommandIsTakenBackWhereverItRan(t *testing.T) {
	t.Parallel()
	for _, place := range []string{"host", "worktree", "container"} {
		t.Run(place, func(t *testing.T) {
			t.Parallel()
			s := newServer(t)
			project := s.alpha
			project.write(".gitignore", ".env\n")
			project.write("d/f", "one\r\n")
			project.commitAll()
			if place == "container" {
				s.start("DEVSPACE_EXEC_MODE=container", "DEVSPACE_SANDBOX_IMAGE="+sandboxtest.Busybox(t))
				t.Cleanup(func() { sandboxtest.RemoveVolumes(t, "devspace.project="+s.alpha.dir) })
				defer s.stop() // its container uses the image and the volume
			} else {
				s.start()
			}
			c := s.approve(t, []string{"alpha"}).chat()
			if place == "worktree" {
				c.openWorktree("alpha")
				project.dir = strings.TrimSpace(c.run("pwd -P"))
			} else {
				c.open("alpha")
			}
			project.write(".env", "KEY=1\n")
			project.write("notes", "uncommitted\n")
			before := project.contents()

			step := withPatch("*** Add File: patched\n+x", "rm -r .env d; chmod 700 notes; ln -s notes link")
			_, r := c.finish(c.ok("exec_command", step))
			want := `[{"change":"deleted","path":"d/f"},{"change":"added","path":"link"},{"change":"modified","path":"notes"}]`
			if compact(r.get("changedFiles")) != want || !strings.Contains(r.sentence, "It changed 3 files.") {
				t.Fatalf("got %s", r)
			}
			after := project.contents()
			if r := c.ok("show_changes", args{"source": "chat"}); r.number("summary.files") != 4 ||
				!strings.Contains(r.text("diff.patch"), "-one\r\n") || strings.Contains(r.String(), "KEY") {
				t.Errorf("got %s", r)
			}

			undo := revertArgs(step)
			for _, replayed := range []bool{false, true} {
				r := c.ok("apply_patch", undo)
				if got := project.contents(); !maps.Equal(got, before) || (r.get("operation.replayed") == true) != replayed {
					t.Fatalf("%s left\n%v, want\n%v", r, got, before)
				}
			}
			c.ok("apply_patch", revertArgs(undo))
			if got := project.contents(); !maps.Equal(got, after) {
				t.Errorf("the redo left\n%v, want\n%v", got, after)
			}
		})
	}
}

func TestResultsSayWhatUndoDoesNotCover(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.alpha.write("f", "1\n")
	s.alpha.commitAll()
	c := s.openAlpha()
	all := func() args { return args{"operationId": newID(), "revertAll": true} }
	for _, bad := range []args{{"revert": "x", "revertAll": true}, {"revert": "x", "patch": "x"}, {"revertAll": false}} {
		bad["operationId"] = newID()
		c.fails("invalid_tool_input", "apply_patch", bad)
	}

	// Long names and long output share one result.
	_, r := c.finish(c.start("for i in $(seq 100); do : > $(printf %0200d $i); done; seq 100000"))
	if r.number("changedCount") != 100 || len(r.list("changedFiles")) == 0 || r.bytes() > 32_000 ||
		!strings.HasSuffix(r.text("output.text"), "100000\n") {
		t.Errorf("%d bytes: %s", r.bytes(), r.sentence)
	}
	// A command that could not start is no step.
	failed := args{"operationId": newID(), "program": "no-such-program"}
	c.fails("command_spawn_failed", "exec_command", failed)
	c.fails("step_not_found", "apply_patch", revertArgs(failed))

	running := shellArgs("sleep 600")
	running["waitMs"] = 0
	c.ok("exec_command", running)
	c.fails("project_busy", "apply_patch", revertArgs(running))
	if _, r := c.finish(c.start("sleep 600 &")); !strings.Contains(r.text("unwatched"), "background") {
		t.Errorf("got %s", r)
	}
	c.run("echo 2 > f; head -c 17000000 /dev/zero > huge")
	c.run("rm huge; echo x > large; head -c 17000000 /dev/zero >> large")
	s.alpha.git("commit", "-qam", "moved")
	r = c.ok("apply_patch", all())
	for _, part := range []string{"101 files", "HEAD has moved", "1 running command", "Not restored"} {
		if !strings.Contains(r.sentence, part) {
			t.Errorf("%q lacks %q", r.sentence, part)
		}
	}
	if s.alpha.read("f") != "1\n" || r.get("headMoved") != true || r.text("notRestored.0") != "large" || r.bytes() > 32_000 {
		t.Errorf("got %s", r)
	}

	removal := shellArgs("head -c 1 large > small && rm large")
	c.finish(c.ok("exec_command", removal))
	if r := c.ok("apply_patch", revertArgs(removal)); !strings.HasPrefix(r.sentence, "No file was changed.") ||
		!strings.Contains(r.sentence, "Not removed: 1 new file") || !s.alpha.exists("small") {
		t.Errorf("an undo that only keeps files gave %s", r)
	}

	withServer := doctorsCheckpoints(s)
	s.stop()
	if without := doctorsCheckpoints(s); !strings.Contains(withServer, "iB of 2GiB") || !strings.Contains(without, "iB of 2GiB") {
		t.Errorf("doctor says %q, and without a server %q", withServer, without)
	}
	s.start("DEVSPACE_CHECKPOINT_BYTES=0")
	if _, r := c.finish(c.start("echo 3 > f")); !strings.Contains(r.sentence, "DEVSPACE_CHECKPOINT_BYTES is 0") {
		t.Errorf("got %s", r)
	}
	patch := addArgs("patched", "x")
	c.ok("apply_patch", patch)
	if c.ok("apply_patch", revertArgs(patch)); s.alpha.exists("patched") {
		t.Error("a patch was not restorable while commands were not watched")
	}
}

func doctorsCheckpoints(s *server) string {
	report, _ := s.try("doctor")
	_, line, _ := strings.Cut(report, "checkpoints")
	line, _, _ = strings.Cut(line, "\n")
	return line
}

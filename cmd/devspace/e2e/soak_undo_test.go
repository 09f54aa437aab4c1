package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"strconv"
	"sync/atomic"
	"testing"

	"devspace/runner/sandbox/sandboxtest"
)

// undoer is a chat whose commands write files, and which takes them back. It has a Project to itself, because a
// command's step holds whatever changed beside it.
type undoer struct {
	worker
	start map[string]string
	undos int
}

// newUndoer works in a new Project, whose commands run in the given mode.
func newUndoer(t *testing.T, s *server, mode string) *undoer {
	project := newFolder(t, s.root, "undo-"+mode)
	project.write("a", "start\n")
	project.write("b", "start\n")
	s.cli("config", "set", "--project", project.dir, "sandbox.mode", mode)
	t.Cleanup(func() { sandboxtest.RemoveVolumes(t, "devspace.project="+project.dir) })
	random := rand.New(rand.NewPCG(*soakSeed, soakChats+uint64(len(mode))))
	return &undoer{worker: worker{project: project, dir: "undo-" + mode, random: random}}
}

func (u *undoer) work(stop *atomic.Bool) {
	u.insist("project_control", args{"action": "open", "operationId": newID()})
	u.start = u.project.contents()
	for step := 0; (!stop.Load() || u.undos < 2) && !u.t.Failed(); step++ {
		u.writeAndUndo(strconv.Itoa(step))
	}
	u.revertAll()
}

func (u *undoer) writeAndUndo(mark string) {
	before := u.project.contents()
	call := shellArgs(fmt.Sprintf("echo %s >> a; rm -rf d b; sleep 0.%02d; mkdir -p d/%[1]s; echo %[1]s > d/%[1]s/f; "+
		"chmod 6%[3]d0 a; ln -s d/%[1]s/f b", mark, u.random.IntN(30), u.random.IntN(8)))
	r := u.insist("exec_command", call)
	for r.text("status") == "running" {
		r = u.insist("read_process_output", args{"sessionId": r.number("sessionId")})
	}
	if r.number("exitCode") != 0 || r.text("unwatched") != "" || r.get("changedFiles.0.shared") == true {
		// A crash hid its outcome, or the machine was too busy to watch it. A new chat starts from what is there.
		u.unknown = append(u.unknown, mark)
		u.insist("project_control", args{"action": "interrupt", "operationId": newID()})
		u.conversation = newID()
		u.insist("project_control", args{"action": "open", "operationId": newID()})
		u.start = u.project.contents()
		return
	}
	after, undo := u.project.contents(), revertArgs(call)
	switch u.random.IntN(4) {
	case 0:
		u.undo(undo, before)
	case 1:
		u.undo(undo, before)
		u.undo(revertArgs(undo), after)
	case 2:
		u.revertAll()
	}
}

func (u *undoer) revertAll() { u.undo(args{"operationId": newID(), "revertAll": true}, u.start) }

func (u *undoer) undo(call args, want map[string]string) {
	r := u.insist("apply_patch", call)
	if got := u.project.contents(); r.isError || !maps.Equal(got, want) {
		u.t.Errorf("%s: %v gave %s, and left\n%v, want\n%v", u.dir, call, r, got, want)
	}
	u.undos++
}

// finish also removes what a command of unknown outcome made, so that whatever else is left stands out.
func (u *undoer) finish() {
	u.t.Logf("%s: %d undos, %d commands of unknown outcome, %d retries", u.dir, u.undos, len(u.unknown), u.retries)
	must(u.t, os.RemoveAll(u.project.path("d")))
}

// patchAndRevert takes a patch back while other chats' commands run in the same Project.
func (w *worker) patchAndRevert(mark string) {
	version := hashOf(w.patched)
	call := patchArgs(w.appendToBoth(mark), args{w.dir + "/a": version, w.dir + "/b": version})
	r := w.insist("apply_patch", call)
	if w.movedIfHistoryIsFull(r) {
		return
	}
	if reverted := w.insist("apply_patch", revertArgs(call)); r.isError || len(reverted.list("effects.files")) != 2 {
		w.t.Errorf("%s: a patch gave %s, and its revert %s", w.dir, r, reverted)
	}
	w.read()
}

package e2e

import (
	"fmt"
	"strings"
)

// appendToBoth is a patch that adds a line to both of a worker's files.
func (w *worker) appendToBoth(mark string) string {
	return fmt.Sprintf("*** Update File: %[1]s/a\n@@\n+%[2]s\n*** Update File: %[1]s/b\n@@\n+%[2]s", w.dir, mark)
}

// movedIfHistoryIsFull opens a new execution when the present one may take no more patches.
func (w *worker) movedIfHistoryIsFull(r result) bool {
	if r.text("error.code") != "apply_patch_history_limit" {
		return false
	}
	w.insist("project_control", args{"action": "open", "operationId": newID()})
	w.moved = true
	return true
}

// patchAndCommand leaves its mark only if the command runs after the patch.
func (w *worker) patchAndCommand(mark string) {
	call := withPatch(w.appendToBoth(mark), fmt.Sprintf("cd %s; grep -qx %s b && echo %[2]s >> marks", w.dir, mark))
	r := w.insist("exec_command", call)
	// A restart may lose what the chat has seen.
	for r.text("error.code") == "if_match_required" && !w.t.Failed() {
		w.read()
		r = w.insist("exec_command", call)
	}
	if !w.movedIfHistoryIsFull(r) {
		w.patched += mark + "\n"
		w.awaitCommand(mark, r)
	}
}

// replaceInBoth would add its mark twice if it were repeated, since what it finds stays in the files.
func (w *worker) replaceInBoth(mark string) {
	rule := args{"find": "start", "with": "start\n" + mark, "count": 2, "path": w.dir}
	switch r := w.insist("apply_patch", args{"operationId": newID(), "replace": []args{rule}}); {
	case !r.isError:
		w.patched = strings.Replace(w.patched, "start", "start\n"+mark, 1)
	case !w.movedIfHistoryIsFull(r):
		w.t.Errorf("%s: a replacement gave %s", w.dir, r)
	}
}

// followOutput polls a command that prints slowly. Output may come twice, at its offset. It may be skipped only
// if the same poll's earlier try got no answer: the server confirms a snapshot to the runner before it replies,
// and can die in between. The offset must then show the gap.
func (w *worker) followOutput() {
	call := shellArgs("for i in 1 2 3 4; do echo line $i; sleep 0.1; done")
	call["waitMs"] = 0
	output := ""
	for r := w.insist("exec_command", call); ; {
		if r.text("error.code") == "operation_outcome_unknown" || r.get("outcomeUnknown") == true {
			return
		}
		offset := max(0, r.number("output.offset"))
		if offset > len(output) && w.lostAnswer {
			w.gaps++
			output = w.insist("read_process_output", args{"outputId": r.text("outputId")}).text("output.text")
		}
		if text := r.text("output.text"); r.isError || offset > len(output) {
			w.t.Errorf("%s: after %q, a poll gave %s", w.dir, output, r)
			return
		} else if offset+len(text) > len(output) && text != "" {
			output = output[:offset] + text
		}
		if r.text("status") != "running" {
			break
		}
		r = w.insist("read_process_output", args{"sessionId": r.number("sessionId"), "waitFor": "line"})
	}
	if output != "line 1\nline 2\nline 3\nline 4\n" {
		w.t.Errorf("%s: the polls gave %q", w.dir, output)
	}
}

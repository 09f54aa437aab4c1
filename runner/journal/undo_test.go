package journal

import (
	"bytes"
	"os"
	"testing"
	"time"

	"github.com/google/uuid"

	"devspace/runner/api"
	"devspace/runner/checkpoint"
	"devspace/runner/edit"
	"devspace/runner/files"
)

// undoStep takes a step back as the runner does.
func undoStep(j *Journal, root *files.Root, a api.Attempt, id string) error {
	which := api.Selection{Step: id}
	_, err := Restore(j, root, a, func() (checkpoint.Origin, []checkpoint.Edit, error) {
		origin := checkpoint.Origin{ID: a.ID, Kind: api.UndoStep, Undid: which}
		plan, err := j.steps.PlanUndo(root, "", which)
		if err != nil {
			return origin, nil, err
		} else if len(plan.Conflicts) > 0 {
			return origin, nil, api.Errorf(api.RevertConflict, "%q", plan.Conflicts)
		}
		return origin, plan.Edits, nil
	}, func(*edit.Transaction) api.None { return api.None{} })
	return err
}

func (w *world) undo(id string) error { return undoStep(w.Journal, w.root, w.attempt(), id) }

// command makes a step of what act does, and returns its id.
func (w *world) command(act func()) string {
	id := uuid.NewString()
	w.steps.Begin(w.Context(), w.root, checkpoint.Origin{ID: id})
	act()
	if outcome := w.steps.End(w.Context(), w.project, "", id); outcome.Unwatched != "" {
		w.Fatal(outcome.Unwatched)
	}
	return id
}

func (w *world) stepsMade() []api.Step {
	steps, _ := w.steps.Steps(w.project, "")
	return steps
}

func TestUndoIsRefusedIfAFileHasChanged(t *testing.T) {
	for name, change := range map[string]contents{
		"u": {"u": "mine\n"}, "gone": {"gone": "mine\n"}, "new/n": {"new/n": "mine\n"}, "x": {"x/mine": ""},
	} {
		w := newWorld(t, contents{"u": "a\n", "gone": "", "x": ""})
		id := w.patched("*** Update File: u\n-a\n+b\n*** Delete File: gone\n*** Add File: new/n\n*** Update File: x\n*** Move to: x/y")
		w.write(change)
		changed := w.tree()
		w.refused(w.undo(id), api.RevertConflict, `"`+name+`"`)
		w.holds(changed)
	}
}

func TestUndoLeavesLaterWork(t *testing.T) {
	w := newWorld(t, contents{"u": "a\n", "d/gone": "g\n"})
	id := w.patched("*** Update File: u\n-a\n*** Add File: new/n\n*** Delete File: d/gone")
	w.write(contents{"new/mine": ""})
	w.must(os.Chmod(w.at("u"), 0o700))
	w.must(os.Remove(w.at("d")))
	w.must(w.undo(id))
	w.holds(contents{"u": "a\n", "new/mine": "", "d/gone": "g\n"})
	if info, err := os.Stat(w.at("u")); err != nil || info.Mode() != 0o700 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestUndoKeepsAnEditMadeWhileItRuns(t *testing.T) {
	for _, point := range [][2]string{{"planned", ""}, {"drafted", "u"}, {"made", "a"}, {"readied", "u"}} {
		w := newWorld(t, contents{"a": "1\n", "u": "1\n"})
		id := w.command(func() { w.write(contents{"a": "2\n", "u": "2\n"}) })
		w.when(point[0], point[1], func() { w.write(contents{"u": "mine\n"}) })
		w.refused(w.undo(id), api.VersionConflict, `"u" was changed`)
		w.holds(contents{"a": "2\n", "u": "mine\n"})
		if steps := w.stepsMade(); len(steps) != 1 {
			t.Errorf("a refused undo made a step: %+v", steps)
		}
	}
}

func TestUndoRestoresModesPastTheUmaskButNoSetuid(t *testing.T) {
	w := newWorld(t, contents{"d/open": "", "program": ""})
	w.must(os.Chmod(w.at("d/open"), 0o666))
	w.must(os.Chmod(w.at("d"), 0o777))
	w.must(os.Chmod(w.at("program"), 0o755|os.ModeSetuid))
	w.must(w.undo(w.command(func() { w.must(os.RemoveAll(w.at("d"))); w.must(os.Remove(w.at("program"))) })))
	for name, want := range map[string]os.FileMode{"d": 0o777 | os.ModeDir, "d/open": 0o666, "program": 0o755} {
		if info, err := os.Stat(w.at(name)); err != nil || info.Mode() != want {
			t.Errorf("%s: got %v, %v; want %v", name, info.Mode(), err, want)
		}
	}
}

// The first release kept each committed plan, with no word of a step, and a receipt for its Undo.
func TestTheUndoDataOfTheFirstReleaseBecomesSteps(t *testing.T) {
	w := newWorld(t, contents{"kept": "a\n", "undone": "a\n", "expired": "a\n"})
	w.must(os.Mkdir(w.path(releasedUndoDir), 0o700))
	ids := map[string]string{}
	for name, age := range map[string]time.Duration{"kept": time.Hour, "undone": time.Minute, "expired": 9 * 24 * time.Hour} {
		p, ifMatch := w.parse("*** Update File: " + name + "\n-a\n+b\n*** Add File: new/" + name)
		prepared, err := edit.Prepare(w.root, p, given(ifMatch))
		w.must(err)
		var stored bytes.Buffer
		w.must(prepared.Plan.Encode(&stored))
		ids[name] = uuid.NewString()
		path, then := w.path(releasedUndoDir, ids[name]), time.Now().Add(-age)
		w.must(os.WriteFile(path, stored.Bytes(), 0o600))
		w.must(os.Chtimes(path, then, then))
	}
	w.write(contents{"kept": "b\n", "new/kept": ""})
	w.must(os.WriteFile(w.path(attemptsDir, ids["undone"]+releasedUndoSuffix), []byte("{}"), 0o600))
	w.must(os.WriteFile(w.path(releasedUndoDir, uuid.NewString()), []byte("damaged"), 0o600))
	w.restart()
	w.restart()

	steps := w.stepsMade()
	if len(steps) != 3 || steps[0].ID != ids["kept"] || steps[0].UndoneBy != "" || steps[1].UndoneBy != steps[2].ID {
		t.Fatalf("got %+v", steps)
	}
	if there, _ := exists(w.path(releasedUndoDir)); there {
		t.Error("the old data is still there")
	}
	w.must(w.undo(ids["kept"]))
	w.holds(contents{"kept": "a\n", "undone": "a\n", "expired": "a\n"})
	w.must(w.undo(steps[2].ID))
	w.holds(contents{"kept": "a\n", "undone": "b\n", "new/undone": "", "expired": "a\n"})
}

package checkpoint

import (
	"slices"

	"devspace/runner/api"
)

// Steps lists a chat's steps on a checkout, oldest first and without their files, and reports whether earlier ones
// have expired. It reads nothing from the disk.
func (s *Store) Steps(dir, chat string) (listed []api.Step, expired bool) {
	steps, _ := s.checkout(dir).chatSteps(chat)
	listed = make([]api.Step, len(steps))
	for i, st := range steps {
		listed[i] = api.Step{
			ID: st.ID, Number: st.Number, Kind: st.Kind, Started: st.Started, Ended: st.Ended,
			Command: st.Command, Label: st.Label, Undid: st.Undid, ByOwner: st.ByOwner,
			StepChanges: api.StepChanges{Unwatched: st.Unwatched},
		}
		expired = expired || st.EarlierExpired
	}
	// Going from the newest, an undo that was itself undone is known before its turn comes.
	for i, undo := range slices.Backward(steps) {
		if undo.Kind != api.UndoStep || undo.Undid.Path != "" || listed[i].UndoneBy != "" || len(undo.Parts) == 0 {
			continue
		}
		for j, st := range slices.Backward(steps[:i]) {
			if listed[j].UndoneBy == "" && undo.tookBack(st) {
				listed[j].UndoneBy = undo.ID
			}
			if st.ID == undo.Undid.Step || st.ID == undo.Undid.From {
				break
			}
		}
	}
	return listed, expired
}

// IsUndone reports whether a chat has a step with this id, and it has been taken back.
func (s *Store) IsUndone(dir, chat, id string) bool {
	c := s.checkout(dir)
	c.mu.Lock()
	exists := c.steps[stepKey{chat, id}] != nil
	c.mu.Unlock()
	if !exists {
		return false
	}
	steps, _ := s.Steps(dir, chat)
	return slices.ContainsFunc(steps, func(st api.Step) bool { return st.ID == id && st.UndoneBy != "" })
}

// tookBack reports whether an undo covered all of an earlier step that is not before its From.
func (st *step) tookBack(earlier *step) bool {
	if st.Undid.Step != "" {
		return st.Undid.Step == earlier.ID
	}
	return !earlier.Ended.After(st.Started) && !slices.ContainsFunc(earlier.Parts, func(p part) bool { return p.Shared })
}

// Find returns the latest step or running command on a checkout that match accepts.
func (s *Store) Find(dir string, match func(Origin) bool) (found Origin, ok bool) {
	c := s.checkout(dir)
	c.mu.Lock()
	defer c.mu.Unlock()
	var latest uint64
	for _, w := range c.Running {
		if w.Seq > latest && match(w.Origin) {
			found, latest = w.Origin, w.Seq
		}
	}
	for _, st := range c.steps {
		if st.Seq > latest && match(st.Origin) {
			found, latest = st.Origin, st.Seq
		}
	}
	return found, latest > 0
}

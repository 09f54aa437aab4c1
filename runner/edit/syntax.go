package edit

import (
	"time"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/api/panics"
	"devspace/runner/files"
	"devspace/runner/source"
)

const (
	// checkTimeout is how long one patch goes on checking further files.
	checkTimeout    = 3 * time.Second
	maxMessageBytes = 200
)

// diagnostics lists the files that the planned changes leave unparsable, as many as fit in room.
func (pl *planner) diagnostics(room int) []api.Diagnostic {
	var found []api.Diagnostic
	deadline := time.Now().Add(checkTimeout)
	for _, e := range pl.order {
		if e.after.Kind != file || e.after.Hash == e.before.Hash || !source.Checks(e.path) {
			continue
		}
		old := e.before
		if from := pl.entries[e.origin]; from != nil {
			old = from.before
		}
		raw := pl.contents[e.after.Hash]
		if time.Now().After(deadline) {
			break
		}
		if old.Hash == e.after.Hash || len(raw) > source.MaxBytes {
			continue
		}
		// In an encoding that is not known, half of a character can look like a bracket or a backslash.
		after, valid := files.TextIn(pl.charsetOf(e), raw)
		if !valid {
			continue
		}
		before, _ := files.TextIn(pl.charsetOf(e), pl.contents[old.Hash])
		var problem *source.Problem
		// A parser that fails on some input must not fail the patch.
		_ = panics.Catch(func() error { problem = source.Broken(e.path, []byte(before), []byte(after)); return nil })
		if problem == nil {
			continue
		}
		problem.Message = pl.tree.root.Secrets.MaskString(problem.Message)
		d := api.Diagnostic{Path: e.path, Line: problem.Line, Message: clip.Fit(problem.Message, maxMessageBytes)}
		if room -= clip.JSONSize(d) + 1; room < 0 && len(found) > 0 {
			break
		}
		found = append(found, d)
	}
	return found
}

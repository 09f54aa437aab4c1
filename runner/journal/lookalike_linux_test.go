package journal

import (
	"testing"

	"devspace/runner/api"
)

func TestAPatchMakesNoTwinOfAName(t *testing.T) {
	const stored, typed = "U\u0308ber", "\u00dcber"
	before := contents{stored: "a\n", "my\u00a0dir/f": "f\n", "other": ""}
	w := newWorld(t, before)
	for _, body := range []string{
		"*** Add File: " + typed, "*** Update File: " + typed + "\n-a", "*** Delete File: " + typed,
		"*** Update File: other\n*** Move to: " + typed, "*** Add File: my dir/new",
	} {
		_, err := w.try(w.attempt(), body)
		w.refused(err, api.InvalidPatch, "differs only by Unicode form or a kind of space")
	}
	w.holds(before)
	w.patched("*** Update File: " + stored + "\n*** Move to: " + typed + "\n*** Update File: my\u00a0dir/f\n*** Move to: my dir/f")
	if tree := w.tree(); tree[typed] != "a\n" || tree["my dir/f"] != "f\n" || tree[stored] != "" {
		t.Errorf("after renaming them: %q", tree)
	}
}

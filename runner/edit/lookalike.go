package edit

import (
	"strconv"
	"strings"

	"devspace/runner/api"
	"devspace/runner/patch"
)

// refuseLookalikes refuses a missing path that differs from an existing one only by Unicode form or a kind of space.
// The author almost surely meant the existing one, unless the patch moves or deletes it.
func (pl *planner) refuseLookalikes(p patch.Patch, targets map[string]*target) error {
	// leaving has the files that the patch deletes or moves, and their folders.
	leaving := map[string]bool{}
	for _, f := range p.Files {
		if t := targets[f.Path]; (f.Operation == patch.Delete || f.Operation == patch.Move) && t.self.before.Kind != absent {
			for name := t.self.path; name != ""; name = name[:max(0, strings.LastIndexByte(name, '/'))] {
				leaving[name] = true
			}
		}
	}
	for _, given := range p.Paths() {
		t := targets[given]
		if t.self.before.Kind != absent {
			continue
		}
		if existing, found := pl.tree.root.Lookalike(t.self.path); found && !leaving[existing] {
			// A model cannot see the difference, so the escapes tell it what to send.
			return api.Errorf(api.InvalidPatch,
				"%s does not exist, but %s does, which differs only by Unicode form or a kind of space.",
				patch.Quote(t.name), patch.Quote(existing)).With("path", t.name).
				Advise("Use the spelling " + strconv.QuoteToASCII(existing) + ", or make the second name with a command.")
		}
	}
	return nil
}

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/uuid"
)

func TestStraysAreSweptBesideFilesThatAreNotOurs(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	state, stray := folder{t, filepath.Join(s.home, "state", "built-in-runner")}, "commands/"+uuid.NewString()
	state.write("reviews/.DS_Store", "")
	for _, name := range []string{stray, "commands/lost+found"} {
		must(t, os.MkdirAll(state.path(name), 0o700))
	}
	s.start()
	eventually(t, "the stray to go", func() bool { return !state.exists(stray) })
}

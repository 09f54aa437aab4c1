package e2e

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"devspace/runner/sandbox/sandboxtest"
)

// committer is a chat that commits in a container, while the user commits on another branch.
type committer struct {
	worker
	// late counts the commits whose result said that they had yet to arrive.
	late int
}

// newCommitters share a new repository. The first will work in the user's checkout, and the second in a worktree.
func newCommitters(t *testing.T, s *server) []*committer {
	project := newFolder(t, s.root, "commits")
	project.write("marks", "")
	project.commitAll()
	project.setOwner()
	s.cli("config", "set", "--project", project.dir, "sandbox.mode", "container")
	s.cli("config", "set", "--project", project.dir, "sandbox.git", "commit")
	t.Cleanup(func() { sandboxtest.RemoveVolumes(t, "devspace.project="+project.dir) })
	var committers []*committer
	for i, name := range []string{"checkout", "worktree"} {
		random := rand.New(rand.NewPCG(*soakSeed, 2*soakChats+uint64(i)))
		committers = append(committers, &committer{worker: worker{project: project, dir: name, random: random}})
	}
	return committers
}

func (c *committer) work(stop *atomic.Bool) {
	// On a slow machine, the faults can be over before two commits have been made.
	for step := 0; (!stop.Load() || len(c.ran) < 2) && !c.t.Failed(); step++ {
		c.commit(fmt.Sprint(c.dir, "-", step))
	}
}

func (c *committer) commit(mark string) {
	users := "user-" + c.dir
	theirs := strings.TrimSpace(c.project.git("commit-tree", "-m", "User", "-p", "main", "main^{tree}"))
	c.project.git("update-ref", "refs/heads/"+users, theirs)
	before := len(c.ran)
	last := c.awaitCommand(mark, c.insist("exec_command", shellArgs(fmt.Sprintf(
		"echo %s >> marks && git commit -qam %[1]s && sleep 0.%02d", mark, c.random.IntN(30)))))
	switch {
	case len(c.ran) == before:
	case last.get("containerNotes") != nil:
		c.late++
	case !slices.Contains(c.delivered(), mark):
		c.t.Errorf("%s: commit %s is not in the repository, and the result does not say so: %s", c.dir, mark, last)
	}
	if now := strings.TrimSpace(c.project.git("rev-parse", users)); now != theirs {
		c.t.Errorf("%s: the user's branch moved from %s to %s", c.dir, theirs, now)
	}
}

// delivered gives the marks of this chat's commits in the user's repository, oldest first.
func (c *committer) delivered() []string {
	return strings.Fields(c.project.git("log", "--reverse", "--topo-order", "--branches", "--format=%s", "--grep", "^"+c.dir))
}

func (c *committer) finish() {
	if c.t.Failed() {
		return
	}
	// No call helps them along.
	eventually(c.t, "the last commit to arrive", func() bool { return slices.Contains(c.delivered(), c.ran[len(c.ran)-1]) })
	delivered := c.delivered()
	c.t.Logf("%s: %d commits acknowledged (%d of them before they arrived), %d of unknown outcome, %d in the repository, %d retries",
		c.dir, len(c.ran), c.late, len(c.unknown), len(delivered), c.retries)
	known := slices.DeleteFunc(slices.Clone(delivered), func(mark string) bool { return slices.Contains(c.unknown, mark) })
	if !slices.Equal(known, c.ran) || len(slices.Compact(slices.Sorted(slices.Values(delivered)))) != len(delivered) {
		c.t.Errorf("%s: the repository has the commits\n%v, and acknowledged were\n%v", c.dir, delivered, c.ran)
	}
}

// checkRepository also removes the Git data, so that whatever else is left stands out.
func checkRepository(t *testing.T, project folder) {
	eventually(t, "the committers' containers to go", func() bool { return containersOf(t, project) == "" })
	if kept := project.git("branch", "--list", "devspace/kept-*"); kept != "" {
		t.Errorf("commits were set aside, though nobody else moved their branch:\n%s", kept)
	}
	if staged := project.git("diff", "--cached", "--name-only"); staged != "" {
		t.Errorf("the user's index does not belong to their HEAD:\n%s", staged)
	}
	project.git("fsck", "--strict", "--no-dangling")
	must(t, filepath.WalkDir(project.path(".git"), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".lock") {
			t.Errorf("%s was left", path)
		}
		return err
	}))
	must(t, os.RemoveAll(project.path(".git")))
}

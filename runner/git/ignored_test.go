package git_test

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"devspace/runner/api"
	"devspace/runner/git/worktree"
)

func (k task) openWith(ignored worktree.IgnoredFiles) string {
	k.repo.t.Helper()
	ignored.InstructionNames = []string{"AGENTS.override.md", "AGENTS.md", "CLAUDE.md"}
	must(k.repo.t, k.Ensure(k.repo.t.Context(), k.repo.dir, worktreeID, ignored))
	var contents []string
	must(k.repo.t, fs.WalkDir(os.DirFS(k.tree.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if !entry.IsDir() && !strings.HasPrefix(name, ".git") {
			contents = append(contents, name+"="+k.tree.read(name))
		}
		return err
	}))
	return strings.Join(contents, " ")
}

func TestIgnoredInstructionsAndSkillsReachAWorktree(t *testing.T) {
	t.Parallel()
	outside := newFolder(t)
	outside.write("SKILL.md", "SECRET")
	k := newTask(newRepo(t, ".gitignore", "AGENTS.override.md\n.agents/\n.env\nnode_modules\nnotes\n",
		"AGENTS.md", "team", "a/b/f", "1", "out/f", "1", "own/f", "1"))
	k.repo.write(".git/info/exclude", "CLAUDE.md\n", "AGENTS.override.md", "mine", "a/b/CLAUDE.md", "nested", "notes", "linked",
		"a/b/AGENTS.md", "not ignored", "node_modules/x/CLAUDE.md", "theirs", ".env", "SECRET", "own/CLAUDE.md", "SECRET",
		".agents/other", "no", ".agents/skills/ship/SKILL.md", "ship", ".agents/skills/off/SKILL.md", "off")
	k.repo.newRepoAt(".agents/skills/cloned", "SKILL.md", "cloned")
	k.repo.link("a/AGENTS.override.md", "../notes")
	k.repo.link("out/AGENTS.override.md", outside.path("SKILL.md"))
	k.repo.link(".agents/skills/out", outside.dir)
	k.repo.link(".agents/skills/cloned/loop", ".")
	got := k.openWith(worktree.IgnoredFiles{
		Hidden: []string{k.repo.path("own")}, DisabledSkills: []string{k.repo.path(".agents/skills/off")},
	})
	equal(t, got, ".agents/skills/cloned/SKILL.md=cloned .agents/skills/ship/SKILL.md=ship AGENTS.md=team "+
		"AGENTS.override.md=mine a/AGENTS.override.md=linked a/b/CLAUDE.md=nested a/b/f=1 out/f=1 own/f=1")
	equal(t, k.tree.git("status", "--short"), "")
	must(t, k.close())
	k.wantRemoved()
}

func TestACopyThatTheWorktreeDoesNotIgnoreIsDirtyOnlyOnceEdited(t *testing.T) {
	t.Parallel()
	k := newTask(newRepo(t))
	k.repo.write(".gitignore", "AGENTS.md\n", "AGENTS.md", "mine")
	equal(t, k.openWith(worktree.IgnoredFiles{}), "AGENTS.md=mine")
	k.tree.write("AGENTS.md", "edited")
	wantRefusal(t, k.close(), api.WorktreeDirty, `"AGENTS.md"`)
	k.tree.write("AGENTS.md", "mine")
	must(t, k.close())
}

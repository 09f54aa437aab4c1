package instructions

import (
	"slices"

	"devspace/runner/api"
	"devspace/runner/files"
)

// otherNames are where other coding assistants keep their instructions.
var otherNames = []string{
	"CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", ".github/copilot-instructions.md",
	".github/instructions/", ".cursorrules", ".cursor/rules/", ".windsurfrules", ".clinerules",
}

// Others returns the instruction files in the root that are meant for other assistants and are not among loaded.
func Others(root *files.Root, loaded []api.Instruction) []string {
	var known, others []string
	for _, file := range loaded {
		if target, err := root.Resolve(file.Text.Path); err == nil && file.Key != userKey {
			known = append(known, target)
		}
	}
	for _, name := range otherNames {
		// CLAUDE.md is often a link to AGENTS.md.
		if target, err := root.Resolve(name); err == nil && !slices.Contains(known, target) && root.Exists(target) {
			known, others = append(known, target), append(others, name)
		}
	}
	return others
}

// otherAgentsNames are the instruction files of other coding agents that are read folder by folder, as AGENTS.md is.
var otherAgentsNames = []string{"CLAUDE.md", "GEMINI.md"}

// Unused returns the name of another agent's instruction file at the top level,
// if adding it to the fallback names would load it.
func Unused(root *files.Root, settings api.ContextSettings) string {
	if loaded, _ := inFolder(root, ".", settings); loaded != nil {
		return ""
	}
	if found, _ := inFolder(root, ".", api.ContextSettings{FallbackNames: otherAgentsNames}); found != nil {
		return found.Text.Path
	}
	return ""
}

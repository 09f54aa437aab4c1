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

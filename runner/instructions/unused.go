package instructions

import (
	"devspace/runner/api"
	"devspace/runner/files"
)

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

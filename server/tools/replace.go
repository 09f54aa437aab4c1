package tools

import (
	"context"

	"devspace/runner/api"
	"devspace/server/operation"
	"devspace/server/patch"
)

const (
	maxReplacements     = 32
	maxReplacementBytes = 64 << 10
	maxMatches          = 200_000
)

func replaceField(description string) *schema {
	return &schema{Type: "array", Description: description, MaxItems: maxReplacements, Items: object(properties{
		"find":    text("", maxReplacementBytes),
		"with":    text("", maxReplacementBytes),
		"count":   number("Matches expected in all; a wrong one is refused with each file's count.", 1, maxMatches),
		"word":    boolean("Whole words only."),
		"regex":   boolean("find is RE2 within a line, and with may hold $1."),
		"path":    name(""),
		"include": name(""),
	}, "find", "with", "count")}
}

// applyChange applies a patch or replacements for the chat's execution. The same change under the same id is the same
// operation, whether apply_patch or exec_command sends it.
func (c *call) applyChange(
	ctx context.Context, id string, request api.PatchRequest,
) (operation.Done[api.PatchResult], error) {
	arguments := []any{request.Patch, request.IfMatch}
	if len(request.Replace) > 0 {
		arguments = append(arguments, request.Replace)
	}
	if request.Encoding != "" {
		arguments = append(arguments, request.Encoding)
	}
	intent := operation.Intent{OperationID: id, Arguments: arguments}
	return patch.Apply(ctx, c.projects.Queries, c.execution, intent, request)
}

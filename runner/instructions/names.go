package instructions

import (
	"slices"

	"devspace/runner/api"
)

// Names gives the names that an instruction file may have, in the order in which they count.
func Names(settings api.ContextSettings) []string {
	return slices.Concat(conventionalNames, settings.FallbackNames)
}

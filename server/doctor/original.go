package doctor

import (
	"context"
	"time"

	"devspace/runner/api"
	"devspace/server/audit"
	"devspace/server/original"
)

// original points to `devspace import` while the original DevSpace's database is there and has not been imported.
func (s Subject) original(ctx context.Context) []api.Finding {
	const check = "original devspace"
	file := original.Find(s.Settings.StateDir, s.Env("HOME"))
	if file == "" {
		return nil
	}
	if s.Pool != nil {
		imports, _ := audit.List(ctx, s.Pool, audit.Filter{Event: original.EventImported, Limit: 1})
		if len(imports) > 0 {
			return healthy(check, "Its state was imported on %s.", imports[0].Time.Local().Format(time.DateOnly))
		}
	}
	return warning(check, "Run `devspace import "+file+"`, or move the file away.",
		"%s may hold Tasks and clients of the original DevSpace.", file)
}

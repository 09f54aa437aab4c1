package doctor

import (
	"context"
	"os"
	"path/filepath"

	"devspace/runner/api"
	"devspace/server/audit"
	"devspace/server/original"
)

// original points to `devspace import` while the original DevSpace's database is there and has not been imported.
func (s Subject) original(ctx context.Context) []api.Finding {
	const check = "original devspace"
	for _, dir := range []string{s.Settings.StateDir, filepath.Join(s.Env("HOME"), ".local/share/devspace")} {
		file := filepath.Join(dir, original.FileName)
		if _, err := os.Stat(file); err != nil || !filepath.IsAbs(file) {
			continue
		}
		if s.Pool != nil {
			imports, _ := audit.List(ctx, s.Pool, audit.Filter{Event: original.EventImported, Limit: 1})
			if len(imports) > 0 {
				return healthy(check, "Its state was imported on %s.", imports[0].Time.Local().Format("2006-01-02"))
			}
		}
		return warning(check, "Run `devspace import "+file+"`, or move the file away.",
			"%s may hold Tasks and clients of the original DevSpace.", file)
	}
	return nil
}

// Package doctor checks an installation, for the command line and the panel.
//
// A check changes nothing, and each finding that is not healthy has a remedy.
// The caller supplies the findings that only a runner can make.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"devspace/runner/api"
	"devspace/server/config"
)

const checkTimeout = 20 * time.Second

// Subject is the installation to check.
type Subject struct {
	Env      config.Env
	Settings *config.Settings
	// Serving says whether its server is running.
	Serving bool
	// Pool is nil when there is no database yet, or when DatabaseError says why it could not be opened.
	Pool          *pgxpool.Pool
	DatabaseError error
	// Runners gives the findings about runners and executions.
	Runners func(context.Context) []api.Finding
}

// Postgres is the name of the check that the panel and the command line also report under.
const Postgres = "postgres"

// Run makes every check at once, and gives the findings in a fixed order.
func Run(ctx context.Context, s Subject) []api.Finding {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	checks := []func(context.Context) []api.Finding{
		s.settings, s.password, s.fileModes, s.stateDisk, s.roots, s.database, s.backups, s.original,
		s.server, s.funnel, s.public, s.Runners,
	}
	results := make([][]api.Finding, len(checks))
	var running sync.WaitGroup
	for i, check := range checks {
		running.Go(func() { results[i] = check(ctx) })
	}
	running.Wait()
	return slices.Concat(results...)
}

func healthy(check, format string, args ...any) []api.Finding {
	return finding(api.Healthy, check, "", format, args...)
}

func warning(check, remedy, format string, args ...any) []api.Finding {
	return finding(api.Warning, check, remedy, format, args...)
}

func failing(check, remedy, format string, args ...any) []api.Finding {
	return finding(api.Failing, check, remedy, format, args...)
}

func finding(health api.Health, check, remedy, format string, args ...any) []api.Finding {
	return []api.Finding{{Check: check, Health: health, Detail: fmt.Sprintf(format, args...), Remedy: remedy}}
}

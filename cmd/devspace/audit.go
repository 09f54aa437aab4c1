package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"devspace/db/store"
	"devspace/server/audit"
	"devspace/server/config"
	"devspace/server/tools"
)

func auditCommand() *cobra.Command {
	var filter audit.Filter
	var since string
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "audit",
		Short:   "Show which grant did what, newest first",
		Example: "  devspace audit --since 2h --tool apply_patch",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if filter.Limit < 1 {
				return errors.New("--limit must be 1 or more")
			}
			if filter.Since, err = parseSince(since, time.Now()); err != nil {
				return err
			}
			if filter.Project != "" {
				if filter.Project, err = projectPath(filter.Project); err != nil {
					return err
				}
			}
			return withDatabase(cmd.Context(), func(settings *config.Settings, pool *pgxpool.Pool) error {
				entries, err := audit.List(cmd.Context(), pool, filter)
				if err != nil {
					return err
				}
				if !settings.Log.Audit {
					printErr(cmd, "The audit trail is switched off (DEVSPACE_AUDIT_EVENTS).")
				}
				if len(entries) == 0 {
					if err := nameKnownValues(cmd, store.New(pool), filter); err != nil {
						return err
					}
				}
				return printAudit(cmd, entries, asJSON)
			})
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&filter.Limit, "limit", 100, "show at most this many entries")
	flags.StringVar(&since, "since", "", "only since this `time`: 30m, 2h, 7d, 2026-12-01 or RFC 3339")
	flags.StringVar(&filter.Event, "tool", "", "only the tool or event of this `name`")
	flags.StringVar(&filter.GrantID, "grant", "", "only the grant whose `id` starts like this")
	flags.StringVar(&filter.Project, "project", "", "only the Project in this `folder`")
	flags.BoolVar(&filter.Failed, "failed", false, "only refused calls, and commands that did not exit with 0")
	flags.BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

// projectPath returns a folder as a runner reports it: absolute, and with its links followed.
func projectPath(folder string) (string, error) {
	paths, err := config.Process.Absolute(folder)
	path := strings.Join(paths, "")
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target, nil
	}
	return path, err
}

// nameKnownValues tells a mistyped filter from one that nothing matches yet.
func nameKnownValues(cmd *cobra.Command, q *store.Queries, filter audit.Filter) error {
	const mostNamed = 50
	events, eventsErr := q.AuditEvents(cmd.Context())
	projects, projectsErr := q.AuditProjects(cmd.Context())
	grants, grantsErr := q.AuditGrants(cmd.Context())
	if err := errors.Join(eventsErr, projectsErr, grantsErr); err != nil {
		return fmt.Errorf("read the audit trail: %w", err)
	}
	events = slices.Compact(slices.Sorted(slices.Values(append(events, tools.Names()...))))
	for _, flag := range []struct {
		name, given string
		known       []string
	}{{"tool", filter.Event, events}, {"project", filter.Project, projects}, {"grant", filter.GrantID, grants}} {
		matches := func(value string) bool {
			return value == flag.given || flag.name == "grant" && strings.HasPrefix(value, flag.given)
		}
		if flag.given != "" && !slices.ContainsFunc(flag.known, matches) {
			known := strings.Join(flag.known[:min(len(flag.known), mostNamed)], ", ")
			printErr(cmd, "The audit trail knows no --%s %q. It knows: %s.",
				flag.name, flag.given, printable(cmp.Or(known, "none")))
		}
	}
	return nil
}

func parseSince(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if number, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return now.AddDate(0, 0, -int(days)), nil
		}
	}
	if ago, err := time.ParseDuration(text); err == nil && ago >= 0 {
		return now.Add(-ago), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("--since %q is not an age such as 2h or 7d, nor a time such as 2026-12-01", text)
}

func printAudit(cmd *cobra.Command, entries []audit.Entry, asJSON bool) error {
	if asJSON {
		type timed struct {
			audit.Entry
			DurationMs int64 `json:"durationMs"`
		}
		all := make([]timed, len(entries))
		for i, e := range entries {
			all[i] = timed{e, e.Duration.Milliseconds()}
		}
		return printJSON(cmd.OutOrStdout(), all)
	}
	if len(entries) == 0 {
		printErr(cmd, "No entries.")
		return nil
	}
	rows := [][]string{{"TIME", "GRANT", "EVENT", "OUTCOME", "PROJECT", "DETAIL"}}
	for _, e := range entries {
		detail := []string{strings.Join(e.Paths, ", "), e.Command, e.Detail}
		detail = slices.DeleteFunc(detail, func(part string) bool { return part == "" })
		if e.Ending != nil {
			e.Outcome = e.Describe()
		}
		rows = append(rows, []string{
			e.Time.Local().Format(time.DateTime), cmp.Or(fmt.Sprintf("%.8s", e.GrantID), "-"), e.Event, e.Outcome,
			cmp.Or(projectName(e.Runner, e.Project), "-"), strings.Join(detail, "; "),
		})
	}
	return printTable(cmd.OutOrStdout(), rows)
}

func projectName(runner, path string) string {
	if runner == "" || runner == config.BuiltInRunner {
		return path
	}
	return runner + ":" + path
}

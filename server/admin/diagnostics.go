package admin

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"devspace/runner/api"
	"devspace/server/audit"
	"devspace/server/doctor"
	"devspace/server/tunnel"
)

const auditPerPage = 50

func (p *Panel) checks(ctx context.Context, _ *http.Request) (view, error) {
	shown := map[string]any{"Findings": doctor.Run(ctx, doctor.Subject{
		Env: p.Config.Env, Settings: p.Config.Settings(), Serving: p.serving(ctx), Pool: p.Pool,
		Runners: func(ctx context.Context) []api.Finding {
			return append(tunnel.Diagnose(ctx, p.Config.Settings()), p.Owner.Diagnose(ctx)...)
		},
	})}
	if counts, err := p.queries.CountExecutions(ctx); err == nil { // else a finding says why not
		shown["Counts"] = counts
	}
	return view{"checks", shown}, nil
}

func (p *Panel) auditTrail(ctx context.Context, r *http.Request) (view, error) {
	filter := audit.Filter{
		Event: r.FormValue("event"), Project: r.FormValue("project"), Failed: r.Form.Has("failed"),
		GrantID: strings.ToLower(strings.TrimSpace(r.FormValue("grant"))), Limit: auditPerPage + 1,
	}
	if age, err := time.ParseDuration(r.FormValue("since")); err == nil {
		filter.Since = time.Now().Add(-age)
	}
	filter.BeforeTime, _ = time.Parse(time.RFC3339Nano, r.FormValue("beforeTime"))
	filter.BeforeID, _ = strconv.ParseInt(r.FormValue("beforeId"), 10, 64)

	entries, err := audit.List(ctx, p.Pool, filter)
	events, eventsErr := p.queries.AuditEvents(ctx)
	projects, projectsErr := p.queries.AuditProjects(ctx)
	shown := map[string]any{"Filter": filter, "Since": r.FormValue("since"), "Events": events, "Projects": projects}
	if len(entries) > auditPerPage {
		entries = entries[:auditPerPage]
		last := entries[auditPerPage-1]
		r.Form.Set("beforeTime", last.Time.Format(time.RFC3339Nano))
		r.Form.Set("beforeId", strconv.FormatInt(last.ID, 10))
		shown["Older"] = r.Form
	}
	shown["Entries"], shown["On"] = entries, p.Config.Settings().Log.Audit
	return view{"audit", shown}, errors.Join(err, eventsErr, projectsErr)
}

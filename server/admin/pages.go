package admin

import (
	"context"
	"embed"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/server/owner"
	"devspace/server/theme"
)

var (
	//go:embed templates assets
	embedded embed.FS

	templates = template.Must(template.New("").Funcs(template.FuncMap{
		"base": path.Base, "join": strings.Join, "count": owner.Count, "visible": clip.Visible, "lines": visibleLines,
		"stamp":     func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"short":     func(id string) string { return clip.Head(id, 8) },
		"ticks":     func(text string) []string { return strings.Split(text, "`") },
		"odd":       func(n int) bool { return n%2 == 1 },
		"minus":     func(a, b int) int { return a - b },
		"int":       func(n int64) int { return int(n) },
		"tone":      func(health api.Health) string { return tones[health] },
		"place":     func(isolation api.Isolation) string { return places[isolation] },
		"ability":   func(scope string) string { return abilities[scope] },
		"ending":    endingTone,
		"duration":  describeDuration,
		"checkName": strings.NewReplacer("public url", "public URL", ": git", ": Git").Replace,
	}).ParseFS(embedded, "templates/*.html"))

	tones  = map[api.Health]string{api.Healthy: "ok", api.Warning: "warning", api.Failing: "danger"}
	places = map[api.Isolation]string{
		api.OnHost: "on the host", api.InRunnerContainer: "in the runner's container", api.InContainer: "in a container",
	}
)

// page is an address that the Owner can open. Its content is loaded from the URL Part, with the same {id} and query.
type page struct {
	Section, Title, Path, Part string
	// Listed pages are their section's tabs.
	Listed bool
}

// The first page of a section is where its link leads.
var pages = []page{
	{"Work", "Work", "/", "/parts/home", false},
	{"Work", "Chat", "/chats/{id}", "/parts/chats/{id}", false},
	{"Work", "Patches", "/changes", "/parts/changes", false},
	{"Projects", "Projects", "/projects", "/parts/projects", true},
	{"Projects", "Project", "/projects/{id}", "/parts/projects/{id}", false},
	{"Projects", "Grants", "/access", "/parts/access", true},
	{"Projects", "Worktrees", "/worktrees", "/parts/worktrees", true},
	{"System", "Connection", "/system", "/parts/connection", true},
	{"System", "Runners", "/runners", "/parts/pairing", true},
	{"System", "Settings", "/settings", "/parts/settings", true},
	{"System", "Diagnostics", "/doctor", "/parts/doctor", true},
	{"System", "Live calls", "/activity", "/parts/activity", true},
	{"System", "Audit", "/audit", "/parts/audit-page", true},
}

// frame is the empty page, with the navigation.
type frame struct {
	Current        page
	Sections, Tabs []page
}

func (pg page) frame(_ context.Context, r *http.Request) (view, error) {
	shown := frame{Current: pg}
	shown.Current.Part = strings.Replace(pg.Part, "{id}", url.PathEscape(r.PathValue("id")), 1)
	for i, other := range pages {
		if i == 0 || other.Section != pages[i-1].Section {
			shown.Sections = append(shown.Sections, other)
		}
		if pg.Listed && other.Listed && other.Section == pg.Section {
			shown.Tabs = append(shown.Tabs, other)
		}
	}
	return view{"frame", shown}, nil
}

// static is a part that always renders the same template and data.
func static(name string) part {
	return func(context.Context, *http.Request) (view, error) { return view{name, nil}, nil }
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	if name := r.PathValue("name"); name != "theme.css" {
		http.ServeFileFS(w, r, embedded, "assets/"+name)
		return
	}
	w.Header().Set("Content-Type", "text/css; charset=utf-8")
	_, _ = io.WriteString(w, theme.CSS)
}

// pathID returns the {id} of a URL, or 0, which matches nothing, if it is no number.
func pathID(r *http.Request) int64 {
	id, _ := strconv.ParseInt(r.PathValue("id"), 10, 64)
	return id
}

// formNumber returns a field that counts from 0, and 0 for anything else.
func formNumber(r *http.Request, name string) int {
	n, err := strconv.ParseUint(r.FormValue(name), 10, 30)
	if err != nil {
		return 0
	}
	return int(n)
}

// visibleLines is clip.Visible for text that keeps its line breaks.
func visibleLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = clip.Visible(strings.TrimSuffix(line, "\r"))
	}
	return strings.Join(lines, "\n")
}

// endingTone gives no colour to a command that was asked to stop, which is how a dev server always ends.
func endingTone(ending *api.Ending) string {
	switch {
	case ending.Succeeded():
		return "ok"
	case !ending.TimedOut && (ending.Signal == "SIGTERM" || ending.Signal == "SIGINT"):
		return ""
	}
	return "danger"
}

func describeDuration(ms int64) string {
	switch {
	case ms < 1000:
		return fmt.Sprintf("%d ms", ms)
	case ms < 60_000:
		return fmt.Sprintf("%.1f s", float64(ms)/1000)
	}
	return fmt.Sprintf("%d min", ms/60_000)
}

package admin

import (
	"context"
	"embed"
	"html/template"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/server/theme"
)

var (
	//go:embed templates assets
	embedded embed.FS

	templates = template.Must(template.New("").Funcs(template.FuncMap{
		"base": path.Base, "join": strings.Join, "count": count, "visible": clip.Visible,
		"stamp": func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"short": func(id string) string { return clip.Head(id, 8) },
		"ticks": func(text string) []string { return strings.Split(text, "`") },
		"odd":   func(n int) bool { return n%2 == 1 },
		"tone":  func(health api.Health) string { return tones[health] },
		"place": func(isolation api.Isolation) string { return places[isolation] },
	}).ParseFS(embedded, "templates/*.html"))

	tones  = map[api.Health]string{api.Healthy: "ok", api.Warning: "warning", api.Failing: "danger"}
	places = map[api.Isolation]string{
		api.OnHost: "on the host", api.InRunnerContainer: "in the runner's container", api.InContainer: "in a container",
	}
)

// page is an entry of the navigation. Its content is loaded from the URL Part.
type page struct{ Title, Path, Part string }

var pages = []page{
	{"Home", "/", "/parts/home"},
	{"Activity", "/activity", "/parts/activity"},
	{"Changes", "/changes", "/parts/changes"},
	{"Access", "/access", "/parts/access"},
	{"Settings", "/settings", "/parts/settings"},
	{"Diagnostics", "/doctor", "/parts/doctor"},
}

// static is a part that always renders the same template and data.
func static(name string, data any) part {
	return func(context.Context, *http.Request) (view, error) { return view{name, data}, nil }
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	if name := r.PathValue("name"); name != "theme.css" {
		http.ServeFileFS(w, r, embedded, "assets/"+name)
		return
	}
	w.Header().Set("Content-Type", "text/css; charset=utf-8")
	_, _ = io.WriteString(w, theme.CSS)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

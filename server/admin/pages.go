package admin

import (
	"bytes"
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
		"short": func(id string) string { return id[:min(8, len(id))] },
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

// page is an entry of the navigation. Part is what fills its frame.
type page struct{ Title, Path, Part string }

var pages = []page{
	{"Home", "/", "/parts/home"},
	{"Activity", "/activity", "/parts/activity"},
	{"Changes", "/changes", "/parts/changes"},
	{"Access", "/access", "/parts/access"},
	{"Settings", "/settings", "/parts/settings"},
	{"Diagnostics", "/doctor", "/parts/doctor"},
}

func (p page) pattern() string {
	if p.Path == "/" {
		return "/{$}"
	}
	return p.Path
}

func (p *Panel) frame(current page) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := render(w, view{"frame", map[string]any{"Current": current, "Pages": pages}}); err != nil {
			p.Config.Logger().Error("the panel could not make a page", "error", err)
			w.WriteHeader(http.StatusInternalServerError)
		}
	}
}

// render writes all of a view, or nothing.
func render(w http.ResponseWriter, shown view) error {
	var html bytes.Buffer
	if err := templates.ExecuteTemplate(&html, shown.name, shown.data); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = html.WriteTo(w) // only the browser's leaving can fail it
	return nil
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

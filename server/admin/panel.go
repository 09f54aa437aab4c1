// Package admin is the Owner's panel, on the control port.
//
// A page is an empty frame that anyone may fetch. Its script fills it with
// parts: HTML from the routes under /parts, which all need a session. A GET
// changes nothing. What a model, a client or a repository wrote reaches the
// browser only through html/template or as textContent.
package admin

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"devspace/db/store"
	"devspace/oauth"
	"devspace/runner/api"
	"devspace/server/audit"
	"devspace/server/config"
	"devspace/server/live"
	"devspace/server/owner"
)

const (
	// LinkPath is where the command line gets a one-time link.
	LinkPath = "/session/link"

	partTimeout  = time.Minute
	maxFormBytes = 1 << 20

	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
)

type Options struct {
	Config *config.Live
	Pool   *pgxpool.Pool
	Owner  *owner.Service
	Feed   *live.Feed
	Audit  func(audit.Entry)
	// Refusals lists the addresses that OAuth refused most recently.
	Refusals func() []oauth.Refusal
	// StopServer begins a clean shutdown, and returns at once.
	StopServer func()
	Release    string
}

// Panel serves the Owner's pages.
type Panel struct {
	Options
	queries   *store.Queries
	passwords *oauth.PasswordGuard
	sessions  *sessions
}

// New makes a Panel with the sessions of the last run.
func New(options Options) *Panel {
	epoch := func() string { return options.Config.Secrets().Epoch }
	return &Panel{
		Options: options, queries: store.New(options.Pool), passwords: oauth.NewPasswordGuard(),
		sessions: newSessions(epoch, options.Config.Settings().SessionsFile(), options.Config.Logger()),
	}
}

// Routes returns the panel's handlers by ServeMux pattern.
func (p *Panel) Routes() map[string]http.Handler {
	routes := map[string]http.Handler{
		"GET /assets/{name}": http.HandlerFunc(serveAsset),
		"POST /session":      http.HandlerFunc(p.signIn),
		"POST /session/end":  p.signedIn(p.signOut),
		"POST " + LinkPath:   http.HandlerFunc(p.serveLink),
		"GET /live":          p.signedIn(p.serveLive),
	}
	for _, page := range pages {
		pattern := "GET " + page.Path
		if page.Path == "/" {
			pattern += "{$}"
		}
		routes[pattern] = p.servePart(page.frame)
	}
	for pattern, serve := range p.parts() {
		routes[pattern] = p.signedIn(p.servePart(serve))
	}
	sameOrigin := http.NewCrossOriginProtection()
	for pattern, handler := range routes {
		routes[pattern] = withSecurityHeaders(sameOrigin.Handler(http.MaxBytesHandler(handler, maxFormBytes)))
	}
	return routes
}

func (p *Panel) parts() map[string]part {
	return map[string]part{
		"GET /parts/home":                p.home,
		"GET /parts/chats":               p.chats,
		"GET /parts/chats/{id}":          p.chat,
		"GET /parts/chats/{id}/files":    p.chatFiles,
		"GET /parts/chats/{id}/timeline": p.timeline,
		"GET /parts/chats/{id}/output":   p.commandOutput,
		"GET /parts/chats/{id}/undo":     p.previewUndo,
		"POST /parts/chats/{id}/undo":    p.undo,
		"POST /parts/chats/{id}/pause":   p.pauseChat,
		"POST /parts/chats/{id}/unpause": p.unpauseChat,
		"POST /parts/commands/stop":      p.stopCommand,
		"GET /parts/changes":             p.changes,
		"GET /parts/changes/{id}":        p.patch,
		"POST /parts/changes/{id}/undo":  p.undoPatch,

		"GET /parts/projects":                    p.projects,
		"GET /parts/projects/{id}":               p.project,
		"GET /parts/projects/{id}/hints":         p.projectHints,
		"POST /parts/projects/{id}/instructions": p.useInstructions,
		"GET /parts/projects/{id}/tasks":         p.tasks,
		"GET /parts/projects/{id}/threads":       p.threads,
		"POST /parts/tasks/{id}/finish":          ending(p.Owner.EndTask, false, "The Task is finished."),
		"POST /parts/tasks/{id}/delete":          ending(p.Owner.EndTask, true, "The Task is deleted."),
		"POST /parts/threads/{id}/finish":        ending(p.Owner.EndThread, false, "The Thread is finished."),
		"POST /parts/threads/{id}/delete":        ending(p.Owner.EndThread, true, "The Thread is deleted."),

		"GET /parts/projects/{id}/container":  p.container,
		"POST /parts/projects/{id}/container": p.editContainer(owner.ChoiceSetting, "choice"),
		"POST /parts/projects/{id}/hosts":     p.editContainer(owner.HostsSetting, "host"),
		"POST /parts/projects/{id}/image":     p.editContainer(owner.ImageSetting, "image"),
		"POST /parts/projects/{id}/folders":   p.editContainer(owner.FoldersSetting, "folder"),
		"GET /parts/blocked":                  p.blockedHosts,

		"GET /parts/access":              static("access"),
		"GET /parts/grants":              p.grants,
		"GET /parts/grants/{id}":         p.grantForm,
		"POST /parts/grants/{id}":        p.editGrant,
		"POST /parts/grants/{id}/revoke": p.revokeGrant,
		"POST /parts/stop-everything":    p.stopEverything,

		"GET /parts/worktrees":               static("worktrees"),
		"GET /parts/worktree-list":           p.worktreeList,
		"GET /parts/worktrees/{id}":          p.worktree,
		"GET /parts/worktrees/{id}/size":     p.worktreeSize,
		"POST /parts/worktrees/{id}/commit":  p.commitWorktree,
		"POST /parts/worktrees/{id}/merge":   p.mergeWorktree,
		"POST /parts/worktrees/{id}/remove":  p.removeWorktree,
		"POST /parts/worktrees/{id}/discard": p.discardWorktree,

		"GET /parts/connection":       p.connection,
		"GET /parts/setup":            p.setup,
		"POST /parts/redirects/allow": p.allowRedirect,
		"POST /parts/import":          p.importOriginal,
		"POST /parts/server/stop":     p.stopServer,
		"GET /parts/health":           p.health,
		"GET /parts/pairing":          p.pairing,
		"GET /parts/runners":          p.runners,
		"POST /parts/runners/pair":    p.pairRunner,
		"POST /parts/runners/revoke":  p.revokeRunner,
		"GET /parts/settings":         p.settings,
		"POST /parts/settings":        p.saveSettings,
		"GET /parts/doctor":           static("diagnostics"),
		"GET /parts/checks":           p.checks,
		"GET /parts/activity":         static("activity"),
		"GET /parts/audit-page":       static("audit-page"),
		"GET /parts/audit":            p.auditTrail,
	}
}

func withSecurityHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cache-Control", "no-store")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		next.ServeHTTP(w, r)
	})
}

// A part renders an HTML fragment. If it fails, the browser keeps the old fragment and shows the error above it.
type part func(ctx context.Context, r *http.Request) (view, error)

// view is a template's name and its data.
type view struct {
	name string
	data any
}

// notice is the outcome of what the Owner just did. Tone is a class of the theme.
type notice struct{ Tone, Text string }

func success(text string) *notice { return &notice{"ok", text} }
func failure(text string) *notice { return &notice{"danger", text} }

func (p *Panel) servePart(serve part) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := r.ParseForm(); err != nil {
			http.Error(w, "The form could not be read: "+err.Error(), http.StatusBadRequest)
			return
		}
		ctx := r.Context()
		if r.Method == http.MethodPost {
			ctx = context.WithoutCancel(ctx) // closing the tab must not leave an action half done
		}
		ctx, cancel := context.WithTimeout(ctx, partTimeout)
		defer cancel()
		shown, err := serve(ctx, r)
		var html bytes.Buffer // so that a template that fails sends no partial page
		if err == nil {
			err = templates.ExecuteTemplate(&html, shown.name, shown.data)
		}
		if err == nil {
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			_, _ = html.WriteTo(w)
		} else if refusal, ok := errors.AsType[*api.Error](err); ok {
			http.Error(w, refusal.Message, http.StatusUnprocessableEntity)
		} else if r.Context().Err() == nil {
			p.Config.Logger().Error("the panel could not answer", "route", r.Pattern, "error", err)
			http.Error(w, "DevSpace could not do that: "+err.Error(), http.StatusInternalServerError)
		}
	}
}

package e2e

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	app "devspace/server"
	"devspace/server/config"
)

// What a route answers to a caller who is not the Owner, whatever OAuth token it shows.
var (
	publicRoutes = map[string]int{
		"/mcp": http.StatusUnauthorized, // with a live token, see the tools below

		"GET /.well-known/oauth-authorization-server":   http.StatusOK,
		"GET /.well-known/oauth-protected-resource":     http.StatusOK,
		"GET /.well-known/oauth-protected-resource/mcp": http.StatusOK,

		"POST /register":  http.StatusBadRequest,
		"GET /authorize":  http.StatusBadRequest,
		"POST /authorize": http.StatusBadRequest,
		"POST /token":     http.StatusBadRequest,
		"POST /revoke":    http.StatusBadRequest,
	}
	// The panel's pages are empty frames, which fill themselves from its guarded parts.
	openControlRoutes = []string{
		"GET /metrics", "GET /assets/{name}",
		"GET /{$}", "GET /activity", "GET /changes", "GET /access", "GET /settings", "GET /doctor",
		"GET /chats/{id}", "GET /projects", "GET /projects/{id}", "GET /worktrees", "GET /system", "GET /runners", "GET /audit",
	}
	guardedControlRoutes = []string{
		"GET /runner", "GET /diagnostics", "GET /live", "POST /session", "POST /session/end", "POST /session/link",
		"GET /parts/home", "GET /parts/setup", "GET /parts/health", "GET /parts/activity", "POST /parts/commands/stop",
		"GET /parts/changes", "GET /parts/changes/{id}", "POST /parts/changes/{id}/undo",
		"GET /parts/access", "GET /parts/runners", "POST /parts/grants/{id}/revoke", "POST /parts/runners/pair", "POST /parts/runners/revoke",
		"POST /parts/stop-everything", "GET /parts/settings", "POST /parts/settings", "GET /parts/doctor", "GET /parts/checks", "GET /parts/audit",
		"POST /parts/redirects/allow", "POST /parts/import", "POST /parts/server/stop",
		"POST /owner/", "GET /parts/chats", "GET /parts/chats/{id}", "GET /parts/chats/{id}/files", "GET /parts/chats/{id}/timeline",
		"GET /parts/chats/{id}/output", "GET /parts/chats/{id}/undo", "POST /parts/chats/{id}/undo",
		"POST /parts/chats/{id}/pause", "POST /parts/chats/{id}/unpause",
		"GET /parts/projects", "GET /parts/projects/{id}", "GET /parts/projects/{id}/hints", "POST /parts/projects/{id}/instructions",
		"GET /parts/projects/{id}/tasks", "POST /parts/tasks/{id}/finish", "POST /parts/tasks/{id}/delete",
		"GET /parts/projects/{id}/threads", "POST /parts/threads/{id}/finish", "POST /parts/threads/{id}/delete",
		"GET /parts/projects/{id}/container", "POST /parts/projects/{id}/container", "POST /parts/projects/{id}/hosts",
		"POST /parts/projects/{id}/image", "POST /parts/projects/{id}/folders", "GET /parts/blocked",
		"GET /parts/grants", "GET /parts/grants/{id}", "POST /parts/grants/{id}",
		"GET /parts/worktrees", "GET /parts/worktree-list", "GET /parts/worktrees/{id}", "GET /parts/worktrees/{id}/size",
		"POST /parts/worktrees/{id}/commit", "POST /parts/worktrees/{id}/merge", "POST /parts/worktrees/{id}/discard",
		"POST /parts/worktrees/{id}/remove", "GET /parts/connection", "GET /parts/pairing", "GET /parts/audit-page",
	}
)

// mountedRoutes asks the server's own code for its routes.
func mountedRoutes(t *testing.T, s *server) (public, control []string) {
	cfg, err := config.Vars(map[string]string{"DEVSPACE_CONFIG_DIR": scratch(t), "DEVSPACE_STATE_DIR": scratch(t)}).Open(io.Discard)
	must(t, err)
	pool, err := pgxpool.New(t.Context(), s.setting("DEVSPACE_DATABASE_URL"))
	must(t, err)
	defer pool.Close()
	mounted := app.NewApp(cfg, pool, "test")
	defer mounted.Close()
	return slices.Collect(maps.Keys(mounted.PublicRoutes())), slices.Collect(maps.Keys(mounted.ControlRoutes()))
}

// attempt is one call that its maker may make, and how it fails for a narrower grant and for a stranger's.
type attempt struct {
	tool      string
	arguments args
	// narrower is the error for the same chat with project:read alone, or "" if that may make it too.
	narrower string
	// stranger is the error for a grant of another Project that sends these references, or "" if it names none.
	stranger string
}

func attemptsOf(owner *chat, s *server) []attempt {
	s.alpha.write(".agents/skills/one/SKILL.md", "---\nname: one\ndescription: ALPHA-ONLY\n---\n")
	s.alpha.write("secret", "ALPHA-ONLY\n")
	owner.ok("apply_patch", addArgs("long", strings.Repeat("ALPHA-ONLY ", 4000)))
	var (
		project, task, thread = owner.ref("alpha"), owner.save("ALPHA-ONLY", "ALPHA-ONLY"), owner.thread()
		running               = owner.start("echo ALPHA-ONLY; seq 30000; " + untilGo)
		session, output       = running.number("sessionId"), running.text("outputId")
		skill                 = owner.ok("skills", args{"query": "ALPHA-ONLY"}).text("skills.0.skillId")
	)
	s.alpha.alive()
	owner.ok("skills", args{"skillId": skill})
	cursor := func(tool, path string, arguments args) args {
		return args{"cursor": owner.ok(tool, arguments).text(path)}
	}
	activity := cursor("project_thread_control", "nextCursor", args{"action": "activity", "threadRef": thread})
	activity["action"] = "activity"
	const scope = "insufficient_scope"
	return []attempt{
		{"list_projects", args{"projectRef": project}, "", "project_not_authorized"},
		{"project_control", args{"action": "open", "operationId": newID(), "projectRef": project}, "", "project_not_authorized"},
		{"project_control", args{"action": "open", "operationId": newID(), "projectRef": project, "checkoutKind": "worktree"}, scope, "project_not_authorized"},
		{"project_control", args{"action": "resume", "operationId": newID(), "taskRef": task}, "", "project_task_not_found"},
		{"project_control", args{"action": "interrupt", "operationId": newID()}, scope, ""},
		{"project_thread_control", args{"action": "list", "projectRef": project}, "", "project_not_authorized"},
		{"project_thread_control", args{"action": "status", "threadRef": thread}, "", "project_thread_not_found"},
		{"project_thread_control", activity, "", "project_thread_not_found"},
		{"project_thread_control", threadArgs("close", thread), "project_busy", "project_thread_not_found"},
		{"save_progress", saveArgs(args{"ifMatch": 1}), "", "project_task_revision_conflict"},
		{"read_files", readArgs(s.alpha.path("secret")), "", "read_files_failed"},
		{"read_files", readArgs("skill://" + skill + "/SKILL.md"), "read_files_failed", "read_files_failed"},
		{"inspect", searchArgs(args{"operation": "grep", "pattern": "ONLY", "path": s.alpha.dir}), "", "inspect_failed"},
		{"skills", args{"skillId": skill}, "", "skill_not_found"},
		{"show_changes", cursor("show_changes", "diff.nextCursor", args{"source": "apply_patch_history"}), "invalid_cursor", "invalid_cursor"},
		{"apply_patch", addArgs(s.alpha.path("planted"), "x"), scope, "path_denied"},
		{"exec_command", args{"operationId": newID(), "command": "touch planted", "workingDirectory": s.alpha.dir}, scope, "path_denied"},
		{"write_stdin", args{"operationId": newID(), "sessionId": session, "interrupt": true}, scope, "unknown_process_session"},
		{"read_process_output", args{"sessionId": session}, scope, "unknown_process_session"},
		{"read_process_output", args{"outputId": output}, scope, "process_output_not_found"},
		{"read_process_output", cursor("read_process_output", "nextCursor", args{"outputId": output}), scope, "invalid_cursor"},
	}
}

func TestEveryToolAndRouteChecksItsCaller(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	owner := s.approve(t, []string{"alpha"}).chat()
	owner.open("alpha")
	attempts := attemptsOf(owner, s)

	// Each of the others claims to be the same user in the same chat.
	twin := func(g *grant, label string) *chat {
		c := &chat{grant: g, subject: owner.subject, conversation: owner.conversation}
		c.open(label)
		return c
	}
	narrower, stranger := twin(s.approve(t, []string{"alpha"}, "project:read"), "alpha"), twin(s.approve(t, []string{"beta"}), "beta")
	revoked := twin(s.approve(t, []string{"alpha"}), "alpha")
	revoked.oauth.Revoke(revoked.tokens.Refresh)
	s.cli("config", "set", "oauth.accessTokenTtlSeconds", "1")
	expired := owner.oauth.Grant([]string{"alpha"}).Access
	eventually(t, "a token to expire", func() bool {
		status, _, _ := send(http.MethodPost, s.url+"/mcp", rpc("ping", nil), "Authorization", "Bearer "+expired)
		return status == http.StatusUnauthorized
	})
	dead := map[string]string{"none": "", "expired": "Bearer " + expired, "revoked": "Bearer " + revoked.tokens.Access, "refresh": "Bearer " + owner.tokens.Refresh}

	for tool, err := range owner.session.Tools(t.Context(), nil) {
		must(t, err)
		if !slices.ContainsFunc(attempts, func(a attempt) bool { return a.tool == tool.Name }) {
			t.Errorf("the tool %s is missing from the table", tool.Name)
		}
	}
	for _, a := range attempts {
		for kind, token := range dead {
			status, header, _ := send(http.MethodPost, s.url+"/mcp", rpc("tools/call", args{"name": a.tool, "arguments": a.arguments, "_meta": owner.meta()}), "Authorization", token)
			if status != http.StatusUnauthorized || !strings.Contains(header.Get("WWW-Authenticate"), "resource_metadata") {
				t.Errorf("%s with the token %q got %d", a.tool, kind, status)
			}
		}
		if r := narrower.call(a.tool, a.arguments); r.text("error.code") != a.narrower || (a.narrower == "insufficient_scope") != (r.meta["mcp/www_authenticate"] != nil) {
			t.Errorf("%s %v under a narrower grant: %.300s", a.tool, a.arguments, r)
		}
		if r := stranger.call(a.tool, a.arguments); r.text("error.code") != a.stranger || strings.Contains(r.String(), "ALPHA-ONLY") {
			t.Errorf("%s %v under another grant: %.300s", a.tool, a.arguments, r)
		}
	}

	tokens := slices.Collect(maps.Values(dead))
	check := func(base, pattern string, want int, tokens []string) {
		method, path, _ := strings.Cut(strings.NewReplacer("{$}", "", "{id}", "1", "{name}", "panel.css").Replace(pattern), " ")
		if path == "" {
			method, path = http.MethodPost, method
		}
		for _, token := range tokens {
			if status, _, body := send(method, base+path, nil, "Authorization", token); status != want || bytes.Contains(body, []byte(s.root)) {
				t.Errorf("%s got %d, not %d: %.200s", pattern, status, want, body)
			}
		}
	}
	all := append(slices.Clone(tokens), "Bearer "+narrower.tokens.Access, "Bearer "+owner.tokens.Access)
	public, control := mountedRoutes(t, s)
	for _, pattern := range public {
		if want, listed := publicRoutes[pattern]; !listed {
			t.Errorf("the public route %s is missing from the table", pattern)
		} else if pattern == "/mcp" {
			check(s.url, pattern, want, tokens)
		} else {
			check(s.url, pattern, want, all)
		}
	}
	for _, pattern := range control {
		check(s.url, pattern, http.StatusNotFound, all)
		switch {
		case slices.Contains(openControlRoutes, pattern):
			check(s.control, pattern, http.StatusOK, all)
		case slices.Contains(guardedControlRoutes, pattern):
			check(s.control, pattern, http.StatusUnauthorized, all)
		default:
			t.Errorf("the control route %s is missing from the table", pattern)
		}
	}
	if s.alpha.exists("planted") || !s.alpha.alive() {
		t.Error("a refused call had an effect")
	}
}

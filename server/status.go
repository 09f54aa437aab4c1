package server

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"devspace/oauth"
	"devspace/server/audit"
)

// The control port's paths for `devspace status` and `devspace stop`. Both answer while the server starts, too.
const (
	StatusPath = "/status"
	StopPath   = "/stop"
)

const (
	statusTimeout = 5 * time.Second
	statusChats   = 10
)

// Status is what a running server says of itself.
type Status struct {
	// State is Ready, PanelOnly, or why the server refuses calls.
	State   string         `json:"state"`
	Release string         `json:"release,omitempty"`
	MCPURL  string         `json:"mcpUrl"`
	Runners []RunnerStatus `json:"runners"`
	// LiveChats counts the chats that have a Project open. Chats lists the busiest and latest of them.
	LiveChats int64        `json:"liveChats"`
	Chats     []ChatStatus `json:"chats"`
}

// The states of a server that has started. `devspace admin` alone serves only the panel.
const (
	Ready     = "ready"
	PanelOnly = "panel_only"
)

type RunnerStatus struct {
	Name     string `json:"name"`
	Attached bool   `json:"attached"`
}

type ChatStatus struct {
	// Title is untrusted.
	Title   string `json:"title"`
	Runner  string `json:"runner"`
	Project string `json:"project"`
	Running int64  `json:"running"`
}

// answerCommand answers `devspace status` and `devspace stop`. refusal is admit's.
func (e *Edge) answerCommand(w http.ResponseWriter, r *http.Request, refusal string) (answered bool) {
	stop := r.Method == http.MethodPost && r.URL.Path == StopPath
	if !stop && (r.Method != http.MethodGet || r.URL.Path != StatusPath) {
		return false
	}
	if !e.config.Secrets().IsControlBearer(r.Header.Get("Authorization")) {
		http.Error(w, "This needs the key that the devspace command sends.", http.StatusUnauthorized)
		return true
	}
	status := Status{State: refusal, MCPURL: e.config.Settings().Resource()}
	status.Runners, status.Chats = []RunnerStatus{}, []ChatStatus{}
	switch {
	case stop:
		if refusal == "" {
			e.app.trail.Record(audit.Entry{Event: "server_stopped", Detail: "on the command line"})
		}
		e.requestStop()
		status.State = shuttingDown
	case refusal != "":
	case !e.servesPublic:
		status.State = PanelOnly
	default:
		status.State = Ready
		if err := e.app.describe(r.Context(), &status); err != nil {
			status.State = err.Error()
		}
	}
	oauth.WriteJSON(w, http.StatusOK, status)
	return true
}

// describe fills in the release, the runners and the chats.
func (a *App) describe(ctx context.Context, status *Status) error {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	status.Release = a.tools.Release
	for _, runner := range a.Hub.Runners() {
		status.Runners = append(status.Runners, RunnerStatus{Name: runner.Name, Attached: true})
	}
	paired, err := a.env.Queries.ListRunners(ctx)
	if err != nil {
		return fmt.Errorf("its database does not answer: %w", err)
	}
	for _, runner := range paired {
		if !slices.Contains(status.Runners, RunnerStatus{Name: runner.Name, Attached: true}) {
			status.Runners = append(status.Runners, RunnerStatus{Name: runner.Name})
		}
	}
	chats, err := a.env.Queries.LiveChats(ctx, statusChats)
	if err != nil {
		return fmt.Errorf("its database does not answer: %w", err)
	}
	for _, chat := range chats {
		status.LiveChats = chat.Total
		status.Chats = append(status.Chats, ChatStatus{chat.Title, chat.Runner, chat.Path, chat.Running})
	}
	return nil
}

package admin

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/gorilla/websocket"

	"devspace/runner/api"
	"devspace/server/audit"
	"devspace/server/hub"
	"devspace/server/live"
)

const (
	// pace is the least time between two messages on one subject, which bounds what a browser costs a runner.
	pace         = 200 * time.Millisecond
	lookEvery    = 500 * time.Millisecond
	outputWait   = 20 * time.Second
	writeTimeout = 10 * time.Second
	chatTagBytes = 6
)

// upgrader refuses an Origin other than the request's own host and port.
var upgrader = websocket.Upgrader{Subprotocols: []string{"devspace"}}

func (p *Panel) activity(context.Context, *http.Request) (view, error) {
	return view{"activity", nil}, nil
}

func (p *Panel) stopCommand(ctx context.Context, r *http.Request) (view, error) {
	runner, id := r.FormValue("runner"), api.CommandID{Execution: r.FormValue("execution")}
	var err error
	if id.Session, err = strconv.ParseInt(r.FormValue("session"), 10, 64); errors.Join(err, uuid.Validate(id.Execution)) != nil {
		return view{}, api.Errorf(api.InvalidInput, "That names no command.")
	}
	if _, err := hub.Call(ctx, p.Owner.Hub, runner, api.StopCommand, id); err != nil {
		return view{}, err
	}
	origin, _ := p.queries.ExecutionOrigin(ctx, id.Execution) // Stop must work without Postgres
	p.Audit(audit.Entry{Event: "command_stopped", Project: origin.Path, Runner: runner, Detail: "in the panel"})
	return view{"notice", (*notice)(nil)}, nil
}

// news is one message to the browser: calls, or word of one command.
type news struct {
	Calls   []live.Call      `json:"calls,omitempty"`
	Session int64            `json:"session,omitempty"`
	Command *command         `json:"command,omitempty"`
	Output  *api.OutputChunk `json:"output,omitempty"`
	// Burst means that more was written than one chunk is sure to hold. A runner gives the newest.
	Burst bool `json:"burst,omitempty"`
	// Lost is why the command can no longer be watched.
	Lost string `json:"lost,omitempty"`
}

type command struct {
	api.LiveCommand
	Runner  string `json:"runner"`
	Project string `json:"project"`
	Chat    string `json:"chat"`
}

// watcher serves one browser. It only pulls, from the feed and from output
// files, so a browser that does not read holds up nothing but its watcher.
type watcher struct {
	*Panel
	outbox  chan news
	workers sync.WaitGroup
	// followed holds the runners and the sessions that have a worker.
	followed sync.Map
}

func (p *Panel) serveLive(w http.ResponseWriter, r *http.Request) {
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return // the upgrader has answered
	}
	watch := &watcher{Panel: p, outbox: make(chan news)}
	defer watch.workers.Wait()
	defer conn.Close()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	watch.workers.Go(func() {
		defer cancel()
		_, _, _ = conn.NextReader() // the browser says nothing but goodbye
	})
	watch.workers.Go(func() { watch.followCalls(ctx) })
	watch.followRunners(ctx)

	tick := time.NewTicker(lookEvery)
	defer tick.Stop()
	for p.sessions.valid(sessionOf(ctx)) {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			watch.followRunners(ctx)
		case next := <-watch.outbox:
			if conn.SetWriteDeadline(time.Now().Add(writeTimeout)) != nil || conn.WriteJSON(next) != nil {
				return
			}
		}
	}
	_ = conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.ClosePolicyViolation, "signed out"), time.Now().Add(time.Second))
}

func (w *watcher) send(ctx context.Context, next news) {
	select {
	case w.outbox <- next:
	case <-ctx.Done():
	}
}

// rest reports whether the browser is still there afterwards.
func rest(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// once starts work, unless that for the same key is still going.
func (w *watcher) once(key any, work func()) {
	if _, going := w.followed.LoadOrStore(key, true); !going {
		w.workers.Go(func() {
			defer w.followed.Delete(key)
			work()
		})
	}
}

func (w *watcher) followCalls(ctx context.Context) {
	for revision := int64(0); ctx.Err() == nil; rest(ctx, pace) {
		calls, next, more := w.Feed.Since(revision)
		if revision = next; len(calls) > 0 {
			w.send(ctx, news{Calls: calls})
		}
		select {
		case <-more:
		case <-ctx.Done():
		}
	}
}

func (w *watcher) followRunners(ctx context.Context) {
	for _, runner := range w.Owner.Hub.Runners() {
		w.once(runner.Name, func() {
			commands, err := hub.Call(ctx, w.Owner.Hub, runner.Name, api.ListCommands, api.None{})
			if api.CodeOf(err) == api.ToolFailed && ctx.Err() == nil { // the next look tries again
				w.Config.Logger().Warn("a runner did not list its commands", "runner", runner.Name, "error", err)
			}
			for _, running := range commands {
				w.once(running.Session, func() { w.followCommand(ctx, command{LiveCommand: running, Runner: runner.Name}) })
			}
		})
	}
}

func (w *watcher) followCommand(ctx context.Context, c command) {
	lookup, cancel := context.WithTimeout(ctx, probeTimeout)
	origin, _ := w.queries.ExecutionOrigin(lookup, c.Execution) // without Postgres, the command is shown all the same
	cancel()
	c.Project, c.Chat = origin.Path, origin.Chat[:min(chatTagBytes, len(origin.Chat))]
	w.send(ctx, news{Session: c.Session, Command: &c})
	for request := (api.WatchRequest{CommandID: c.CommandID}); ; request.Wait = outputWait {
		chunk, err := hub.Call(ctx, w.Owner.Hub, c.Runner, api.WatchOutput, request)
		if err != nil {
			lost := news{Session: c.Session, Lost: "out of reach"}
			if api.CodeOf(err) == api.UnknownSession {
				lost.Lost = "ended"
			} else if api.CodeOf(err) != api.RunnerOffline && ctx.Err() == nil {
				lost.Lost = "output unavailable"
				w.Config.Logger().Warn("could not watch a command",
					"runner", c.Runner, "session", c.Session, "error", err)
			}
			w.send(ctx, lost)
			return
		}
		w.send(ctx, news{Session: c.Session, Output: &chunk, Burst: chunk.NextOffset-request.Offset > api.ChunkBytes})
		if request.Offset = chunk.NextOffset; chunk.Done || !rest(ctx, pace) {
			return
		}
	}
}

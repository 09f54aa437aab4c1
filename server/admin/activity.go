package admin

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"devspace/runner/api"
	"devspace/runner/api/backoff"
	"devspace/runner/api/clip"
	"devspace/server/hub"
	"devspace/server/live"
	"devspace/server/notify"
)

const (
	// sendInterval is the least time between two updates of the calls or of a command. It limits the load on a runner.
	sendInterval = 200 * time.Millisecond
	pollInterval = 500 * time.Millisecond
	outputWait   = 20 * time.Second
	writeTimeout = 10 * time.Second
	chatTagBytes = 6
)

// upgrader refuses an Origin other than the request's own host and port.
var upgrader = websocket.Upgrader{Subprotocols: []string{"devspace"}}

// update is one websocket message to the browser, about tool calls or about one command.
type update struct {
	Calls   []live.Call      `json:"calls,omitempty"`
	Titles  []chatTitle      `json:"titles,omitempty"`
	Session int64            `json:"session,omitempty"`
	Command *command         `json:"command,omitempty"`
	Output  *api.OutputChunk `json:"output,omitempty"`
	// Burst means that the command wrote more than a chunk holds, so Output may be only the newest part.
	Burst bool `json:"burst,omitempty"`
	// Lost is why the command can no longer be watched.
	Lost string `json:"lost,omitempty"`
	// Alert is for a browser notification. It goes only to a socket that asked for alerts, which gets nothing else.
	Alert *notify.Event `json:"alert,omitempty"`
}

type command struct {
	api.LiveCommand
	Runner  string `json:"runner"`
	Project string `json:"project"`
	Chat    string `json:"chat"`
	Work    int64  `json:"work,omitempty"`
}

// watcher serves one browser. It polls the feed and the output files and is never
// pushed to, so a browser that stops reading cannot block a call or a command.
type watcher struct {
	*Panel
	outbox  chan update
	workers sync.WaitGroup
	// followed holds the runners and the sessions that have a worker.
	followed sync.Map
}

func (p *Panel) serveLive(w http.ResponseWriter, r *http.Request) {
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return // the upgrader has answered
	}
	watch := &watcher{Panel: p, outbox: make(chan update)}
	defer watch.workers.Wait()
	defer conn.Close()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	watch.workers.Go(func() {
		defer cancel()
		_, _, _ = conn.NextReader() // the browser sends nothing, so this returns when it disconnects
	})
	follow := watch.followRunners
	if r.URL.Query().Has("alerts") {
		follow = func(context.Context) {}
		watch.workers.Go(func() { watch.followAlerts(ctx) })
	} else {
		watch.workers.Go(func() { watch.followCalls(ctx) })
		watch.workers.Go(func() { watch.followTitles(ctx) })
	}
	follow(ctx)

	tick := time.Tick(pollInterval)
	for p.sessions.valid(sessionOf(ctx)) {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			follow(ctx)
		case next := <-watch.outbox:
			if conn.SetWriteDeadline(time.Now().Add(writeTimeout)) != nil || conn.WriteJSON(next) != nil {
				return
			}
		}
	}
	signedOut := websocket.FormatCloseMessage(websocket.ClosePolicyViolation, "signed out")
	_ = conn.WriteControl(websocket.CloseMessage, signedOut, time.Now().Add(time.Second))
}

func (w *watcher) send(ctx context.Context, next update) {
	select {
	case w.outbox <- next:
	case <-ctx.Done():
	}
}

// startOnce runs work in a goroutine, unless one with the same key is still running.
func (w *watcher) startOnce(key any, work func()) {
	if _, running := w.followed.LoadOrStore(key, true); !running {
		w.workers.Go(func() {
			defer w.followed.Delete(key)
			work()
		})
	}
}

func (w *watcher) followCalls(ctx context.Context) {
	for revision := int64(0); ctx.Err() == nil; backoff.Sleep(ctx, sendInterval) {
		calls, next, more := w.Feed.Since(revision)
		if revision = next; len(calls) > 0 {
			w.send(ctx, update{Calls: calls})
		}
		select {
		case <-more:
		case <-ctx.Done():
		}
	}
}

func (w *watcher) followAlerts(ctx context.Context) {
	for event := range w.Owner.Notify.Subscribe(ctx) {
		w.send(ctx, update{Alert: &event})
	}
}

func (w *watcher) followRunners(ctx context.Context) {
	for _, runner := range w.Owner.Hub.Runners() {
		w.startOnce(runner.Name, func() {
			commands, err := hub.Call(ctx, w.Owner.Hub, runner.Name, api.ListCommands, api.None{})
			if api.CodeOf(err) == api.ToolFailed && ctx.Err() == nil { // the next poll tries again
				w.Config.Logger().Warn("a runner did not list its commands", "runner", runner.Name, "error", err)
			}
			for _, running := range commands {
				c := command{LiveCommand: running, Runner: runner.Name}
				w.startOnce(c.Session, func() { w.followCommand(ctx, c) })
			}
		})
	}
}

func (w *watcher) followCommand(ctx context.Context, c command) {
	lookup, cancel := context.WithTimeout(ctx, probeTimeout)
	origin, _ := w.queries.ExecutionOrigin(lookup, c.Execution) // without Postgres, the command is shown all the same
	cancel()
	c.Project, c.Chat, c.Work = origin.Path, clip.Head(origin.Chat, chatTagBytes), origin.WorkID
	first := update{Session: c.Session, Command: &c}
	if c.Work != 0 {
		first.Titles = w.titlesOf(ctx, c.Work)
	}
	w.send(ctx, first)
	for request := (api.WatchRequest{CommandID: c.CommandID}); ; request.Wait = outputWait {
		chunk, err := hub.Call(ctx, w.Owner.Hub, c.Runner, api.WatchOutput, request)
		if err != nil {
			lost := update{Session: c.Session, Lost: "out of reach"}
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
		w.send(ctx, update{Session: c.Session, Output: &chunk, Burst: chunk.NextOffset-request.Offset > api.ChunkBytes})
		if request.Offset = chunk.NextOffset; chunk.Done || !backoff.Sleep(ctx, sendInterval) {
			return
		}
	}
}

// Package notify tells the Owner that something has ended or waits for them: by a POST to DEVSPACE_NOTIFY_URL,
// as ntfy takes it, and to every subscriber.
//
// A notification leaves this machine, so it holds no command text, output, link or other text that a model or a
// stranger chose. Sending never blocks, and one that cannot be delivered is dropped.
package notify

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"devspace/runner/api"
	"devspace/runner/api/clip"
)

const (
	postTimeout = 10 * time.Second
	// maxPosts bounds the requests that wait for a slow endpoint.
	maxPosts = 32
	// Strangers can open the approval page, and a command can retry a host, so each is told at most once in this time.
	repeatAfter = time.Minute
)

// Event is one notification. Title is fixed ASCII text.
type Event struct {
	Title string `json:"title"`
	Text  string `json:"text"`
}

// Notifier sends events. It is safe for concurrent use.
type Notifier struct {
	url   func() string
	log   *slog.Logger
	posts chan struct{}

	mu          sync.Mutex
	subscribers map[chan Event]struct{}
	lastSent    map[Event]time.Time
}

// New returns a Notifier that posts to the address that url gives at that moment, if it gives one.
func New(url func() string, log *slog.Logger) *Notifier {
	return &Notifier{
		url: url, log: log, posts: make(chan struct{}, maxPosts),
		subscribers: map[chan Event]struct{}{}, lastSent: map[Event]time.Time{},
	}
}

// CommandEnded tells of a command that outlived its call. project is the Project's path.
func (n *Notifier) CommandEnded(project string, ending api.Ending) {
	title, outcome := "DevSpace: a command failed", "ended, and how is not known"
	switch {
	case ending.OutOfMemory:
		outcome = "ran out of memory"
	case ending.TimedOut:
		outcome = "timed out"
	case ending.Signal != "":
		title, outcome = "DevSpace: a command was stopped", "was ended by "+ending.Signal
	case ending.ExitCode != nil && *ending.ExitCode == 0:
		title, outcome = "DevSpace: a command finished", "succeeded"
	case ending.ExitCode != nil:
		outcome = fmt.Sprintf("exited with code %d", *ending.ExitCode)
	}
	if ending.DurationMs != nil {
		outcome += " after " + (time.Duration(*ending.DurationMs) * time.Millisecond).Round(time.Second).String()
	}
	n.send(Event{title, fmt.Sprintf("%s: the command %s.", label(project), outcome)})
}

// ApprovalWaits tells that an app has opened the approval page.
func (n *Notifier) ApprovalWaits() {
	n.sendUnlessRecent(Event{"DevSpace: an approval waits",
		"An app asks for access. Approve it only if you have just started this connection."})
}

// HostBlocked tells that a container of a Project asked for a host that is not allowed. The panel names the host.
func (n *Notifier) HostBlocked(project string) {
	n.sendUnlessRecent(Event{"DevSpace: a blocked host waits",
		label(project) + ": a command asked for a host that is not allowed. You can allow it in the panel."})
}

func label(project string) string { return clip.Visible(path.Base(project)) }

// Subscribe returns the events from now until ctx ends, when the channel is closed. A slow reader misses some.
func (n *Notifier) Subscribe(ctx context.Context) <-chan Event {
	events := make(chan Event, 16)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.subscribers[events] = struct{}{}
	context.AfterFunc(ctx, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.subscribers, events)
		close(events)
	})
	return events
}

func (n *Notifier) sendUnlessRecent(event Event) {
	n.mu.Lock()
	maps.DeleteFunc(n.lastSent, func(_ Event, at time.Time) bool { return time.Since(at) > repeatAfter })
	_, recent := n.lastSent[event]
	if !recent {
		n.lastSent[event] = time.Now()
	}
	n.mu.Unlock()
	if !recent {
		n.send(event)
	}
}

func (n *Notifier) send(event Event) {
	n.mu.Lock()
	for subscriber := range n.subscribers {
		select {
		case subscriber <- event:
		default:
		}
	}
	n.mu.Unlock()
	address := n.url()
	if address == "" {
		return
	}
	select {
	case n.posts <- struct{}{}:
		go func() {
			defer func() { <-n.posts }()
			if err := post(address, event); err != nil {
				n.log.Warn("could not send a notification to DEVSPACE_NOTIFY_URL", "error", err)
			}
		}()
	default:
		n.log.Warn("dropped a notification, because DEVSPACE_NOTIFY_URL has not answered the earlier ones")
	}
}

// client follows no redirect, which would turn the POST into a GET that seems to succeed.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// post returns errors without the address, whose path is all that protects an ntfy topic.
func post(address string, event Event) error {
	ctx, cancel := context.WithTimeout(context.Background(), postTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(event.Text))
	if err != nil {
		return errors.New("it is not a valid URL")
	}
	request.Header.Set("Title", event.Title)
	request.Header.Set("Content-Type", "text/plain; charset=utf-8")
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("it answered with status %d", response.StatusCode)
	}
	return nil
}

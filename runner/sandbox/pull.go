package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/image"

	"devspace/runner/api"
	"devspace/runner/api/panics"
)

const (
	// A call waits this long for a pull. Most failures show by then.
	pullWait    = 3 * time.Second
	pullTimeout = time.Hour
)

// pulls downloads missing images in the background, with at most one download for each image.
type pulls struct {
	ctx     context.Context
	cancel  context.CancelFunc
	mu      sync.Mutex
	byImage map[string]*pull
}

func newPulls() *pulls {
	ctx, cancel := context.WithCancel(context.Background())
	return &pulls{ctx: ctx, cancel: cancel, byImage: map[string]*pull{}}
}

type pull struct {
	done chan struct{}
	err  error
	// bytes of total have been downloaded.
	bytes, total atomic.Int64
}

// await returns nil once the image is downloaded. A failure is reported once, and the next call tries again.
func (p *pulls) await(d *daemon, name string, log *slog.Logger) error {
	// The default image is only built locally. An image of that name in a registry would be someone else's.
	if name == api.DefaultSandbox.Image {
		return unavailable("The sandbox image %q has not been built.", name).
			Advise("Ask the user to run make images, or to name another image in DEVSPACE_SANDBOX_IMAGE.")
	}
	current := p.begin(d, name, log)
	select {
	case <-current.done:
	case <-time.After(pullWait):
		return unavailable("The sandbox image %.200q is being downloaded (%d of %d MB so far).",
			name, current.bytes.Load()/1e6, current.total.Load()/1e6).
			Advise("Repeat the same call in a little while.")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byImage[name] == current {
		delete(p.byImage, name)
	}
	if current.err != nil {
		return unavailable("The sandbox image %.200q is missing, and could not be downloaded.", name).
			Advise("Ask the user to fetch it with docker pull, or to correct DEVSPACE_SANDBOX_IMAGE.")
	}
	return nil
}

func (p *pulls) begin(d *daemon, name string, log *slog.Logger) *pull {
	p.mu.Lock()
	defer p.mu.Unlock()
	if current := p.byImage[name]; current != nil {
		return current
	}
	ctx, cancel := context.WithTimeout(p.ctx, pullTimeout)
	current := &pull{done: make(chan struct{})}
	p.byImage[name] = current
	go func() {
		defer close(current.done)
		defer cancel()
		if current.err = panics.Catch(func() error { return current.run(ctx, d, name) }); current.err != nil {
			log.Error("pulling the sandbox image", "image", name, "error", current.err)
			return
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.byImage, name)
	}()
	return current
}

func (p *pull) run(ctx context.Context, d *daemon, name string) error {
	progress, err := d.ImagePull(ctx, name, image.PullOptions{})
	if err != nil {
		return err
	}
	defer progress.Close()
	type amount struct{ Current, Total int64 }
	layers := map[string]amount{}
	for messages := json.NewDecoder(progress); ; {
		var message struct {
			ID, Status, Error string
			ProgressDetail    amount
		}
		if err := messages.Decode(&message); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if message.Error != "" {
			return errors.New(message.Error)
		}
		before := layers[message.ID]
		switch message.Status {
		case "Downloading":
			now := message.ProgressDetail
			layers[message.ID] = amount{now.Current, max(now.Current, now.Total)} // a registry need not give the total
		case "Download complete":
			layers[message.ID] = amount{before.Total, before.Total}
		}
		p.bytes.Add(layers[message.ID].Current - before.Current)
		p.total.Add(layers[message.ID].Total - before.Total)
	}
}

// Image tells the Owner whether an image is there. If it is missing and download is set, a pull starts.
func (e *Engine) Image(ctx context.Context, name string, download bool) api.ImageStatus {
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	// Looked up first, or a pull that ends in between would look like none.
	e.pulls.mu.Lock()
	current := e.pulls.byImage[name]
	if current != nil && download && current.finished() {
		delete(e.pulls.byImage, name)
	}
	e.pulls.mu.Unlock()
	d, err := e.dial(ctx)
	if err == nil {
		_, err = d.ImageInspect(ctx, name)
	}
	switch {
	case err == nil:
		return api.ImageStatus{Ready: true}
	case !errdefs.IsNotFound(err):
		return api.ImageStatus{Problem: err.Error()}
	case name == api.DefaultSandbox.Image:
		return api.ImageStatus{Problem: "It has not been built: run make images."}
	case download:
		current = e.pulls.begin(d, name, e.options.Log)
	case current == nil:
		return api.ImageStatus{}
	}
	if current.finished() && current.err != nil {
		return api.ImageStatus{Problem: current.err.Error()}
	}
	return api.ImageStatus{Pulling: true, Bytes: current.bytes.Load(), TotalBytes: current.total.Load()}
}

func (p *pull) finished() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

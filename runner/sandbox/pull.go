package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/docker/docker/api/types/image"

	"devspace/runner/api"
	"devspace/runner/api/panics"
)

const (
	// A call waits this long for a pull, which is enough to hear of most failures.
	pullPatience = 3 * time.Second
	pullLimit    = time.Hour
)

// pulls fetch missing images in the background, each once at a time.
type pulls struct {
	mu      sync.Mutex
	byImage map[string]*pull
}

type pull struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

// await returns nil if the image has just arrived. A failure is told once, and the next call pulls again.
func (p *pulls) await(d *daemon, name string, log *slog.Logger) error {
	// No registry has ours, and a stranger's image of that name must not stand in for it.
	if name == api.DefaultSandbox.Image {
		return unavailable("The sandbox image %q has not been built.", name).
			Advise("Ask the user to run make images, or to name another image in DEVSPACE_SANDBOX_IMAGE.")
	}
	current := p.begin(d, name, log)
	select {
	case <-current.done:
	case <-time.After(pullPatience):
		return unavailable("The sandbox image %.200q is being downloaded.", name).Advise("Repeat the same call in a little while.")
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
	ctx, cancel := context.WithTimeout(context.Background(), pullLimit)
	current := &pull{cancel: cancel, done: make(chan struct{})}
	if p.byImage == nil {
		p.byImage = map[string]*pull{}
	}
	p.byImage[name] = current
	go func() {
		defer close(current.done)
		defer cancel()
		if current.err = panics.Catch(func() error { return d.pull(ctx, name) }); current.err != nil {
			log.Error("pulling the sandbox image", "image", name, "error", current.err)
			return
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.byImage, name)
	}()
	return current
}

func (p *pulls) cancel() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, current := range p.byImage {
		current.cancel()
	}
}

func (d *daemon) pull(ctx context.Context, name string) error {
	progress, err := d.ImagePull(ctx, name, image.PullOptions{})
	if err != nil {
		return err
	}
	defer progress.Close()
	for messages := json.NewDecoder(progress); ; {
		var message struct{ Error string }
		if err := messages.Decode(&message); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if message.Error != "" {
			return errors.New(message.Error)
		}
	}
}

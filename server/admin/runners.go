package admin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"devspace/db/store"
	"devspace/oauth"
	"devspace/server/audit"
	"devspace/server/config"
	"devspace/server/hub"
)

// stopTimeout leaves time to revoke the runners even if one of them hangs while its commands are stopped.
const stopTimeout = partTimeout / 2

// runnersPage lists the runners, with the outcome of the last action.
type runnersPage struct {
	Runners []shownRunner
	Notice  *notice
	// Name and NameProblem describe a refused pairing. After a successful one, Command starts the new runner.
	Name, NameProblem, Command string
}

type shownRunner struct {
	Name string
	// Attached is nil while the runner is offline.
	Attached *hub.Runner
	// PairedAt is zero for the built-in runner.
	PairedAt time.Time
	Compose  bool
}

func (p *Panel) pairing(ctx context.Context, _ *http.Request) (view, error) {
	return p.showRunners(ctx, runnersPage{})
}

func (p *Panel) showRunners(ctx context.Context, shown runnersPage) (_ view, err error) {
	shown.Runners, err = p.listRunners(ctx)
	return view{"pairing", shown}, err
}

func (p *Panel) runners(ctx context.Context, _ *http.Request) (view, error) {
	runners, err := p.listRunners(ctx)
	return view{"runners", runners}, err
}

func (p *Panel) listRunners(ctx context.Context) ([]shownRunner, error) {
	var runners []shownRunner
	if builtIn, err := p.Owner.Hub.Runner(config.BuiltInRunner); err == nil {
		runners = append(runners, shownRunner{Name: builtIn.Name, Attached: builtIn})
	}
	paired, err := p.queries.ListRunners(ctx)
	for _, row := range paired {
		attached, _ := p.Owner.Hub.Runner(row.Name)
		isCompose := row.Name == config.ComposeRunner && p.Config.Settings().Runner.TokenFile != ""
		runners = append(runners, shownRunner{row.Name, attached, row.CreatedAt, isCompose})
	}
	return runners, err
}

func (p *Panel) pairRunner(ctx context.Context, r *http.Request) (view, error) {
	name, token := strings.TrimSpace(r.FormValue("name")), hub.NewToken()
	paired, err := p.queries.ListRunners(ctx)
	if err != nil {
		return view{}, err
	}
	// Pairing a name again would replace a working runner's token, which stops its commands.
	if slices.ContainsFunc(paired, func(row store.Runner) bool { return row.Name == name }) {
		err = errors.New("a runner has that name. Revoke it first, or choose another")
	} else {
		err = hub.Pair(ctx, p.Pool, name, token)
	}
	if err != nil {
		return p.showRunners(ctx, runnersPage{Name: name, NameProblem: sentence(err)})
	}
	p.Audit(audit.Entry{Event: "runner_paired", Runner: name, Detail: "in the panel"})
	return p.showRunners(ctx, runnersPage{
		Notice: success("Run this on the machine of “" + name + "”, with your own folder as the root. " +
			"The token is shown only now."),
		Command: fmt.Sprintf("DEVSPACE_RUNNER_TOKEN=%s devspace runner --server http://%s --root ~/code", token, r.Host),
	})
}

func (p *Panel) revokeRunner(ctx context.Context, r *http.Request) (view, error) {
	name := r.FormValue("name")
	result := success("The runner “" + name + "” is revoked. It stops, and its commands with it.")
	if err := p.unpair(ctx, name); err != nil {
		result = failure(sentence(err))
	}
	return p.showRunners(ctx, runnersPage{Notice: result})
}

func (p *Panel) unpair(ctx context.Context, name string) error {
	err := hub.Revoke(ctx, p.Pool, name)
	if err == nil {
		p.Audit(audit.Entry{Event: "runner_revoked", Runner: name, Detail: "in the panel"})
	}
	return err
}

// stopEverything takes each step even if an earlier one fails. Grants go first, so that nothing new starts.
// The built-in and compose runners stay paired: without a grant nobody can use them.
func (p *Panel) stopEverything(ctx context.Context, _ *http.Request) (view, error) {
	p.sessions.endAllBut(sessionOf(ctx))
	revoking, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	grants, grantsErr := oauth.RevokeAll(revoking, p.Pool)
	stopping, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	stopErr := p.Owner.StopAll(stopping)
	runners, err := p.listRunners(ctx)
	unpaired := 0
	for _, runner := range runners {
		if !runner.PairedAt.IsZero() && !runner.Compose {
			err = errors.Join(err, p.unpair(ctx, runner.Name))
			unpaired++
		}
	}
	if err := errors.Join(grantsErr, stopErr, err); err != nil {
		p.Audit(audit.Entry{Event: "stop_everything", Outcome: "incomplete", Detail: err.Error()})
		return view{}, fmt.Errorf("not everything was stopped or revoked, so press the button again: %w", err)
	}
	summary := fmt.Sprintf("Revoked %s and %s, and stopped every command.", count(grants, "grant"), count(unpaired, "runner"))
	if slices.ContainsFunc(runners, func(runner shownRunner) bool { return runner.Attached == nil }) {
		summary += " A runner that is away stops its commands when it next reaches the server."
	}
	p.Audit(audit.Entry{Event: "stop_everything", Detail: summary})
	return outcome(nil, summary)
}

// sentence makes a Go error read like the rest of the page.
func sentence(err error) string {
	text := err.Error()
	return strings.ToUpper(text[:1]) + strings.TrimSuffix(text[1:], ".") + "."
}

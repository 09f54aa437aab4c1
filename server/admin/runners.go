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
	"devspace/server/audit"
	"devspace/server/config"
	"devspace/server/hub"
	"devspace/server/owner"
)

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
		runners = append(runners, shownRunner{row.Name, attached, row.CreatedAt, p.Owner.IsComposeRunner(row.Name)})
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
		return p.showRunners(ctx, runnersPage{Name: name, NameProblem: owner.Sentence(err)})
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
	if err := p.Owner.RevokeRunner(ctx, name); err != nil {
		result = failure(owner.Sentence(err))
	}
	return p.showRunners(ctx, runnersPage{Notice: result})
}

func (p *Panel) stopEverything(ctx context.Context, _ *http.Request) (view, error) {
	p.sessions.endAllBut(sessionOf(ctx))
	summary, err := p.Owner.StopEverything(ctx)
	return outcome(err, summary)
}

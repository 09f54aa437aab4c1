package admin

import (
	"context"
	"net/http"
	"slices"

	"devspace/oauth"
	"devspace/runner/api"
	"devspace/server/audit"
	"devspace/server/config"
	"devspace/server/original"
)

// This file has the Connection page's actions: allowing a redirect host, the import, and stopping the server.

const redirectHostsKey = "oauth.allowedRedirectHosts"

// currentRefusals are the latest refused addresses. One that has been allowed since then says so.
func (p *Panel) currentRefusals() []oauth.Refusal {
	refusals, allowed := p.Refusals(), p.Config.Settings().OAuth.RedirectHosts
	for i, refusal := range refusals {
		if slices.Contains(allowed, refusal.Allow) {
			refusals[i].Allow, refusals[i].Remedy = "", "It is allowed now. "+connectAgain
		}
	}
	return refusals
}

const connectAgain = "Remove DevSpace from that app, and add it again."

func (p *Panel) allowRedirect(_ context.Context, r *http.Request) (view, error) {
	host := r.PostFormValue("host")
	if host == "" || !slices.ContainsFunc(p.Refusals(), func(refusal oauth.Refusal) bool { return refusal.Allow == host }) {
		return view{"notice", failure("That address is no longer in the list. Connect the app again.")}, nil
	}
	if field, _ := config.Lookup(redirectHostsKey); p.Config.Owns(field) {
		const locked = "%s sets the hosts. Add %s there, and restart."
		return outcome(api.Errorf(api.InvalidInput, locked, field.Variable, host), "")
	}
	hosts := append(slices.Clone(p.Config.Settings().OAuth.RedirectHosts), host)
	if err := p.Config.Update(config.Change{Values: map[string][]string{redirectHostsKey: hosts}}); err != nil {
		return view{}, err
	}
	p.Audit(audit.Entry{Event: "settings_changed", Detail: redirectHostsKey + ": added " + host})
	return outcome(nil, "Approvals may now go to "+host+". "+connectAgain)
}

// originalFile is the original DevSpace's database, if the panel can import one.
// Without the built-in runner, only the command line can say which runner has the Tasks' folders.
func (p *Panel) originalFile() string {
	if settings := p.Config.Settings(); settings.Runner.BuiltIn {
		return original.Find(settings.StateDir, p.Config.Env("HOME"))
	}
	return ""
}

func (p *Panel) importOriginal(ctx context.Context, _ *http.Request) (view, error) {
	file := p.originalFile()
	if file == "" {
		return view{"notice", failure("The original DevSpace's database is no longer there.")}, nil
	}
	data, err := original.ReadFile(ctx, file)
	if err != nil {
		return view{"notice", failure("Nothing was imported from " + file + ": " + err.Error() + ".")}, nil
	}
	report, err := original.Import(ctx, data, original.Target{
		Pool: p.Pool, Settings: p.Config.Settings(), Secrets: p.Config.Secrets(), Runner: config.BuiltInRunner,
	})
	return view{"imported", report}, err
}

// canStop is false under compose, whose engine would start the server again.
func (p *Panel) canStop() bool { return p.Config.Settings().Runner.TokenFile == "" }

func (p *Panel) stopServer(context.Context, *http.Request) (view, error) {
	if !p.canStop() {
		return view{"notice", failure("Run docker compose stop instead.")}, nil
	}
	p.Audit(audit.Entry{Event: "server_stopped", Detail: "in the panel"})
	p.StopServer()
	return outcome(nil, "The server is stopping, and this panel with it.")
}

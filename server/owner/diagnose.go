package owner

import (
	"context"
	"errors"
	"fmt"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/runner/link"
	"devspace/server/hub"
)

// Diagnose checks the runners and counts executions.
func (s *Service) Diagnose(ctx context.Context) []api.Finding {
	findings, err := s.diagnose(ctx)
	if err != nil {
		findings = append(findings, api.Finding{Check: "executions", Health: api.Failing, Detail: err.Error(),
			Remedy: "Check Postgres and the server's log."})
	}
	return findings
}

func (s *Service) diagnose(ctx context.Context) ([]api.Finding, error) {
	paired, err := s.Queries.ListRunners(ctx)
	if err != nil {
		return nil, err
	}
	projects, err := s.Queries.ApprovedProjects(ctx)
	if err != nil {
		return nil, err
	}
	counts, err := s.Queries.CountExecutions(ctx) // before a runner can use up the time
	if err != nil {
		return nil, err
	}
	var findings []api.Finding
	if len(s.Hub.Runners()) == 0 {
		findings = append(findings, api.Finding{Check: "runners", Health: api.Failing, Detail: "No runner is attached.",
			Remedy: "Start the server and its runner: `docker compose up`, or `devspace serve`."})
	}
	for _, runner := range paired {
		if _, err := s.Hub.Runner(runner.Name); err != nil {
			findings = append(findings, api.Finding{Check: "runner " + runner.Name, Health: api.Warning,
				Detail: "Paired, but not attached.",
				Remedy: "Start `devspace runner` on its machine, or run `devspace runner revoke " + runner.Name + "`."})
		}
	}
	findings = append(findings, hub.Gather(s.Hub, func(runner *hub.Runner) []api.Finding {
		return s.diagnoseRunner(ctx, runner, projects)
	})...)
	return append(findings, api.Finding{Check: "executions", Health: api.Healthy, Detail: fmt.Sprintf(
		"%d live, %d waiting for their runner to release them; %d commands running; %d operations pending.",
		counts.Live, counts.Ending, counts.Commands, counts.Pending)}), nil
}

func (s *Service) diagnoseRunner(ctx context.Context, runner *hub.Runner, projects []store.Project) []api.Finding {
	settings := s.Settings()
	request := api.DiagnoseRequest{Policy: settings.Policy(runner.Name, ""), Projects: map[string]api.Sandbox{}}
	for _, project := range projects {
		if project.Runner == runner.Name {
			request.Projects[project.Path] = settings.Policy(runner.Name, project.Path).Sandbox
		}
	}
	check := "runner " + runner.Name
	findings, err := link.Call(ctx, runner.Link, api.Diagnose, request)
	if errors.Is(err, link.ErrLost) {
		return []api.Finding{{Check: check, Health: api.Failing, Detail: "It gave no answer: " + err.Error(),
			Remedy: "Check that its machine is awake, and its log."}}
	} else if err != nil {
		return []api.Finding{{Check: check, Health: api.Failing, Detail: err.Error(), Remedy: "Read the runner's log."}}
	}
	for i := range findings {
		findings[i].Check = check + ": " + findings[i].Check
	}
	release := fmt.Sprintf("Release %s on %s.", runner.Release, runner.OS)
	return append([]api.Finding{{Check: check, Health: api.Healthy, Detail: release}}, findings...)
}

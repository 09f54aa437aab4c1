package runner

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/runner/secret"
)

// secretsOf returns nil unless the call's grant hides secrets. The caller has checked access to the workspace.
func (r *Runner) secretsOf(ws api.Workspace) *secret.Masker {
	if !ws.HideSecrets {
		return nil
	}
	return r.secrets.For(ws.Project, r.dirOf(ws))
}

// refuseMarkers refuses a command that would get a marker where its author means the secret.
func refuseMarkers(secrets *secret.Masker, request api.CommandRequest) *api.Error {
	return cmp.Or(
		secrets.Refuse("The command", strings.Join(append([]string{request.Program, request.Script}, request.Args...), " ")),
		secrets.Refuse("environment", strings.Join(slices.Collect(maps.Values(request.Environment)), " ")),
		secrets.Refuse("stdin", request.Stdin),
	)
}

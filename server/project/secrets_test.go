package project

import (
	"strings"
	"testing"

	"devspace/runner/api"
	"devspace/server/core/coretest"
	"devspace/server/operation"
)

func TestARunnerThatCannotHideSecretsIsNotCalled(t *testing.T) {
	f := coretest.New(t)
	ex, err := New(f.Env).ExecutionByID(t.Context(), f.NewExecution().ID)
	if err != nil {
		t.Fatal(err)
	}
	ex.Workspace.HideSecrets = true
	_, readErr := Call(t.Context(), ex, api.ReadFiles, api.ReadRequest{})
	_, effectErr := Perform(t.Context(), ex, operation.Effect[api.None]{})
	for _, err := range []error{readErr, effectErr} {
		if err == nil || !strings.Contains(err.Error(), "runner is too old") {
			t.Errorf("got %v", err)
		}
	}
}

package api

import (
	"encoding/json"
	"time"
)

// Isolation says where a command runs.
type Isolation string

const (
	OnHost            Isolation = "host"
	InRunnerContainer Isolation = "runner_container"
	InContainer       Isolation = "container"
)

// Description is what a runner reports about itself when it attaches.
type Description struct {
	Release string `json:"release"`
	OS      string `json:"os"`
	// Store is the id of the runner's state folder. A folder that was wiped gets a new id.
	Store string `json:"store"`
	// RootLimit lists the runner's own roots, outside which it serves nothing. It is empty for the built-in runner.
	RootLimit []string  `json:"ceiling"` // the name that released runners send
	Isolation Isolation `json:"isolation"`
	// HidesSecrets is false for a runner of the first release, which ignores Workspace.HideSecrets.
	HidesSecrets bool `json:"hidesSecrets,omitempty"`
}

// Folder is a Project that a runner offers for approval.
type Folder struct {
	Path string `json:"path"`
	// Root is the root that offers it.
	Root string `json:"root"`
	Git  bool   `json:"git,omitempty"`
}

// ProjectCheck asks, for each path, whether the runner would serve it now.
type ProjectCheck struct {
	Policy Policy   `json:"policy"`
	Paths  []string `json:"paths"`
}

// DiagnoseRequest asks a runner to check what only it can see.
type DiagnoseRequest struct {
	Policy Policy `json:"policy"`
	// Projects are the approved folders, each with the sandbox that the Owner set for it.
	Projects map[string]Sandbox `json:"projects,omitempty"`
}

// Health grades a Finding.
type Health string

const (
	Healthy Health = "ok"
	Warning Health = "warning"
	Failing Health = "failed"
)

// Finding is the result of one named check. It is for the Owner, and may name host paths.
type Finding struct {
	Check  string `json:"check"`
	Health Health `json:"health"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// Holdings lists the executions for which a runner still stores output, snapshots or a container.
type Holdings struct {
	Executions []string `json:"executions"`
	// Busy are those of them with a live process.
	Busy []string `json:"busy"`
}

// EndRequest ends executions for good: their processes, containers, output and review snapshots.
type EndRequest struct {
	Executions []string      `json:"executions"`
	Grace      time.Duration `json:"grace"`
}

// Attempt identifies one try at an effect. A runner acts on it at most once.
type Attempt struct {
	// ID is a UUID.
	ID string `json:"id"`
	// Store is the Description.Store that the attempt was meant for.
	Store    string    `json:"store"`
	IssuedAt time.Time `json:"issuedAt"`
	// Operation is the caller's operationId, which names the step. Servers of the first release do not send it.
	Operation string `json:"operation,omitempty"`
}

// Phase is how far an effect got.
type Phase string

const (
	// NotStarted means that it had no effect and never will.
	NotStarted Phase = "not_started"
	Committed  Phase = "committed"
	Unknown    Phase = "outcome_unknown"
)

// Outcome is the final result of an Attempt. Resolve waits for an attempt that is still running.
type Outcome struct {
	Phase Phase `json:"phase"`
	// Receipt is the answer that the committed call gave, or would have given.
	Receipt json.RawMessage `json:"receipt,omitempty"`
}

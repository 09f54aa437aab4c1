package api

import (
	"encoding/json"
	"time"
)

// Isolation names what stands between a command and the user's machine.
type Isolation string

// The three places where a command can run.
const (
	OnHost            Isolation = "host"
	InRunnerContainer Isolation = "runner_container"
	InContainer       Isolation = "container"
)

// Description is what a runner says of itself when it attaches.
type Description struct {
	Release string `json:"release"`
	OS      string `json:"os"`
	// Store names the runner's state folder. A wiped folder gets a new name.
	Store string `json:"store"`
	// Ceiling is the roots beyond which the runner serves nothing. The built-in runner has none of its own.
	Ceiling   []string  `json:"ceiling"`
	Isolation Isolation `json:"isolation"`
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

// The grades of a Finding.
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

// Holdings are the executions that a runner still keeps something for.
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

// Attempt names one try at an effect. A runner acts on it at most once.
type Attempt struct {
	// ID is a UUID.
	ID string `json:"id"`
	// Store is the Description.Store that the attempt was meant for.
	Store    string    `json:"store"`
	IssuedAt time.Time `json:"issuedAt"`
}

// Phase is how far an effect got.
type Phase string

// The phases of an effect.
const (
	// NotStarted means that it had no effect and never will.
	NotStarted Phase = "not_started"
	Committed  Phase = "committed"
	Unknown    Phase = "outcome_unknown"
)

// Outcome is a runner's last word on an Attempt. It waits for one that is in flight.
type Outcome struct {
	Phase Phase `json:"phase"`
	// Receipt is the answer that the committed call gave, or would have given.
	Receipt json.RawMessage `json:"receipt,omitempty"`
}

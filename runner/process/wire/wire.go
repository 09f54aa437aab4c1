// Package wire is what a runner and a supervisor say to each other, and what
// the supervisor leaves on disk.
//
// The runner sends one Spec and then Requests; the supervisor sends its whole
// State whenever that changes, so only the latest one matters and a reconnect
// has nothing to recover. All are lines of JSON. Supervisors outlive upgrades:
// fields may be added, never changed.
package wire

import (
	"time"

	"devspace/runner/api"
)

// The roles of devspace-exec, given as its one argument.
const (
	// RoleSupervise runs a command and keeps its records. Its runner is on standard input.
	RoleSupervise = "supervise"
	// RoleRelay keeps the records of a command in a container, whose RoleInside is on descriptor 3.
	RoleRelay = "relay"
	// RoleInside runs a command in a container.
	RoleInside = "inside"
	// RoleInit is a container's first process.
	RoleInit = "init"
)

// Hello is the first line that RoleInside reads.
type Hello struct {
	// Inodes are what the runner checked at each mount's source. Another means that a link was swapped in.
	Inodes map[string]uint64 `json:"inodes,omitempty"`
	// ReadOnly are the mounts that protect something. One vanishes when the host replaces what it covered.
	ReadOnly []string `json:"readOnly,omitempty"`
	// Masks are the mounts that hide something, and so must show nothing.
	Masks []string `json:"masks,omitempty"`
}

// Greeting is RoleInside's answer to a Hello. It then says nothing until it has a Spec.
const Greeting = "devspace-exec 1\n"

// StaleMount, with a path, is its answer when the mounts are not as the Hello says.
const StaleMount = "stale mount: "

// MaskNotEmpty, with a path, is its answer when one of the Hello's Masks shows something.
const MaskNotEmpty = "mask not empty: "

// The size of a command's terminal.
const (
	Columns = 200
	Rows    = 50
)

// Spec describes a command. It never reaches the disk.
type Spec struct {
	// Folder holds the command's records. The runner has made it.
	Folder string `json:"folder,omitempty"`
	Label  string `json:"label,omitempty"`
	// Argv is empty when Script is to run in a shell.
	Argv    []string `json:"argv,omitempty"`
	Script  string   `json:"script,omitempty"`
	WorkDir string   `json:"workDir"`
	// Env is laid over the supervisor's own environment.
	Env         map[string]string `json:"env,omitempty"`
	Stdin       []byte            `json:"stdin,omitempty"`
	CloseStdin  bool              `json:"closeStdin,omitempty"`
	TTY         bool              `json:"tty,omitempty"`
	Timeout     time.Duration     `json:"timeout"`
	Grace       time.Duration     `json:"grace"`
	OutputLimit int64             `json:"outputLimit"`
}

// Request asks something of a running command. An empty one only recounts its background processes.
type Request struct {
	// ID, unless zero, comes back as Progress.Answered. A runner awaits one answer at a time.
	ID    int64  `json:"id,omitempty"`
	Input *Input `json:"input,omitempty"`
	// Stop ends the whole tree, by force after Grace.
	Stop bool `json:"stop,omitempty"`
	// Grace of zero means the Spec's.
	Grace time.Duration `json:"grace,omitempty"`
}

// Input is taken wholly, and raises the revision, or is refused wholly.
type Input struct {
	Data      []byte `json:"data,omitempty"`
	Close     bool   `json:"close,omitempty"`
	Interrupt bool   `json:"interrupt,omitempty"`
	Expected  *int   `json:"expected,omitempty"`
}

// Progress is what the parent of a command's processes knows.
type Progress struct {
	// Started is false, with Done and a Refusal, for a program that could not be started.
	Started  bool  `json:"started,omitempty"`
	Answered int64 `json:"answered,omitempty"`
	// Refusal is the answer to request Answered, if it had no effect.
	Refusal  *api.Error `json:"refusal,omitempty"`
	Revision int        `json:"revision,omitempty"`
	Stopping bool       `json:"stopping,omitempty"`
	// Group is the process group of a command on the host, while its leader lives.
	Group      int         `json:"group,omitempty"`
	Ending     *api.Ending `json:"ending,omitempty"`
	Background int         `json:"background,omitempty"`
	// Done means that no process is left and all output is written.
	Done bool `json:"done,omitempty"`
	// Abandoned means that Done was not seen, but declared when the processes' parent died.
	Abandoned bool `json:"abandoned,omitempty"`
}

// Abandon closes the account of a command that nobody watches any more.
func (p *Progress) Abandon() {
	if p.Ending == nil {
		p.Ending = &api.Ending{OutcomeUnknown: true}
	}
	p.Started, p.Done, p.Abandoned, p.Background, p.Group = true, true, true, 0, 0
}

// State is all that is known of a command but its output.
type State struct {
	Progress
	Label       string    `json:"label,omitempty"`
	TTY         bool      `json:"tty,omitempty"`
	StartedAt   time.Time `json:"startedAt"`
	DoneAt      time.Time `json:"doneAt,omitzero"`
	OutputLimit int64     `json:"outputLimit"`
	// Written counts all output, dropped bytes too.
	Written int64 `json:"written,omitempty"`
	// DiskFull means that some output was dropped because the disk had no room for it.
	DiskFull bool `json:"diskFull,omitempty"`
}

// CheckRevision refuses an input that expects another revision than the current one.
func (i Input) CheckRevision(current int) *api.Error {
	if i.Expected == nil || *i.Expected == current {
		return nil
	}
	return api.Errorf(api.InputRevisionConflict, "The command's inputRevision is %d, not %d.", current, *i.Expected).
		With("currentRevision", current)
}

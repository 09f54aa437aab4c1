// Package wire defines the messages between a runner and a supervisor, and the supervisor's state file.
//
// The runner sends one Spec and then Requests. The supervisor sends its whole
// State at every change, so a runner that reconnects needs only the latest one.
// All are lines of JSON. Supervisors outlive upgrades: fields may be added, never changed.
package wire

import (
	"time"

	"devspace/runner/api"
)

// The roles of devspace-exec, given as its one argument.
const (
	// RoleSupervise runs a command and stores its output and state. Standard input is a socket to the runner.
	RoleSupervise = "supervise"
	// RoleRelay stores the same for a command in a container. Descriptor 3 is the stream to its RoleInside.
	RoleRelay = "relay"
	// RoleInside runs a command in a container.
	RoleInside = "inside"
	// RoleInit is a container's first process.
	RoleInit = "init"
	// RoleBridge carries connections into and out of a container.
	RoleBridge = "bridge"
)

// Hello is the first line that RoleInside reads.
type Hello struct {
	// Inodes are what the runner saw at each mount's source. A different one means that the path was replaced.
	Inodes map[string]uint64 `json:"inodes,omitempty"`
	// ReadOnly mounts are checked because a mount disappears when the host replaces the file under it.
	ReadOnly []string `json:"readOnly,omitempty"`
	// Mounted paths must be mount points, for the same reason.
	Mounted []string `json:"mounted,omitempty"`
	// Masks are the mounts that hide a path. Each must be empty.
	Masks []string `json:"masks,omitempty"`
}

// RoleInside answers a Hello with one of these lines.
const (
	// Greeting means that the mounts are right, and that it waits for a Spec.
	Greeting = "devspace-exec 1\n"
	// StaleMount is followed by a path that is not mounted as the Hello says.
	StaleMount = "stale mount: "
	// MaskNotEmpty is followed by one of the Hello's Masks.
	MaskNotEmpty = "mask not empty: "
)

// ProtocolInput is the Progress.Protocol from which a supervisor answers a Probe and knows CtrlC.
const ProtocolInput = 1

// CtrlC, as the whole Data of an Input to a command without a terminal, sends SIGINT and is not written.
const CtrlC = "\x03"

// The size of a command's terminal.
const (
	Columns = 200
	Rows    = 50
)

// Spec describes a command. It never reaches the disk.
type Spec struct {
	// Folder holds the command's output and state. The runner has made it.
	Folder string `json:"folder,omitempty"`
	Label  string `json:"label,omitempty"`
	// Argv is empty when Script is to run in a shell.
	Argv    []string `json:"argv,omitempty"`
	Script  string   `json:"script,omitempty"`
	WorkDir string   `json:"workDir"`
	// Env adds to the supervisor's own environment, and overrides it.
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
	// Probe asks for Progress.Blocked.
	Probe bool `json:"probe,omitempty"`
	// Ports asks a command in a container for Progress.Ports.
	Ports bool `json:"ports,omitempty"`
	// Grace of zero means the Spec's.
	Grace time.Duration `json:"grace,omitempty"`
}

// Input is either accepted as a whole, which raises the revision, or refused as a whole.
type Input struct {
	Data      []byte `json:"data,omitempty"`
	Close     bool   `json:"close,omitempty"`
	Interrupt bool   `json:"interrupt,omitempty"`
	Expected  *int   `json:"expected,omitempty"`
}

// Progress is the part of a State that comes from the parent of the command's processes.
type Progress struct {
	// Protocol is zero for a supervisor of the first release.
	Protocol int `json:"protocol,omitempty"`
	// Blocked answers a Probe. It is zero unless the command is blocked on its input,
	// and is the same in two answers only if none of its threads ran in between.
	Blocked uint64 `json:"blocked,omitempty"`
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
	// Ports are those on which its processes listened when a Request last asked.
	Ports []int `json:"ports,omitempty"`
	// Done means that no process is left and all output is written.
	Done bool `json:"done,omitempty"`
	// Abandoned means that Done was set because the processes' parent died, so some may still run.
	Abandoned bool `json:"abandoned,omitempty"`
}

// Abandon marks a command as done after its parent has died. A missing Ending becomes OutcomeUnknown.
func (p *Progress) Abandon() {
	if p.Ending == nil {
		p.Ending = &api.Ending{OutcomeUnknown: true}
	}
	p.Started, p.Done, p.Abandoned, p.Background, p.Group = true, true, true, 0, 0
}

// State is everything that is known about a command, except its output.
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

package api

import "time"

// Sizes of a command's input and output.
const (
	MaxInputBytes = 1 << 20
	// ChunkBytes bounds an OutputChunk. What a model reads is bounded by Workspace.Room.
	ChunkBytes = 40_000
)

// CommandID names a command. The server numbers sessions and never reuses a number.
type CommandID struct {
	Execution string `json:"execution"`
	Session   int64  `json:"session"`
}

// CommandRequest starts a command: Program with Args, or else Script in a shell.
// The call returns once the program has started.
type CommandRequest struct {
	Workspace        Workspace         `json:"workspace"`
	Attempt          Attempt           `json:"attempt"`
	Session          int64             `json:"session"`
	Program          string            `json:"program,omitempty"`
	Args             []string          `json:"args,omitempty"`
	Script           string            `json:"script,omitempty"`
	WorkingDirectory string            `json:"workingDirectory,omitempty"`
	Environment      map[string]string `json:"environment,omitempty"`
	Stdin            string            `json:"stdin,omitempty"`
	CloseStdin       bool              `json:"closeStdin,omitempty"`
	// Timeout of zero means Limits.Runtime, which also caps it.
	Timeout time.Duration `json:"timeout,omitempty"`
	TTY     bool          `json:"tty,omitempty"`
}

// PollRequest waits up to Wait for a command to exit, then takes a Snapshot.
type PollRequest struct {
	Workspace Workspace     `json:"workspace"`
	Session   int64         `json:"session"`
	Wait      time.Duration `json:"wait"`
	// UntilPause also returns once new output has paused, as every poll of a terminal does.
	UntilPause bool `json:"untilPause,omitempty"`
	// IgnorePauses switches that off, for a caller that has said how long or for what it waits.
	IgnorePauses bool `json:"ignorePauses,omitempty"`
	// WaitFor also returns once output that no snapshot has shown matches it. It is RE2, and ^ and $ match at each line.
	WaitFor string `json:"waitFor,omitempty"`
	// MaxBytes, unless zero, lowers the room for the output's text.
	MaxBytes int `json:"maxBytes,omitempty"`
	// From replays the output from a byte offset, in place of the end of the last snapshot.
	From *int64 `json:"from,omitempty"`
	// WillConfirm leaves the output unshown until ConfirmPoll says that the answer arrived.
	// Servers of the first release do not set it.
	WillConfirm bool `json:"willConfirm,omitempty"`
}

// PollAnswer is a Snapshot, and what to send to ConfirmPoll once it has arrived.
type PollAnswer struct {
	Snapshot
	// Confirm is nil if the snapshot has nothing new, or if the runner has marked it as shown itself.
	Confirm *Shown `json:"confirm,omitempty"`
	// NewlyBlocked means that a blocked host waits which the Owner has not been told of.
	NewlyBlocked bool `json:"newlyBlocked,omitempty"`
}

// Shown says how far a snapshot went.
type Shown struct {
	// Offset is where the next snapshot starts.
	Offset int64 `json:"offset"`
	// Exit means that it reported the command's exit.
	Exit bool `json:"exit,omitempty"`
	// AwaitedInput, unless zero, is the InputRevision of the input that it said the command is waiting for.
	AwaitedInput int `json:"awaitedInput,omitempty"`
}

// ConfirmRequest says that a PollAnswer arrived. Repeating it, or sending it late, does no harm.
type ConfirmRequest struct {
	CommandID
	Shown Shown `json:"shown"`
}

// The states of a command.
const (
	Running = "running"
	Exited  = "exited"
)

// Ending is how a command's first process ended.
type Ending struct {
	ExitCode    *int   `json:"exitCode,omitempty"`
	Signal      string `json:"signal,omitempty"`
	TimedOut    bool   `json:"timedOut,omitempty"`
	OutOfMemory bool   `json:"outOfMemory,omitempty"`
	// OutcomeUnknown means that its supervisor or container died before recording the end.
	OutcomeUnknown bool   `json:"outcomeUnknown,omitempty"`
	DurationMs     *int64 `json:"durationMs,omitempty"`
}

// Snapshot is a command's state, and its output since the last snapshot.
type Snapshot struct {
	Status        string     `json:"status"`
	Output        OutputText `json:"output"`
	InputRevision int        `json:"inputRevision"`
	Ending
	BackgroundProcesses int `json:"backgroundProcesses,omitempty"`
	// WaitingForInput means that the command is idle and blocked on its input. It is set once for each input.
	WaitingForInput bool `json:"waitingForInput,omitempty"`
	// Matched means that the wait ended because the output matched WaitFor.
	Matched bool `json:"matched,omitempty"`
	// DiskFull means that this snapshot lacks output, and that the runner's state disk has refused some.
	DiskFull bool `json:"diskFull,omitempty"`
	// StepChanges is set once the command has exited.
	StepChanges
	ContainerReport
}

// OutputText is output as a terminal would show it.
type OutputText struct {
	Text string `json:"text"`
	// Offset is the first byte that a snapshot covers. Runners of the first release do not give it.
	Offset    *int64 `json:"offset,omitempty"`
	Truncated bool   `json:"truncated,omitempty"`
	// OmittedBytes were left out of this text; DroppedBytes are not kept at all.
	OmittedBytes int64 `json:"omittedBytes,omitempty"`
	DroppedBytes int64 `json:"droppedBytes,omitempty"`
}

// InputRequest sends input to a command, closes its input or interrupts it, in that order.
type InputRequest struct {
	Workspace        Workspace `json:"workspace"`
	Attempt          Attempt   `json:"attempt"`
	Session          int64     `json:"session"`
	Chars            string    `json:"chars,omitempty"`
	CloseStdin       bool      `json:"closeStdin,omitempty"`
	Interrupt        bool      `json:"interrupt,omitempty"`
	ExpectedRevision *int      `json:"expectedRevision,omitempty"`
}

// InputReceipt holds the first offset that no snapshot had shown when the input was sent. A replay starts there.
type InputReceipt struct {
	From int64 `json:"from"`
}

// The ways to read retained output.
const (
	OutputPaged  = "page"
	OutputTail   = "tail"
	OutputSearch = "search"
	OutputErrors = "errors"
)

// OutputRequest reads retained output without waiting. Offsets count all bytes written, dropped ones too.
type OutputRequest struct {
	Workspace  Workspace `json:"workspace"`
	Session    int64     `json:"session"`
	Mode       string    `json:"mode"`
	Offset     int64     `json:"offset,omitempty"`
	Query      string    `json:"query,omitempty"`
	IgnoreCase bool      `json:"ignoreCase,omitempty"`
	// MaxBytes, unless zero, lowers the room for the text or the matches.
	MaxBytes int `json:"maxBytes,omitempty"`
}

// OutputPage has Output or Search, by the request's mode.
type OutputPage struct {
	Status string         `json:"status"`
	Output *OutputText    `json:"output,omitempty"`
	Search *OutputMatches `json:"search,omitempty"`
	// NextOffset is set when there is more to read.
	NextOffset int64 `json:"nextOffset,omitempty"`
	// DiskFull means that the runner's state disk refused some of the command's output.
	DiskFull bool `json:"diskFull,omitempty"`
}

// OutputMatches are the lines that a search of output found.
type OutputMatches struct {
	Matches   []OutputMatch `json:"matches"`
	Truncated bool          `json:"truncated,omitempty"`
}

// OutputMatch is one line of output.
type OutputMatch struct {
	OffsetBytes int64  `json:"offsetBytes"`
	Text        string `json:"text"`
}

// InterruptRequest ends every process of an execution.
type InterruptRequest struct {
	Workspace Workspace `json:"workspace"`
	Attempt   Attempt   `json:"attempt"`
	// Inherited are commands of other executions that are ended too.
	Inherited []CommandID `json:"inherited,omitempty"`
}

// Interrupted counts the commands that had a live process.
type Interrupted struct {
	Interrupted int `json:"interrupted"`
	// AllExited is false if a process outlasted the wait, and from a runner of the first release.
	AllExited bool `json:"allExited,omitempty"`
}

// LiveCommand is a command with a live process, as the Owner sees it.
type LiveCommand struct {
	CommandID
	// Label is the start of the command line.
	Label     string    `json:"label"`
	StartedAt time.Time `json:"startedAt"`
	// Status is Exited when only background processes remain.
	Status   string    `json:"status"`
	Previews []Preview `json:"previews,omitempty"`
}

// WatchRequest waits up to Wait for output past Offset. It does not change where the next snapshot starts.
type WatchRequest struct {
	CommandID
	Offset int64         `json:"offset"`
	Wait   time.Duration `json:"wait"`
}

// OutputChunk is the newest output past an offset, at most ChunkBytes of it.
type OutputChunk struct {
	Text       string `json:"text"`
	NextOffset int64  `json:"nextOffset"`
	// Done means that no process is left to write more.
	Done   bool    `json:"done"`
	Ending *Ending `json:"ending,omitempty"`
}

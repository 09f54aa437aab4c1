// Package api is everything the server and a runner say to each other: the
// calls, their bodies and the one error type.
//
// A call carries all that the runner needs to decide it, so a reconnect has no
// state to restore. Types that a tool hands to the model unchanged use the
// tool's field names. Fields may be added; any other change raises Version.
package api

// Version is the link protocol that both ends must speak.
const Version = 1

// Method names one call and fixes the types of its request and its answer.
type Method[In, Out any] struct{ Name string }

// None is the body of a call that needs none.
type None struct{}

// Calls about a runner as a whole.
var (
	Describe      = Method[None, Description]{"describe"}
	ListFolders   = Method[Policy, []Folder]{"list-folders"}
	CheckProjects = Method[ProjectCheck, []bool]{"check-projects"}
	Diagnose      = Method[DiagnoseRequest, []Finding]{"diagnose"}
	Resolve       = Method[Attempt, Outcome]{"resolve"}
	Sweep         = Method[Limits, Holdings]{"sweep"}
	EndExecutions = Method[EndRequest, None]{"end-executions"}
)

// Calls that give the model its context.
var (
	OpenProject    = Method[OpenRequest, OpenedProject]{"open-project"}
	EnsureWorktree = Method[Workspace, None]{"ensure-worktree"}
	RemoveWorktree = Method[Workspace, None]{"remove-worktree"}
	SearchSkills   = Method[SkillQuery, SkillPage]{"search-skills"}
	LoadSkill      = Method[SkillRequest, Skill]{"load-skill"}
)

// Calls about files.
var (
	ReadFiles     = Method[ReadRequest, ReadResult]{"read-files"}
	Inspect       = Method[InspectRequest, InspectResult]{"inspect"}
	ApplyPatch    = Method[PatchRequest, PatchResult]{"apply-patch"}
	DescribePatch = Method[PatchLookup, AppliedPatch]{"describe-patch"}
	UndoPatch     = Method[PatchLookup, None]{"undo-patch"}
	Review        = Method[ReviewRequest, ReviewPage]{"review"}
)

// Calls about commands.
var (
	StartCommand = Method[CommandRequest, None]{"start-command"}
	PollCommand  = Method[PollRequest, PollAnswer]{"poll-command"}
	ConfirmPoll  = Method[ConfirmRequest, None]{"confirm-poll"}
	WriteInput   = Method[InputRequest, InputReceipt]{"write-input"}
	ReadOutput   = Method[OutputRequest, OutputPage]{"read-output"}
	Interrupt    = Method[InterruptRequest, Interrupted]{"interrupt"}
	AwaitExit    = Method[CommandID, Ending]{"await-exit"}
	ListCommands = Method[None, []LiveCommand]{"list-commands"}
	WatchOutput  = Method[WatchRequest, OutputChunk]{"watch-output"}
	StopCommand  = Method[CommandID, None]{"stop-command"}
)

package api

// Code is the stable name of a kind of failure.
type Code string

// Input and authorization.
const (
	InvalidInput         Code = "invalid_tool_input"
	InvalidCursor        Code = "invalid_cursor"
	PathDenied           Code = "path_denied"
	InsufficientScope    Code = "insufficient_scope"
	ProjectNotAuthorized Code = "project_not_authorized"
	HostSessionRequired  Code = "host_session_required"
	ChatPaused           Code = "chat_paused"
)

// Selection and instructions.
const (
	SelectionRequired        Code = "project_selection_required"
	ExecutionRequired        Code = "project_execution_required"
	ProjectUnavailable       Code = "project_unavailable"
	RunnerOffline            Code = "runner_offline"
	ProjectBusy              Code = "project_busy"
	RootInstructionsRequired Code = "root_instructions_required"
	InstructionsRequired     Code = "instructions_required"
)

// Reading.
const (
	ReadFilesFailed   Code = "read_files_failed"
	InspectFailed     Code = "inspect_failed"
	SkillNotFound     Code = "skill_not_found"
	SkillNotLoaded    Code = "skill_not_loaded"
	ReviewUnavailable Code = "repository_review_unavailable"
)

// Patching and replay.
const (
	InvalidPatch      Code = "invalid_patch"
	IfMatchRequired   Code = "if_match_required"
	IfMatchAmbiguous  Code = "if_match_ambiguous"
	VersionConflict   Code = "file_version_conflict"
	HistoryLimit      Code = "apply_patch_history_limit"
	RevertConflict    Code = "revert_conflict"
	StepNotFound      Code = "step_not_found"
	OperationConflict Code = "operation_id_conflict"
	OutcomeUnknown    Code = "operation_outcome_unknown"
)

// Processes.
const (
	SpawnFailed           Code = "command_spawn_failed"
	ProcessCapacity       Code = "process_capacity"
	UnknownSession        Code = "unknown_process_session"
	OutputNotFound        Code = "process_output_not_found"
	InputRevisionConflict Code = "process_revision_conflict"
	SandboxUnavailable    Code = "sandbox_unavailable"
)

// Tasks and Threads.
const (
	TaskNotFound           Code = "project_task_not_found"
	TaskRevisionConflict   Code = "project_task_revision_conflict"
	TaskCapacity           Code = "project_task_capacity"
	TaskCompleted          Code = "project_task_completed"
	TaskTooLarge           Code = "task_context_too_large"
	ThreadNotFound         Code = "project_thread_not_found"
	ThreadRevisionConflict Code = "thread_revision_conflict"
	WorktreeUnavailable    Code = "project_worktree_unavailable"
	WorktreeDirty          Code = "project_worktree_dirty"
)

// ToolFailed is a failure inside DevSpace, for which the caller is not to blame.
const ToolFailed Code = "tool_failed"

// Failures of one item in a batch.
const (
	NotFound       Code = "not_found"
	IsDirectory    Code = "is_directory"
	NotDirectory   Code = "not_directory"
	NotRegularFile Code = "not_regular_file"
	BinaryFile     Code = "binary_file"
	Unreadable     Code = "unreadable"
	InvalidPattern Code = "invalid_pattern"
	NoOutline      Code = "no_outline"
)

// recoveries holds the default advice for each code. Models read these sentences.
var recoveries = map[Code]string{
	InvalidInput:         "Correct the arguments and call again.",
	InvalidCursor:        "Repeat the first call, without a cursor.",
	PathDenied:           "Use a path inside the Project.",
	InsufficientScope:    "Ask the user to connect again and approve that scope.",
	ProjectNotAuthorized: "Pick a Project from list_projects, or ask the user to add this one in the DevSpace panel.",
	HostSessionRequired:  "Call from a client that sends openai/session in _meta.",
	ChatPaused:           "Stop and ask the user what they want; only they can unpause it. Reading still works.",
	SelectionRequired:    "Call list_projects and pass one projectRef.",
	ExecutionRequired: "Call project_control with action open, or resume for a saved Task; read_files and " +
		"inspect also take a projectRef.",
	ProjectUnavailable:       "Ask the user to restore the folder, or open another Project.",
	RunnerOffline:            "Ask the user to start the runner, then repeat the same call.",
	ProjectBusy:              "Wait for the running work or interrupt it, then repeat the same call.",
	RootInstructionsRequired: "Call project_control with action hydrate, and follow nextCursor to the last page.",
	InstructionsRequired:     "Read instructionsDelta, then call again with the same operationId.",
	ReadFilesFailed:          "See each item's error.",
	InspectFailed:            "See each item's error.",
	SkillNotFound:            "Search with skills and use a skillId that it returns.",
	SkillNotLoaded:           "Load the Skill with skills and its skillId first.",
	ReviewUnavailable:        "Use source chat or apply_patch_history instead.",
	InvalidPatch:             "Correct the patch and call again; the operationId is still free.",
	IfMatchRequired:          "Read each of these paths with read_files, then repeat the same call.",
	IfMatchAmbiguous:         "Give ifMatch as an object that maps each touched path to its version.",
	VersionConflict:          "Read the file again and patch what it holds now.",
	HistoryLimit:             "Save progress, then resume the Task to get a new history.",
	RevertConflict:           "Revert the later steps first, or read those files and patch them.",
	StepNotFound:             "Give the operationId of one of this chat's patches, commands or reverts.",
	OperationConflict:        "Use a new operationId for a new operation.",
	OutcomeUnknown:           "Check its effects before you repeat it under a new operationId.",
	SpawnFailed:              "Correct the command and call again.",
	ProcessCapacity:          "Wait for a command to end or interrupt one, then repeat the same call.",
	UnknownSession:           "Use a sessionId that exec_command gave in this chat.",
	OutputNotFound:           "Use an outputId from this chat, or run the command again.",
	InputRevisionConflict:    "Poll with read_process_output, then send the current inputRevision.",
	SandboxUnavailable:       "Ask the user to run devspace doctor, then repeat the same call.",
	TaskNotFound:             "Call list_projects with a projectRef and use one of its taskRefs.",
	TaskRevisionConflict: "Reconcile with the current Task, then call again with the same operationId and " +
		"currentVersion as ifMatch.",
	TaskCapacity: "Ask the user to finish or delete an old Task in the DevSpace panel, on the Project's page; " +
		"then repeat the same call.",
	TaskCompleted:          "Call project_control with action open to start a new Task.",
	TaskTooLarge:           "Shorten the title or the progress.",
	ThreadNotFound:         "List the Threads and use one of their threadRefs.",
	ThreadRevisionConflict: "Get the Thread's status and call again with its version.",
	WorktreeUnavailable:    "Open the Project with checkoutKind checkout.",
	WorktreeDirty:          "Commit or discard its changes, then close it.",
	ToolFailed:             "Repeat the same call; if it fails again, ask the user to check the DevSpace log.",
}

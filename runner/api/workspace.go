package api

import (
	"cmp"
	"time"
)

// Workspace says where a call acts, for whom and under which settings.
type Workspace struct {
	// Execution is a UUID. It owns commands, review snapshots and a container.
	Execution string `json:"execution"`
	// Chat is an opaque key of the conversation. Its steps on a checkout belong together, across executions.
	Chat string `json:"chat,omitempty"`
	// Project is the approved folder's absolute path, free of links.
	Project string `json:"project"`
	// Worktree is the UUID of a managed worktree, or empty for the folder itself.
	Worktree string `json:"worktree,omitempty"`
	// Seen maps each Instruction.Key that the model has been given to its Hash.
	Seen   map[string]string `json:"seen,omitempty"`
	Policy Policy            `json:"policy"`
	// HideSecrets asks for markers in place of secrets. Only a runner whose Description says so honours it.
	HideSecrets bool `json:"hideSecrets,omitempty"`
	// AnswerBytes is what the size limit on a tool's result leaves for the runner's answer. Read it with Room.
	AnswerBytes int `json:"answerBytes,omitempty"`
}

// defaultAnswerBytes is for servers of the first release, which send no AnswerBytes.
const defaultAnswerBytes = 31_000

// Room returns the most bytes that an answer may take as JSON (clip.JSONSize), images aside.
// The runner pages or marks what does not fit.
func (w Workspace) Room() int { return cmp.Or(w.AnswerBytes, defaultAnswerBytes) }

// Policy is the Owner's settings as they stand at the time of one call.
type Policy struct {
	// Roots are all that the built-in runner serves. They narrow an attached
	// runner's own roots, unless there are none.
	Roots   []string        `json:"roots,omitempty"`
	Context ContextSettings `json:"context,omitzero"`
	Limits  Limits          `json:"limits,omitzero"`
	Sandbox Sandbox         `json:"sandbox,omitzero"`
}

// ContextSettings say where instructions and Skills come from. Paths are absolute.
type ContextSettings struct {
	UserInstructions   string   `json:"userInstructions,omitempty"`
	FallbackNames      []string `json:"fallbackNames,omitempty"`
	SkillPaths         []string `json:"skillPaths,omitempty"`
	DisabledSkillPaths []string `json:"disabledSkillPaths,omitempty"`
	// UserSkillDirs are ~/.agents/skills and the agent folder's skills.
	UserSkillDirs  []string `json:"userSkillDirs,omitempty"`
	AdminSkillDir  string   `json:"adminSkillDir,omitempty"`
	ConfigSkillDir string   `json:"configSkillDir,omitempty"`
}

// Limits bound a runner's commands and their output.
type Limits struct {
	Processes    int           `json:"processes"`
	OutputBytes  int64         `json:"outputBytes"`
	StorageBytes int64         `json:"storageBytes"`
	OutputTTL    time.Duration `json:"outputTtl"`
	Runtime      time.Duration `json:"runtime"`
	Grace        time.Duration `json:"grace"`
	// CheckpointBytes is the quota of the store for undo. With 0, commands are not watched.
	CheckpointBytes int64 `json:"checkpointBytes,omitempty"`
}

// Values of a Sandbox's fields.
const (
	ModeHost         = "host"
	ModeContainer    = "container"
	NetworkNone      = "none"
	NetworkOpen      = "open"
	NetworkAllowlist = "allowlist"
	GitCommit        = "commit"
	GitRead          = "read"
	GitWrite         = "write"
)

// Sandbox says whether commands run in a container, and in which kind. A zero field is not set.
type Sandbox struct {
	Mode        string  `json:"mode,omitempty"`
	Image       string  `json:"image,omitempty"`
	Network     string  `json:"network,omitempty"`
	Git         string  `json:"git,omitempty"`
	MemoryBytes int64   `json:"memoryBytes,omitempty"`
	CPUs        float64 `json:"cpus,omitempty"`
	PIDs        int64   `json:"pids,omitempty"`
	// AllowHosts is a hosts.List, for NetworkAllowlist.
	AllowHosts []string `json:"allowHosts,omitempty"`
	// PrivateFolders are paths in the Project at which a container has a volume in place of the host's files.
	PrivateFolders []string `json:"privateFolders,omitempty"`
}

// DefaultSandbox fills the fields that nobody set.
var DefaultSandbox = Sandbox{
	Mode: ModeHost, Image: "devspace-sandbox:latest", Network: NetworkNone, Git: GitRead, MemoryBytes: 4 << 30, PIDs: 1024,
	AllowHosts: []string{"packages"},
}

// Over returns s with its unset fields taken from base. If base is in container mode, so is the result.
func (s Sandbox) Over(base Sandbox) Sandbox {
	if base.Mode == ModeContainer {
		s.Mode = ModeContainer
	}
	if len(s.AllowHosts) == 0 {
		s.AllowHosts = base.AllowHosts
	}
	if len(s.PrivateFolders) == 0 {
		s.PrivateFolders = base.PrivateFolders
	}
	return Sandbox{
		AllowHosts: s.AllowHosts, PrivateFolders: s.PrivateFolders,
		Mode: cmp.Or(s.Mode, base.Mode), Image: cmp.Or(s.Image, base.Image),
		Network: cmp.Or(s.Network, base.Network), Git: cmp.Or(s.Git, base.Git),
		MemoryBytes: cmp.Or(s.MemoryBytes, base.MemoryBytes), CPUs: cmp.Or(s.CPUs, base.CPUs), PIDs: cmp.Or(s.PIDs, base.PIDs),
	}
}

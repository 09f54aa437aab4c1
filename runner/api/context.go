package api

// Provenance says where a text came from. Authority is always "none": text never grants a permission.
type Provenance struct {
	Source    string `json:"source"`
	Trust     string `json:"trust"`
	Authority string `json:"authority"`
}

// The sources of text.
const (
	SourceRepository = "repository"
	SourceProcess    = "process"
	SourceUser       = "user"
	SourceAdmin      = "admin"
	SourceBundled    = "bundled"
	SourceDevSpace   = "devspace"
	SourceExplicit   = "explicit"
)

// From returns the provenance of text from a source.
func From(source string) Provenance {
	trust := "trusted"
	if source == SourceRepository || source == SourceProcess {
		trust = "untrusted"
	}
	return Provenance{Source: source, Trust: trust, Authority: "none"}
}

// The trust classes of instructions and Skills.
const (
	RepositoryUntrusted = "repository_untrusted"
	UserTrusted         = "user_trusted"
	AdminTrusted        = "admin_trusted"
	BundledTrusted      = "bundled_trusted"
)

// InstructionPageBytes is the most instruction text that one result holds.
const InstructionPageBytes = 12_000

// InstructionText is an instruction file, or a piece of one, as the model sees it.
type InstructionText struct {
	TrustClass string `json:"trustClass"`
	// Path is relative to the Project. For the user's file it is the name alone.
	Path    string `json:"path"`
	Content string `json:"content"`
	// Scope is the folder that a nested file applies to.
	Scope    string    `json:"scope,omitempty"`
	Fragment *Fragment `json:"fragment,omitempty"`
}

// Fragment marks an InstructionText that is not its whole file.
type Fragment struct {
	Partial bool `json:"partial"`
}

// Instruction is an InstructionText with what the server needs to deliver it only once.
type Instruction struct {
	Text InstructionText `json:"text"`
	Key  string          `json:"key"`
	Hash string          `json:"hash"`
}

// OpenRequest asks for what the model learns when it selects a Project.
type OpenRequest struct {
	Workspace
	WithOverview bool `json:"withOverview,omitempty"`
	// MayRun means that the chat may run commands, so the first checkpoint is worth taking now.
	MayRun bool `json:"mayRun,omitempty"`
}

// Overview is the state of a Project at a glance. A list is missing if it could not be had quickly.
type Overview struct {
	// Entries are the names at the top level, and Changed the paths that differ from HEAD.
	Entries []string `json:"entries,omitzero"`
	Changed []string `json:"changed,omitzero"`
	// MoreEntries and MoreChanged count what did not fit in those lists.
	MoreEntries int `json:"moreEntries,omitempty"`
	MoreChanged int `json:"moreChanged,omitempty"`
	// Commits are the last commits' short ids and subjects, newest first.
	Commits []string `json:"commits,omitzero"`
	// OtherInstructions are files for other assistants, which were not loaded.
	OtherInstructions []string   `json:"otherInstructions,omitempty"`
	Provenance        Provenance `json:"provenance"`
}

// OpenedProject is what the model learns when it selects a Project.
type OpenedProject struct {
	Isolation Isolation `json:"isolation"`
	// Network and Git are set in container mode.
	Network string `json:"network,omitempty"`
	Git     string `json:"git,omitempty"`
	OS      string `json:"os"`
	Branch  string `json:"branch,omitempty"`
	// Instructions are the user's file and the root's, unpaged.
	Instructions []Instruction `json:"instructions"`
	Overview     *Overview     `json:"overview,omitempty"`
}

package api

import "time"

// Calls about containers.
var (
	// RefreshContainer gives an execution's running commands the settings of this moment. After a
	// runner's restart it also brings back their network, and the delivery of their commits.
	RefreshContainer = Method[Workspace, None]{"refresh-container"}
	// DescribeSandbox tells the Owner how a Project's commands run.
	DescribeSandbox = Method[SandboxQuery, SandboxStatus]{"describe-sandbox"}
	// ListBlockedHosts lists what commands were lately refused, newest first.
	ListBlockedHosts = Method[None, []BlockedHost]{"list-blocked-hosts"}
	// DialPreview connects to a port in a container.
	DialPreview = StreamMethod[PortRequest]{"dial-preview"}
)

// StreamMethod names a call whose answer is a connection.
type StreamMethod[In any] struct{ Name string }

// ContainerReport is the part of a Snapshot that only a command in a container has.
type ContainerReport struct {
	// BlockedHosts were refused to this execution while the command ran, as AllowHosts would list them.
	BlockedHosts []string  `json:"blockedHosts,omitempty"`
	Previews     []Preview `json:"previews,omitempty"`
	// ContainerNotes say what became of a commit, or which setting caused a failure.
	ContainerNotes []string `json:"containerNotes,omitempty"`
}

// Preview is a port on which a command listens.
type Preview struct {
	Port int `json:"port"`
	// URL is added by the server. It opens only on the Owner's machine.
	URL string `json:"url,omitempty"`
}

// PortRequest names a port in an execution's container.
type PortRequest struct {
	Workspace Workspace `json:"workspace"`
	Port      int       `json:"port"`
}

// BlockedHost is a host that a Project's commands asked for in vain.
type BlockedHost struct {
	Project string    `json:"project"`
	Host    string    `json:"host"`
	At      time.Time `json:"at"`
	// Allowed is the list that refused it, defaults applied.
	Allowed []string `json:"allowed"`
}

// SandboxQuery asks about one Project.
type SandboxQuery struct {
	Project string `json:"project"`
	Policy  Policy `json:"policy"`
	// Pull starts a download of the image if it is missing.
	Pull bool `json:"pull,omitempty"`
}

// SandboxStatus is for the Owner, and may name host paths.
type SandboxStatus struct {
	// Sandbox is what applies, with every field set.
	Sandbox Sandbox `json:"sandbox"`
	// Forced means that the runner's own settings put every Project in a container.
	Forced bool        `json:"forced,omitempty"`
	Image  ImageStatus `json:"image,omitzero"`
	// SuggestedImage is what the Project's devcontainer.json names. It is untrusted, and never used unasked.
	SuggestedImage string `json:"suggestedImage,omitempty"`
	// HostFolders are those of UsualPrivateFolders that have files in the Project.
	HostFolders []string `json:"hostFolders,omitempty"`
}

// UsualPrivateFolders hold what is installed for one operating system.
var UsualPrivateFolders = []string{".venv", "node_modules"}

// ImageStatus says whether an image can be used.
type ImageStatus struct {
	Ready   bool `json:"ready,omitempty"`
	Pulling bool `json:"pulling,omitempty"`
	// Bytes of TotalBytes have been downloaded. The total grows as the engine learns of more layers.
	Bytes      int64  `json:"bytes,omitempty"`
	TotalBytes int64  `json:"totalBytes,omitempty"`
	Problem    string `json:"problem,omitempty"`
}

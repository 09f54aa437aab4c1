// Package config turns config.json, auth.json and the environment into settings.
//
// The environment wins over the files, and the files over the defaults. A
// Settings value is complete, valid and never changed: a reload makes a new one.
package config

import (
	"cmp"
	"log/slog"
	"strconv"
	"time"

	"devspace/runner/api"
)

// BuiltInRunner is the name of the runner inside `devspace serve`.
const BuiltInRunner = "local"

// ComposeRunner is the name under which the server pairs compose's runner service.
const ComposeRunner = "compose"

// The values of Settings.Widgets.
const (
	WidgetsFull    = "full"
	WidgetsChanges = "changes"
	WidgetsOff     = "off"
)

// Settings are the settings in effect. Paths are absolute.
type Settings struct {
	ConfigDir string
	StateDir  string
	// DatabaseURL is empty when the server runs a private Postgres.
	DatabaseURL string
	// DatabasePasswordFile holds a password that replaces the URL's.
	DatabasePasswordFile string

	Host        string
	Port        int
	ControlHost string
	ControlPort int
	// PublicBaseURL is empty when none is set; Origin always has an answer.
	PublicBaseURL string
	AllowedHosts  []string
	TrustProxy    bool
	// TunnelMetricsURL is where cloudflared reports a quick tunnel's host name.
	TunnelMetricsURL string
	// TunnelOrigin is the quick tunnel's origin, while there is one and no public URL is set.
	TunnelOrigin        string
	MaxRequestBodyBytes int64
	ResultBytes         int

	AllowedRoots []string
	// HiddenPaths are never served, even inside a root. They include ConfigDir and StateDir.
	HiddenPaths []string
	Context     api.ContextSettings
	Widgets     string

	Limits          api.Limits
	CommandWait     time.Duration
	CleanupInterval time.Duration
	// Sandbox holds only what was set, and is for this process's own runner.
	Sandbox          api.Sandbox
	ProjectSandboxes []ProjectSandbox

	OAuth  OAuth
	Log    Log
	Runner Runner

	agentDir string
}

// ProjectSandbox is the container mode that the Owner set for one Project.
type ProjectSandbox struct {
	// Runner is empty to mean this path on any runner.
	Runner  string
	Path    string
	Sandbox api.Sandbox

	// target is Path with its links followed, as a runner on this machine reports it.
	target string
}

// OAuth holds the settings of the authorization server.
type OAuth struct {
	AccessTokenTTL  time.Duration
	RefreshTokenTTL time.Duration
	RefreshGrace    time.Duration
	RedirectHosts   []string
	// ResourceURL is empty unless the MCP endpoint is on another origin.
	ResourceURL string
}

// Log holds the settings of the log and the audit trail.
type Log struct {
	Level         slog.Level
	Pretty        bool
	Requests      bool
	Assets        bool
	ToolCalls     bool
	ShellCommands bool
	Audit         bool
}

// Runner holds the settings of the link between a server and its runners.
type Runner struct {
	// BuiltIn is whether `serve` contains a runner (DEVSPACE_BUILTIN_RUNNER).
	BuiltIn bool
	// ServerURL is the control port that `runner` dials (DEVSPACE_SERVER_URL).
	ServerURL string
	// Token is what `runner` presents (DEVSPACE_RUNNER_TOKEN).
	Token string
	// TokenFile is where `serve` leaves a token for compose's runner, and where
	// that runner reads it (DEVSPACE_RUNNER_TOKEN_FILE).
	TokenFile string
	// LinkHost is one more Host that the link accepts: the compose service's name (DEVSPACE_RUNNER_LINK_HOST).
	LinkHost string
	// InContainer marks compose's runner service (DEVSPACE_RUNNER_IN_CONTAINER).
	InContainer bool
}

// Origin is where clients reach the public port, without a final slash.
func (s *Settings) Origin() string {
	return cmp.Or(s.PublicBaseURL, s.TunnelOrigin, "http://127.0.0.1:"+strconv.Itoa(s.Port))
}

// Resource is the URL of the MCP endpoint, to which tokens are bound.
func (s *Settings) Resource() string {
	return cmp.Or(s.OAuth.ResourceURL, s.Origin()+"/mcp")
}

// Policy is what a runner is told with a call about one Project, or with an empty path about none.
func (s *Settings) Policy(runner, projectPath string) api.Policy {
	var anyRunner, thisRunner api.Sandbox
	for _, project := range s.ProjectSandboxes {
		if projectPath == "" || project.Path != projectPath && project.target != projectPath {
			continue
		}
		switch project.Runner {
		case "":
			anyRunner = project.Sandbox.Over(anyRunner)
		case runner:
			thisRunner = project.Sandbox.Over(thisRunner)
		}
	}
	sandbox := thisRunner.Over(anyRunner)
	if runner == BuiltInRunner {
		sandbox = sandbox.Over(s.Sandbox)
	}
	return api.Policy{Roots: s.AllowedRoots, Context: s.Context, Limits: s.Limits, Sandbox: sandbox}
}

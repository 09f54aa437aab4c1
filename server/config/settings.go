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
	// PreviewPort is 0 if previews are off.
	PreviewPort int
	// PreviewsOnControlPort serves previews there, unless they are off.
	PreviewsOnControlPort bool
	// PublicBaseURL is empty when none is set. Most callers want Origin.
	PublicBaseURL string
	AllowedHosts  []string
	TrustProxy    bool
	// TunnelMetricsURL is where cloudflared reports a quick tunnel's host name.
	TunnelMetricsURL string
	// FunnelStatusFile is where compose's funnel service writes Tailscale's status.
	FunnelStatusFile string
	// TunnelOrigin is the quick tunnel's or Funnel's origin, while there is one and no public URL is set.
	TunnelOrigin        string
	MaxRequestBodyBytes int64
	ResultBytes         int

	// AttachmentHosts each have the form name, *.name or name:port.
	AttachmentHosts []string

	AllowedRoots []string
	// HiddenPaths are never served, even inside a root. They include ConfigDir and StateDir.
	HiddenPaths []string
	Context     api.ContextSettings
	Widgets     string
	// NotifyURL may hold a password, and its path is as good as one.
	NotifyURL string

	Limits          api.Limits
	CommandWait     time.Duration
	CleanupInterval time.Duration
	// Sandbox is for this process's own runner. Fields that nobody set are zero, and the runner applies its defaults.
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

type OAuth struct {
	AccessTokenTTL  time.Duration
	RefreshTokenTTL time.Duration
	RefreshGrace    time.Duration
	RedirectHosts   []string
	// ResourceURL is empty unless the MCP endpoint is on another origin.
	ResourceURL string
}

type Log struct {
	Level         slog.Level
	Pretty        bool
	Requests      bool
	Assets        bool
	ToolCalls     bool
	ShellCommands bool
	Audit         bool
}

// Runner holds the settings of the link between a server and its runners. The Runners group of Fields describes each.
type Runner struct {
	BuiltIn     bool
	ServerURL   string
	Token       string
	TokenFile   string
	LinkHost    string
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

// EntriesFor returns the entries of ProjectSandboxes that apply to a Project.
func (s *Settings) EntriesFor(runner, projectPath string) []ProjectSandbox {
	var entries []ProjectSandbox
	for _, entry := range s.ProjectSandboxes {
		named := projectPath != "" && (entry.Path == projectPath || entry.target == projectPath)
		if named && cmp.Or(entry.Runner, runner) == runner {
			entries = append(entries, entry)
		}
	}
	return entries
}

// Policy returns the settings to send to a runner with a call. projectPath is empty for a call about no Project.
func (s *Settings) Policy(runner, projectPath string) api.Policy {
	var anyRunner, thisRunner api.Sandbox
	for _, project := range s.EntriesFor(runner, projectPath) {
		if project.Runner == "" {
			anyRunner = project.Sandbox.Over(anyRunner)
		} else {
			thisRunner = project.Sandbox.Over(thisRunner)
		}
	}
	sandbox := thisRunner.Over(anyRunner)
	if runner == BuiltInRunner {
		sandbox = sandbox.Over(s.Sandbox)
	}
	return api.Policy{Roots: s.AllowedRoots, Context: s.Context, Limits: s.Limits, Sandbox: sandbox}
}

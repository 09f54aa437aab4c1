package config

import (
	"log/slog"
	"slices"
	"time"

	"devspace/runner/api"
	"devspace/runner/api/hosts"
)

//go:generate go test -run TestTheDocsListEverySetting -update

// Field describes one setting. Loading, validation, the command line, the panel and the docs all come from Fields.
type Field struct {
	// Key is its place in config.json, with dots between levels. It is empty if only the environment can set it.
	Key      string
	Variable string
	Group    string
	// Default is in the units of Key. It is empty when there is none, or when Help says how it is derived.
	Default string
	Help    string
	// Restart means that a running server keeps the value that it started with.
	Restart bool
	// Secret values are never shown.
	Secret bool
	Type
}

const (
	day  = 24 * time.Hour
	year = 365 * day
)

// Fields lists every setting, in the order of the docs.
var Fields = slices.Concat(
	group("Server", []Field{
		{Key: "host", Variable: "HOST", Default: "127.0.0.1", Restart: true, Help: "Address that the public port binds.",
			Type: text(func(s *Settings) *string { return &s.Host }, hostName)},
		{Key: "port", Variable: "PORT", Default: "7676", Restart: true, Help: "Public port: MCP and OAuth.",
			Type: integer(func(s *Settings) *int { return &s.Port }, 1, 65535)},
		{Key: "controlHost", Variable: "DEVSPACE_CONTROL_HOST", Default: "127.0.0.1", Restart: true,
			Help: "Address that the control port binds. Change it only inside a container.",
			Type: text(func(s *Settings) *string { return &s.ControlHost }, hostName)},
		{Key: "controlPort", Variable: "DEVSPACE_CONTROL_PORT", Restart: true,
			Help: "Port of the panel, metrics and runners; by default the public port plus 1. Never tunnel it.",
			Type: integer(func(s *Settings) *int { return &s.ControlPort }, 1, 65535)},
		{Key: "previewPort", Variable: "DEVSPACE_PREVIEW_PORT", Default: "7678", Restart: true,
			Help: "Port through which a container's dev server opens, on 127.0.0.1; 0 for none.",
			Type: integer(func(s *Settings) *int { return &s.PreviewPort }, 0, 65535)},
		{Variable: "DEVSPACE_PREVIEWS_ON_CONTROL_PORT", Default: "false", Restart: true,
			Help: "Set by compose: previews open on the control port, unless the preview port is 0.",
			Type: boolean(func(s *Settings) *bool { return &s.PreviewsOnControlPort })},
		{Key: "publicBaseUrl", Variable: "DEVSPACE_PUBLIC_BASE_URL", Help: "Public HTTPS origin, without /mcp.",
			Type: text(func(s *Settings) *string { return &s.PublicBaseURL }, publicOrigin)},
		{Key: "allowedHosts", Variable: "DEVSPACE_ALLOWED_HOSTS",
			Help: "Host names accepted besides loopback and the public host.",
			Type: list(func(s *Settings) *[]string { return &s.AllowedHosts }, hostOfAddress)},
		{Key: "trustProxy", Variable: "DEVSPACE_TRUST_PROXY", Default: "false",
			Help: "Take the client's address from the proxy's headers, for logs and rate limits.",
			Type: boolean(func(s *Settings) *bool { return &s.TrustProxy })},
		{Key: "tunnelMetricsUrl", Variable: "DEVSPACE_TUNNEL_METRICS_URL",
			Help: "Metrics listener of cloudflared. Its quick tunnel is the origin while no public URL is set.",
			Type: text(func(s *Settings) *string { return &s.TunnelMetricsURL }, webURL)},
		{Variable: "DEVSPACE_FUNNEL_STATUS_FILE", Restart: true,
			Help: "Where compose's funnel service reports. Its name is the origin while no public URL is set.",
			Type: path(func(s *Settings) *string { return &s.FunnelStatusFile })},
		{Key: "widgets", Variable: "DEVSPACE_WIDGETS", Default: WidgetsFull,
			Help: "Cards in ChatGPT: all, only the change card, or none.",
			Type: choice(func(s *Settings) *string { return &s.Widgets }, WidgetsFull, WidgetsChanges, WidgetsOff)},
		{Key: "attachmentHosts", Variable: "DEVSPACE_ATTACHMENT_HOSTS", Default: "*.oaiusercontent.com",
			Help: "Hosts from which a chat's file may be downloaded: name, *.name or name:port.",
			Type: list(func(s *Settings) *[]string { return &s.AttachmentHosts }, attachmentHost)},
		{Key: "notifyUrl", Variable: "DEVSPACE_NOTIFY_URL", Secret: true,
			Help: "Gets a POST, as an ntfy topic does, when a long command ends or something waits for you.",
			Type: text(func(s *Settings) *string { return &s.NotifyURL }, privateURL)},
	}),
	group("Storage", []Field{
		{Variable: "DEVSPACE_CONFIG_DIR", Default: "~/.devspace", Restart: true, Help: "Folder of config.json and auth.json.",
			Type: path(func(s *Settings) *string { return &s.ConfigDir })},
		{Key: "stateDir", Variable: "DEVSPACE_STATE_DIR", Default: "~/.local/share/devspace", Restart: true,
			Help: "Folder of the private Postgres, backups, command output and worktrees.",
			Type: path(func(s *Settings) *string { return &s.StateDir })},
		{Key: "databaseUrl", Variable: "DEVSPACE_DATABASE_URL", Restart: true, Secret: true,
			Help: "Postgres to use. Without one, the server runs its own.",
			Type: text(func(s *Settings) *string { return &s.DatabaseURL }, databaseURL)},
		{Key: "databasePasswordFile", Variable: "DEVSPACE_DATABASE_PASSWORD_FILE", Restart: true,
			Help: "File that holds the password for that database.",
			Type: path(func(s *Settings) *string { return &s.DatabasePasswordFile })},
	}),
	group("Projects", []Field{
		{Key: "allowedRoots", Variable: "DEVSPACE_ALLOWED_ROOTS", Help: "Folders from which Projects may be approved.",
			Type: paths(func(s *Settings) *[]string { return &s.AllowedRoots })},
		{Key: "hiddenPaths", Variable: "DEVSPACE_HIDDEN_PATHS", Restart: true,
			Help: "Folders never served, even inside a root, besides the config and state folders.",
			Type: paths(func(s *Settings) *[]string { return &s.HiddenPaths })},
	}),
	group("Instructions and Skills", []Field{
		{Key: "userInstructionsPath", Variable: "DEVSPACE_USER_INSTRUCTIONS_PATH",
			Help: "Your own instruction file, given before each Project's.",
			Type: path(func(s *Settings) *string { return &s.Context.UserInstructions })},
		{Key: "projectDocFallbackFilenames", Variable: "DEVSPACE_PROJECT_DOC_FALLBACK_FILENAMES",
			Help: "File names tried after AGENTS.md, such as CLAUDE.md.",
			Type: list(func(s *Settings) *[]string { return &s.Context.FallbackNames }, fileName)},
		{Key: "skillPaths", Variable: "DEVSPACE_SKILL_PATHS", Help: "More folders of Skills.",
			Type: paths(func(s *Settings) *[]string { return &s.Context.SkillPaths })},
		{Key: "disabledSkillPaths", Variable: "DEVSPACE_DISABLED_SKILL_PATHS", Help: "Skill folders or manifests to leave out.",
			Type: paths(func(s *Settings) *[]string { return &s.Context.DisabledSkillPaths })},
		{Key: "agentDir", Variable: "DEVSPACE_AGENT_DIR",
			Help: "An agent's folder, such as ~/.codex, whose skills folder is a source of Skills.",
			Type: path(func(s *Settings) *string { return &s.agentDir })},
		{Key: "adminSkillsDir", Variable: "DEVSPACE_ADMIN_SKILLS_DIR", Help: "Folder of Skills that an administrator manages.",
			Type: path(func(s *Settings) *string { return &s.Context.AdminSkillDir })},
	}),
	group("Limits", []Field{
		{Key: "resources.maxProcessSessions", Variable: "DEVSPACE_MAX_PROCESS_SESSIONS", Default: "32",
			Help: "Commands that may run at once on a runner.",
			Type: integer(func(s *Settings) *int { return &s.Limits.Processes }, 1, 1<<16)},
		{Key: "resources.maxProcessOutputFileBytes", Variable: "DEVSPACE_MAX_PROCESS_OUTPUT_FILE_BYTES", Default: "67108864",
			Help: "Output kept for one command.",
			Type: integer(func(s *Settings) *int64 { return &s.Limits.OutputBytes }, 1, 1<<50)},
		{Key: "resources.maxProcessOutputStorageBytes", Variable: "DEVSPACE_MAX_PROCESS_OUTPUT_STORAGE_BYTES",
			Default: "1073741824", Help: "Output kept for all commands.",
			Type: integer(func(s *Settings) *int64 { return &s.Limits.StorageBytes }, 1, 1<<50)},
		{Key: "resources.checkpointBytes", Variable: "DEVSPACE_CHECKPOINT_BYTES", Default: "2147483648",
			Help: "Copies of files kept on each runner for undo. With 0, commands are not watched.",
			Type: integer(func(s *Settings) *int64 { return &s.Limits.CheckpointBytes }, 0, 1<<50)},
		{Key: "resources.completedProcessOutputTtlMs", Variable: "DEVSPACE_COMPLETED_PROCESS_OUTPUT_TTL_SECONDS",
			Default: "86400000", Help: "How long a finished command's output is kept.",
			Type: duration(func(s *Settings) *time.Duration { return &s.Limits.OutputTTL },
				time.Millisecond, time.Second, 10*year)},
		{Key: "resources.maxCommandRuntimeMs", Variable: "DEVSPACE_MAX_COMMAND_RUNTIME_SECONDS", Default: "21600000",
			Help: "Longest that a command may run.",
			Type: duration(func(s *Settings) *time.Duration { return &s.Limits.Runtime }, time.Millisecond, time.Second, year)},
		{Key: "resources.processShutdownGraceSeconds", Variable: "DEVSPACE_PROCESS_SHUTDOWN_GRACE_SECONDS", Default: "5",
			Help: "Time between asking a command to stop and killing it.",
			Type: duration(func(s *Settings) *time.Duration { return &s.Limits.Grace }, time.Second, 0, time.Hour)},
		{Key: "resources.commandWaitSeconds", Variable: "DEVSPACE_COMMAND_WAIT_SECONDS", Default: "30",
			Help: "How long exec_command waits for the exit if it has no waitMs. A poll waits twice as long. At most 40.",
			Type: duration(func(s *Settings) *time.Duration { return &s.CommandWait }, time.Second, 0, 40*time.Second)},
		{Key: "resources.cleanupIntervalSeconds", Variable: "DEVSPACE_RESOURCE_CLEANUP_INTERVAL_SECONDS", Default: "300",
			Help: "Time between sweeps of what has expired.",
			Type: duration(func(s *Settings) *time.Duration { return &s.CleanupInterval }, time.Second, time.Second, year)},
		{Key: "resources.maxRequestBodyBytes", Variable: "DEVSPACE_MAX_REQUEST_BODY_BYTES", Default: "33554432",
			Help: "Largest MCP request. It may hold at most 100,000 JSON values.",
			Type: integer(func(s *Settings) *int64 { return &s.MaxRequestBodyBytes }, 1024, 1<<30)},
		{Key: "resources.resultBytes", Variable: "DEVSPACE_RESULT_BYTES", Default: "32000",
			Help: "Largest result of a tool, as JSON. ChatGPT is said to drop the middle of one past about 39,000.",
			Type: integer(func(s *Settings) *int { return &s.ResultBytes }, 16_000, 1<<20)},
	}),
	group("Containers", SandboxFields),
	group("OAuth", []Field{
		{Key: "oauth.accessTokenTtlSeconds", Variable: "DEVSPACE_OAUTH_ACCESS_TOKEN_TTL_SECONDS", Default: "3600",
			Help: "Life of an access token.",
			Type: duration(func(s *Settings) *time.Duration { return &s.OAuth.AccessTokenTTL }, time.Second, time.Second, 10*year)},
		{Key: "oauth.refreshTokenTtlSeconds", Variable: "DEVSPACE_OAUTH_REFRESH_TOKEN_TTL_SECONDS", Default: "2592000",
			Help: "Life of a refresh token.",
			Type: duration(func(s *Settings) *time.Duration { return &s.OAuth.RefreshTokenTTL }, time.Second, time.Second, 10*year)},
		{Key: "oauth.refreshGraceSeconds", Variable: "DEVSPACE_OAUTH_REFRESH_GRACE_SECONDS", Default: "120",
			Help: "How long a used refresh token still works. Later reuse revokes its grant.",
			Type: duration(func(s *Settings) *time.Duration { return &s.OAuth.RefreshGrace }, time.Second, 0, day)},
		{Key: "oauth.allowedRedirectHosts", Variable: "DEVSPACE_OAUTH_ALLOWED_REDIRECT_HOSTS",
			Default: "chatgpt.com,localhost,127.0.0.1,::1",
			Help:    "Hosts that an approval may redirect to, matched exactly. For an app's own scheme: scheme://host.",
			Type:    list(func(s *Settings) *[]string { return &s.OAuth.RedirectHosts }, redirectHost)},
		{Key: "oauth.resourceUrl", Variable: "DEVSPACE_OAUTH_RESOURCE_URL",
			Help: "URL of the MCP endpoint when it is on another origin, as with OpenAI's tunnel.",
			Type: text(func(s *Settings) *string { return &s.OAuth.ResourceURL }, secureURL)},
	}),
	group("Logging", []Field{
		{Key: "logging.level", Variable: "DEVSPACE_LOG_LEVEL", Default: "info", Help: "Least severe message that is logged.",
			Type: enum(func(s *Settings) *slog.Level { return &s.Log.Level }, levelNames, levels)},
		{Key: "logging.format", Variable: "DEVSPACE_LOG_FORMAT", Default: "json",
			Help: "One JSON object a line, or text for people.",
			Type: enum(func(s *Settings) *bool { return &s.Log.Pretty }, []string{"json", "pretty"}, []bool{false, true})},
		{Key: "logging.requests", Variable: "DEVSPACE_LOG_REQUESTS", Default: "true", Help: "Log each HTTP request.",
			Type: boolean(func(s *Settings) *bool { return &s.Log.Requests })},
		{Key: "logging.assets", Variable: "DEVSPACE_LOG_ASSETS", Default: "false",
			Help: "Also log requests for styles and scripts.",
			Type: boolean(func(s *Settings) *bool { return &s.Log.Assets })},
		{Key: "logging.toolCalls", Variable: "DEVSPACE_LOG_TOOL_CALLS", Default: "true", Help: "Log each tool call.",
			Type: boolean(func(s *Settings) *bool { return &s.Log.ToolCalls })},
		{Key: "logging.shellCommands", Variable: "DEVSPACE_LOG_SHELL_COMMANDS", Default: "false",
			Help: "Put command text, which may hold secrets, in the log and the audit trail.",
			Type: boolean(func(s *Settings) *bool { return &s.Log.ShellCommands })},
		{Key: "logging.auditEvents", Variable: "DEVSPACE_AUDIT_EVENTS", Default: "true", Help: "Keep the audit trail.",
			Type: boolean(func(s *Settings) *bool { return &s.Log.Audit })},
	}),
	group("Runners", []Field{
		{Key: "runner.builtIn", Variable: "DEVSPACE_BUILTIN_RUNNER", Default: "true", Restart: true,
			Help: "Whether the server contains a runner.",
			Type: boolean(func(s *Settings) *bool { return &s.Runner.BuiltIn })},
		{Key: "runner.serverUrl", Variable: "DEVSPACE_SERVER_URL", Restart: true,
			Help: "Control port that a runner dials; by default the last one that it used, else this machine's.",
			Type: text(func(s *Settings) *string { return &s.Runner.ServerURL }, linkURL)},
		{Variable: "DEVSPACE_RUNNER_TOKEN", Restart: true, Secret: true, Help: "Token that a runner presents.",
			Type: text(func(s *Settings) *string { return &s.Runner.Token }, oneWord)},
		{Variable: "DEVSPACE_RUNNER_TOKEN_FILE", Restart: true,
			Help: "Where the server leaves a token for compose's runner, and where that runner reads it.",
			Type: path(func(s *Settings) *string { return &s.Runner.TokenFile })},
		{Variable: "DEVSPACE_RUNNER_LINK_HOST", Restart: true,
			Help: "One more host name that the runner link accepts: the compose service's.",
			Type: text(func(s *Settings) *string { return &s.Runner.LinkHost }, hostOfAddress)},
		{Variable: "DEVSPACE_RUNNER_IN_CONTAINER", Default: "false", Restart: true, Help: "Marks compose's runner service.",
			Type: boolean(func(s *Settings) *bool { return &s.Runner.InContainer })},
	}),
)

// SandboxFields can also be set for one Project. The runner applies their defaults,
// so that a field that is unset on the server does not override the runner's own value.
var SandboxFields = []Field{
	{Key: "sandbox.mode", Variable: "DEVSPACE_EXEC_MODE", Default: api.DefaultSandbox.Mode,
		Help: "Where commands run: with the runner's full authority, or in a container.",
		Type: choice(func(s *Settings) *string { return &s.Sandbox.Mode }, api.ModeHost, api.ModeContainer)},
	{Key: "sandbox.image", Variable: "DEVSPACE_SANDBOX_IMAGE", Default: api.DefaultSandbox.Image, Help: "Any Linux image.",
		Type: text(func(s *Settings) *string { return &s.Sandbox.Image }, oneWord)},
	{Key: "sandbox.network", Variable: "DEVSPACE_SANDBOX_NETWORK", Default: api.DefaultSandbox.Network,
		Help: "What a container can reach: nothing, the allowed hosts, or all that this machine can.",
		Type: choice(func(s *Settings) *string { return &s.Sandbox.Network },
			api.NetworkNone, api.NetworkAllowlist, api.NetworkOpen)},
	{Key: "sandbox.allowHosts", Variable: "DEVSPACE_SANDBOX_ALLOW_HOSTS", Default: hosts.Packages,
		Help: "Hosts for the allowlist network: names, *.name, host:port, and packages for the usual registries.",
		Type: list(func(s *Settings) *[]string { return &s.Sandbox.AllowHosts }, hosts.CleanEntry)},
	{Key: "sandbox.git", Variable: "DEVSPACE_SANDBOX_GIT", Default: api.DefaultSandbox.Git,
		Help: "What Git may do in a container: read, commit through a private copy, or write the real data.",
		Type: choice(func(s *Settings) *string { return &s.Sandbox.Git }, api.GitRead, api.GitCommit, api.GitWrite)},
	{Key: "sandbox.privateFolders", Variable: "DEVSPACE_SANDBOX_PRIVATE_FOLDERS",
		Help: "Folders of a Project, such as .venv and node_modules, of which a container has its own.",
		Type: list(func(s *Settings) *[]string { return &s.Sandbox.PrivateFolders }, projectFolder)},
	{Key: "sandbox.memory", Variable: "DEVSPACE_SANDBOX_MEMORY", Default: formatSize(api.DefaultSandbox.MemoryBytes),
		Help: "Memory of a container, such as 512m or 4g.",
		Type: size(func(s *Settings) *int64 { return &s.Sandbox.MemoryBytes })},
	{Key: "sandbox.cpus", Variable: "DEVSPACE_SANDBOX_CPUS", Help: "Processors of a container, such as 1.5; by default no limit.",
		Type: number(func(s *Settings) *float64 { return &s.Sandbox.CPUs }, 0.01, 4096)},
	{Key: "sandbox.pids", Variable: "DEVSPACE_SANDBOX_PIDS", Default: formatInt(api.DefaultSandbox.PIDs),
		Help: "Processes and threads of a container.",
		Type: integer(func(s *Settings) *int64 { return &s.Sandbox.PIDs }, 1, 1<<22)},
}

func group(name string, fields []Field) []Field {
	for i := range fields {
		fields[i].Group = name
	}
	return fields
}

// Lookup finds a setting by its key or its variable.
func Lookup(name string) (Field, bool) {
	i := slices.IndexFunc(Fields, func(f Field) bool { return name != "" && (f.Key == name || f.Variable == name) })
	if i < 0 {
		return Field{}, false
	}
	return Fields[i], true
}

// PerProject says whether the setting is one of SandboxFields.
func (f Field) PerProject() bool {
	return slices.ContainsFunc(SandboxFields, func(other Field) bool { return other.Key == f.Key })
}

package admin

import (
	"cmp"
	"slices"
	"strings"

	"devspace/server/config"
)

// The sections of the settings form that its template knows by name.
const (
	rootsSection      = "Projects"
	connectionSection = "Connection"
	containerSection  = "Containers"
	advancedSection   = "Advanced"
)

var (
	sectionOrder = []string{rootsSection, connectionSection, "Instructions and Skills", containerSection,
		"Limits", "Logging", advancedSection}
	// sectionOverrides moves the everyday settings out of a group that is otherwise for advanced use.
	sectionOverrides = map[string]string{"publicBaseUrl": connectionSection, "widgets": connectionSection}

	labels = map[string]string{
		"allowedRoots": "Roots", "hiddenPaths": "Hidden folders (built-in runner)",
		"publicBaseUrl": "Public origin", "widgets": "Cards",

		"userInstructionsPath": "Your instruction file", "projectDocFallbackFilenames": "Fallback names",
		"skillPaths": "Skill folders", "disabledSkillPaths": "Disabled Skills",
		"agentDir": "Agent folder", "adminSkillsDir": "Admin Skills",

		"sandbox.mode": "Mode", "sandbox.image": "Image", "sandbox.network": "Network", "sandbox.git": "Git access",
		"sandbox.memory": "Memory", "sandbox.cpus": "Processors", "sandbox.pids": "Processes",
		"sandbox.allowHosts": "Allowed hosts", "sandbox.privateFolders": "Private folders", "previewPort": "Preview port",

		"resources.maxProcessSessions":           "Commands at once",
		"resources.maxProcessOutputFileBytes":    "Output of one command (bytes)",
		"resources.checkpointBytes":              "Copies kept for undo (bytes)",
		"resources.maxProcessOutputStorageBytes": "Output of all commands (bytes)",
		"resources.completedProcessOutputTtlMs":  "Keep output for (milliseconds)",
		"resources.resultBytes":                  "Largest result of a tool (bytes)",
		"resources.maxCommandRuntimeMs":          "Longest command (milliseconds)",
		"resources.processShutdownGraceSeconds":  "Grace before a kill (seconds)",
		"resources.commandWaitSeconds":           "Wait for a command (seconds)",
		"resources.cleanupIntervalSeconds":       "Sweep every (seconds)",
		"resources.maxRequestBodyBytes":          "Largest request (bytes)",

		"logging.level": "Level", "logging.format": "Format", "logging.requests": "Requests", "logging.assets": "Assets",
		"logging.toolCalls": "Tool calls", "logging.shellCommands": "Command text", "logging.auditEvents": "Audit trail",

		"host": "Public address", "port": "Public port", "controlHost": "Control address", "controlPort": "Control port",
		"allowedHosts": "More host names", "trustProxy": "Trust the proxy", "tunnelMetricsUrl": "Tunnel metrics",
		"stateDir": "State folder", "databasePasswordFile": "Database password file",
		"oauth.accessTokenTtlSeconds": "Access token life (seconds)", "oauth.allowedRedirectHosts": "Redirect hosts",
		"oauth.refreshTokenTtlSeconds": "Refresh token life (seconds)", "oauth.resourceUrl": "Resource URL",
		"oauth.refreshGraceSeconds": "Refresh grace (seconds)",
		"runner.builtIn":            "Built-in runner", "runner.serverUrl": "Server for a runner to dial",
	}
)

type section struct {
	Title  string
	Fields []*field
}

// NeedsAttention says whether a folded section must start open.
func (s section) NeedsAttention() bool {
	return slices.ContainsFunc(s.Fields, func(f *field) bool { return f.Pending || f.Text != f.Was })
}

// field is one control of the settings form. A list has one item on each line.
type field struct {
	config.Value
	Label string
	// Was is the stored value, and Text what the control holds.
	Was, Text string
	// Unset says what an empty control means.
	Unset    string
	Problem  string
	Warnings []string
}

func newField(value config.Value) *field {
	shown := value.Stored
	if value.Kind == config.Boolean {
		value.Choices = []string{"true", "false"}
	}
	// A choice may be stored in another spelling than its option's.
	if value.Locked || len(value.Choices) > 0 && len(shown) > 0 {
		shown = value.Effective
	}
	text, unset := strings.Join(shown, "\n"), strings.Join(value.Split(value.Default), "\n")
	return &field{Value: value, Label: cmp.Or(labels[value.Key], value.Key), Was: text, Text: text, Unset: unset}
}

// Rows is the height of a list's control.
func (f *field) Rows() int { return min(10, max(2, strings.Count(cmp.Or(f.Text, f.Unset), "\n")+1)) }

// keepEdit restores the Owner's input after a failed save. was is the value that the form first showed.
func (f *field) keepEdit(typed, was string, invalid error) {
	if !f.Locked {
		f.Text = typed
	}
	if invalid != nil {
		f.Problem = sentence(invalid)
	} else if f.Was != was && f.Was != typed {
		current := cmp.Or(strings.ReplaceAll(f.Was, "\n", ", "), "the default")
		f.Problem = "Changed elsewhere to “" + current + "”. Saving again replaces that."
	}
}

// serverSections lists every setting that is not secret. The built-in runner's are left out when it is off.
func serverSections(form *config.Form, builtIn bool) []section {
	sections := make([]section, len(sectionOrder))
	for i, title := range sectionOrder {
		sections[i].Title = title
	}
	for _, value := range form.Values {
		if value.Secret || !builtIn && (value.PerProject() || value.Key == "hiddenPaths") {
			continue
		}
		at := slices.Index(sectionOrder, cmp.Or(sectionOverrides[value.Key], value.Group))
		if at < 0 {
			at = len(sections) - 1
		}
		sections[at].Fields = append(sections[at].Fields, newField(value))
	}
	return sections
}

func projectSection(settings *config.Settings, runner, path string) section {
	var own map[string][]string
	for _, project := range settings.ProjectSandboxes {
		if project.Path == path && project.Runner == runner {
			own = project.Values()
		}
	}
	var s section
	for _, f := range config.SandboxFields {
		control := newField(config.Value{Field: f, Stored: own[f.Key], Effective: own[f.Key]})
		control.Unset = "the runner's"
		s.Fields = append(s.Fields, control)
	}
	return s
}

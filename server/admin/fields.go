package admin

import (
	"cmp"
	"slices"
	"strings"

	"devspace/server/config"
	"devspace/server/owner"
)

// The sections of the settings form that its template knows by name.
const (
	commonSection   = "Common"
	advancedSection = "Advanced"
)

var (
	sectionOrder = []string{commonSection, "Instructions and Skills", "Containers", "Limits", "Logging", advancedSection}
	// commonKeys are the few settings that people change. They come first, and all other sections start folded.
	commonKeys = []string{
		"allowedRoots", "projectDocFallbackFilenames", "publicBaseUrl", "userInstructionsPath", "sandbox.mode", "widgets",
	}

	labels = map[string]string{
		"allowedRoots": "Roots", "hiddenPaths": "Hidden folders (built-in runner)",
		"publicBaseUrl": "Public origin", "widgets": "Cards", "attachmentHosts": "Hosts of attachments",

		"userInstructionsPath": "Your instruction file", "projectDocFallbackFilenames": "Other instruction files",
		"skillPaths": "Skill folders", "disabledSkillPaths": "Disabled Skills",
		"agentDir": "Agent folder", "adminSkillsDir": "Admin Skills",

		"sandbox.mode":  "Commands",
		"sandbox.image": "Image", "sandbox.network": "Network", "sandbox.git": "Git access",
		"sandbox.memory": "Memory", "sandbox.cpus": "Processors", "sandbox.pids": "Processes",
		"sandbox.allowHosts": "Allowed hosts", "sandbox.privateFolders": "Private folders", "previewPort": "Preview port",

		"resources.maxProcessSessions":           "Commands at once",
		"resources.maxProcessOutputFileBytes":    "Output of one command",
		"resources.maxProcessOutputStorageBytes": "Output of all commands",
		"resources.completedProcessOutputTtlMs":  "Keep output for",
		"resources.resultBytes":                  "Largest result of a tool",
		"resources.maxCommandRuntimeMs":          "Longest command",
		"resources.processShutdownGraceSeconds":  "Grace before a kill",
		"resources.commandWaitSeconds":           "Wait for a command",
		"resources.cleanupIntervalSeconds":       "Sweep every",
		"resources.maxRequestBodyBytes":          "Largest request",
		"resources.checkpointBytes":              "Copies kept for undo",

		"logging.level": "Level", "logging.format": "Format", "logging.requests": "Requests", "logging.assets": "Assets",
		"logging.toolCalls": "Tool calls", "logging.shellCommands": "Command text", "logging.auditEvents": "Audit trail",

		"host": "Public address", "port": "Public port", "controlHost": "Control address", "controlPort": "Control port",
		"allowedHosts": "More host names", "trustProxy": "Trust the proxy", "tunnelMetricsUrl": "Tunnel metrics",
		"stateDir": "State folder", "databasePasswordFile": "Database password file",
		"oauth.accessTokenTtlSeconds": "Access token life", "oauth.allowedRedirectHosts": "Redirect hosts",
		"oauth.refreshTokenTtlSeconds": "Refresh token life", "oauth.resourceUrl": "Resource URL",
		"oauth.refreshGraceSeconds": "Refresh grace",
		"runner.builtIn":            "Built-in runner", "runner.serverUrl": "Server for a runner to dial",
	}
)

type section struct {
	Title  string
	Fields []*field
}

// NeedsAttention says whether a folded section must start open.
func (s section) NeedsAttention() bool {
	return slices.ContainsFunc(s.Fields, func(f *field) bool { return f.Pending || f.Edited })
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
	// Edited means that the form that was just submitted changed it.
	Edited bool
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
	if m, measured := measureOf(value.Key); measured {
		text, unset, value.Kind = m.inWords(text), m.inWords(unset), config.Text
	}
	return &field{Value: value, Label: cmp.Or(labels[value.Key], value.Key), Was: text, Text: text, Unset: unset}
}

// Rows is the height of a list's control.
func (f *field) Rows() int { return min(10, max(2, strings.Count(cmp.Or(f.Text, f.Unset), "\n")+1)) }

// keepEdit restores the Owner's input after a failed save. was is the value that the form first showed.
func (f *field) keepEdit(typed, was string, invalid error) {
	if !f.Locked {
		f.Text = typed
	}
	if m, measured := measureOf(f.Key); measured && invalid != nil {
		invalid = m.explain(typed, invalid)
	}
	if invalid != nil {
		f.Problem = owner.Sentence(invalid)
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
		at := slices.Index(sectionOrder, value.Group)
		if slices.Contains(commonKeys, value.Key) {
			at = 0
		} else if at < 0 {
			at = len(sections) - 1
		}
		sections[at].Fields = append(sections[at].Fields, newField(value))
	}
	slices.SortFunc(sections[0].Fields, func(a, b *field) int {
		return slices.Index(commonKeys, a.Key) - slices.Index(commonKeys, b.Key)
	})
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

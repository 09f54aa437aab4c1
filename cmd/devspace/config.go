package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"devspace/db"
	"devspace/runner/api"
	"devspace/server/config"
	"devspace/server/doctor"
)

func configCommand() *cobra.Command {
	return commandGroup("config", "Show or change settings",
		configGetCommand(), configSetCommand(), configUnsetCommand(),
		configListCommand("add", "Add items to a list, such as allowedRoots", addItems),
		configListCommand("remove", "Take items out of a list", removeItems),
	)
}

func addItems(_ string, have, items []string) ([]string, error) { return append(have, items...), nil }

func removeItems(key string, have, items []string) ([]string, error) {
	for _, item := range items {
		if !slices.Contains(have, item) {
			return nil, fmt.Errorf("%s does not hold %s", key, item)
		}
	}
	return slices.DeleteFunc(have, func(item string) bool { return slices.Contains(items, item) }), nil
}

func configGetCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "get [KEY]",
		Short:             "Print the settings in effect as JSON, without secrets",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeSetting,
		RunE: withSettings(func(cmd *cobra.Command, args []string, settings *config.Settings) error {
			var value any = settings.Document()
			if len(args) == 1 {
				for name := range strings.SplitSeq(args[0], ".") {
					object, _ := value.(map[string]any)
					if value = object[name]; value == nil {
						return fmt.Errorf("%s is a secret or no setting; `devspace config get` shows all that it can", args[0])
					}
				}
			}
			return printJSON(cmd.OutOrStdout(), value)
		}),
	}
}

func configSetCommand() *cobra.Command {
	var change config.Change
	var help strings.Builder
	rows := [][]string{}
	for _, f := range config.Fields {
		if f.Key != "" {
			rows = append(rows, []string{"  " + f.Key, strings.TrimSpace(f.Help + " " + strings.Join(f.Choices, "|"))})
		}
	}
	_ = printTable(&help, rows) // into memory
	cmd := &cobra.Command{
		Use:   "set KEY VALUE...",
		Short: "Store a setting in config.json",
		Long:  "Store a setting in config.json. A list takes several values, or one with commas.\n\nKeys:\n" + help.String(),
		Example: "  devspace config set publicBaseUrl https://devspace.example.com\n" +
			"  devspace config set allowedRoots ~/code ~/work\n" +
			"  devspace config set --project ~/code/app sandbox.mode container",
		Args:              cobra.MinimumNArgs(2),
		ValidArgsFunction: completeSetting,
		RunE: func(cmd *cobra.Command, args []string) error {
			items, err := settingItems(args[0], args[1:])
			if err != nil {
				return err
			}
			change.Values = map[string][]string{args[0]: items}
			return saveSettings(cmd, change)
		},
	}
	return withProjectFlags(cmd, &change)
}

func configUnsetCommand() *cobra.Command {
	var change config.Change
	cmd := &cobra.Command{
		Use:               "unset KEY...",
		Short:             "Return settings to their defaults; `sandbox` means all of its keys",
		Example:           "  devspace config unset --project ~/code/app sandbox",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeSetting,
		RunE: func(cmd *cobra.Command, keys []string) error {
			change.Values = map[string][]string{}
			for _, key := range keys {
				if key != "sandbox" {
					change.Values[key] = nil
					continue
				}
				for _, f := range config.SandboxFields {
					change.Values[f.Key] = nil
				}
			}
			return saveSettings(cmd, change)
		},
	}
	return withProjectFlags(cmd, &change)
}

func configListCommand(verb, short string, combine func(key string, have, items []string) ([]string, error)) *cobra.Command {
	return &cobra.Command{
		Use:               verb + " KEY VALUE...",
		Short:             short,
		Args:              cobra.MinimumNArgs(2),
		ValidArgsFunction: completeSetting,
		RunE: func(cmd *cobra.Command, args []string) error {
			key := args[0]
			form, err := config.Process.Form(nil)
			if err != nil {
				return err
			}
			value := form.Value(key)
			if !value.IsList() {
				return fmt.Errorf("%s is not a list; see `devspace config set --help`", key)
			}
			have := value.Stored
			if len(have) == 0 {
				have = value.Split(value.Default)
			}
			items, err := settingItems(key, args[1:])
			if err == nil {
				items, err = combine(key, have, items)
			}
			if err != nil {
				return err
			}
			return saveSettings(cmd, config.Change{Revision: form.Revision, Values: map[string][]string{key: items}})
		},
	}
}

func withProjectFlags(cmd *cobra.Command, change *config.Change) *cobra.Command {
	cmd.Flags().StringVar(&change.Project, "project", "", "apply a sandbox key to the Project in this `folder` alone")
	cmd.Flags().StringVar(&change.Runner, "runner", "", "with --project: only on the runner of this `name`")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if !cmd.Flags().Changed("project") && change.Runner == "" {
			return nil
		}
		paths, err := config.Process.Absolute(change.Project)
		if err != nil || len(paths) == 0 {
			return fmt.Errorf("--project needs a folder, not %q", change.Project)
		}
		change.Project = paths[0]
		return nil
	}
	return cmd
}

// settingItems splits a list's arguments at commas, and makes paths absolute.
func settingItems(key string, args []string) ([]string, error) {
	f, _ := config.Lookup(key) // an unknown key is reported by Update
	items := args
	if f.IsList() {
		items = nil
		for _, arg := range args {
			items = append(items, splitItems(arg)...)
		}
	}
	if f.Kind == config.Path || f.Kind == config.Paths {
		return config.Process.Absolute(items...)
	}
	return items, nil
}

// splitItems splits at commas, unless they are part of a name that exists.
func splitItems(text string) []string {
	if _, err := os.Stat(text); err == nil {
		return []string{text}
	}
	return strings.Split(text, ",")
}

// saveSettings stores a change, and warns about anything that keeps it from taking effect.
func saveSettings(cmd *cobra.Command, change config.Change) error {
	env := config.Process
	before, _ := env.Load() // the file may be invalid until this change corrects it
	if err := env.Update(change); err != nil {
		return err
	}
	if err := auditSettings(cmd.Context(), before, change); err != nil {
		printErr(cmd, "Warning: the change is saved, but is not in the audit trail: %v", err)
	}
	settings, err := env.Load()
	if err != nil {
		return fmt.Errorf("saved, but the settings still do not load: %w", err)
	}
	if change.Project != "" {
		if err := doctor.CheckRoot(change.Project); err != nil && settings.Runner.BuiltIn && change.Runner == "" {
			printErr(cmd, "Warning: %v on this machine.", err)
		}
		if settings.Sandbox.Mode == api.ModeContainer && slices.Contains(change.Values["sandbox.mode"], api.ModeHost) {
			printErr(cmd, "Warning: container mode is on for the whole runner, and a Project cannot leave it.")
		}
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(change.Values)) {
		switch f, _ := config.Lookup(key); {
		case env.Owns(f):
			printErr(cmd, "Warning: %s is set, and overrides %s until you unset it.", f.Variable, key)
		case f.PerProject() && !settings.Runner.BuiltIn:
			printErr(cmd, "Warning: this server has no runner of its own. Pass --project, or set %s for the runner.", f.Variable)
		case f.Restart && before != nil && db.ServerRunning(before.StateDir):
			printErr(cmd, "Restart the server to apply %s.", key)
		}
	}
	for _, root := range change.Values["allowedRoots"] {
		if warning := doctor.BroadRoot(root, env("HOME")); warning != "" {
			printErr(cmd, "Warning: %s", warning)
		} else if err := doctor.CheckRoot(root); err != nil && settings.Runner.BuiltIn {
			printErr(cmd, "Warning: %v.", err)
		}
	}
	return nil
}

func completeSetting(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		f, _ := config.Lookup(args[0])
		if f.Kind == config.Path || f.Kind == config.Paths {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return f.Choices, cobra.ShellCompDirectiveNoFileComp
	}
	var keys []cobra.Completion
	for _, f := range config.Fields {
		if f.Key != "" {
			keys = append(keys, cobra.CompletionWithDesc(f.Key, f.Help))
		}
	}
	return keys, cobra.ShellCompDirectiveNoFileComp
}

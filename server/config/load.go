package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devspace/server/config/jsonfile"
)

// The files in the config folder.
const (
	ConfigFile = "config.json"
	AuthFile   = "auth.json"
)

// Env reads an environment variable. An empty one counts as unset.
type Env func(name string) string

// Process is this process's environment.
var Process Env = os.Getenv

// Vars is an environment that holds just these variables.
func Vars(variables map[string]string) Env {
	return func(name string) string { return variables[name] }
}

func (e Env) source() source {
	workingDir, _ := os.Getwd() // without one, relative paths are refused
	return source{home: e("HOME"), base: workingDir, variable: true}
}

// Dir is the config folder.
func (e Env) Dir() (string, error) {
	f, _ := Lookup("DEVSPACE_CONFIG_DIR")
	dir, err := absolute(cmp.Or(strings.TrimSpace(e(f.Variable)), f.Default), e.source())
	if err != nil {
		return "", fmt.Errorf("%s: %w", f.Variable, err)
	}
	return dir, nil
}

func (e Env) read(name string) (*jsonfile.Document, error) {
	dir, err := e.Dir()
	if err != nil {
		return nil, err
	}
	return jsonfile.Read(filepath.Join(dir, name))
}

// Owns says whether a variable sets a setting, which then overrides config.json.
func (e Env) Owns(f Field) bool { return len(f.Split(e(f.Variable))) > 0 }

// Load reads the settings once. It writes nothing and reads no secret.
// The error names every bad value.
func (e Env) Load() (*Settings, error) { return e.load(nil) }

// load reads the settings. If running is not nil, those that need a restart keep their value from it.
func (e Env) load(running *Settings) (*Settings, error) {
	d, err := e.read(ConfigFile)
	if err != nil {
		return nil, err
	}
	s, err := e.parse(d)
	if err != nil {
		return nil, err
	}
	for _, f := range Fields {
		if f.Restart && running != nil {
			f.copy(s, running)
		}
	}
	if s.followsTunnel() {
		saved, err := os.ReadFile(s.TunnelFile()) // absent without a tunnel
		if err != nil && running != nil && !errors.Is(err, os.ErrNotExist) && !errors.Is(err, os.ErrPermission) {
			return nil, err // so that the reload is tried again, and the origin is not lost
		}
		s.TunnelOrigin, _ = publicOrigin(strings.TrimSpace(string(saved)))
	}
	return s, nil
}

func (e Env) parse(d *jsonfile.Document) (*Settings, error) {
	s := &Settings{}
	inFile, inEnv := source{home: e("HOME"), base: filepath.Dir(d.Path)}, e.source()
	var errs []error
	for _, f := range Fields {
		// The file's value is checked even when a variable hides it.
		stored, err := f.setFrom(d.Root, s, inFile)
		if err != nil {
			errs = append(errs, d.ErrorAt(f.Key, err))
			continue
		}
		if e.Owns(f) {
			err = f.set(s, f.Split(e(f.Variable)), inEnv)
		} else if !stored && f.Default != "" && !f.PerProject() {
			err = f.set(s, f.Split(f.Default), inFile)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", f.Variable, err))
		}
	}
	var err error
	s.ProjectSandboxes, err = parseProjects(d, inFile)
	if err := errors.Join(append(errs, err)...); err != nil {
		return nil, err
	}
	return s, s.derive(inEnv.home)
}

// setFrom sets a field from a JSON object, and says whether that holds it.
func (f Field) setFrom(object map[string]any, s *Settings, from source) (bool, error) {
	if f.Key == "" {
		return false, nil
	}
	items, err := itemsAt(object, f.Key)
	if err != nil || len(items) == 0 {
		return false, err
	}
	return true, f.set(s, items, from)
}

// itemsAt returns the value under a dotted key as strings, so that it is parsed like a variable or a default.
func itemsAt(object map[string]any, key string) ([]string, error) {
	if parent, rest, nested := strings.Cut(key, "."); nested {
		child, ok := object[parent].(map[string]any)
		if !ok && object[parent] != nil {
			return nil, fmt.Errorf("%s must be an object", parent)
		}
		return itemsAt(child, rest)
	}
	if items, isStrings := object[key].([]string); isStrings { // as Update has just stored it
		return items, nil
	}
	values, isList := object[key].([]any)
	if !isList {
		values = []any{object[key]}
	}
	var items []string
	for _, value := range values {
		switch value.(type) {
		case nil:
		case map[string]any, []any:
			return nil, errors.New("must not hold an object or a list of lists")
		default:
			items = append(items, fmt.Sprint(value))
		}
	}
	return nonBlank(items), nil
}

var errControlPort = errors.New("the control port (controlPort, DEVSPACE_CONTROL_PORT) " +
	"must differ from the public port (port, PORT) and be at most 65535")

// derive fills in what follows from other settings.
func (s *Settings) derive(home string) error {
	s.ControlPort = cmp.Or(s.ControlPort, s.Port+1)
	if s.ControlPort == s.Port || s.ControlPort > 65535 {
		return errControlPort
	}
	for _, own := range []string{s.ConfigDir, s.StateDir} {
		if !slices.Contains(s.HiddenPaths, own) {
			s.HiddenPaths = append(s.HiddenPaths, own)
		}
	}
	s.Context.ConfigSkillDir = filepath.Join(s.ConfigDir, "skills")
	if home != "" {
		s.Context.UserSkillDirs = []string{filepath.Join(home, ".agents", "skills")}
	}
	if s.agentDir != "" {
		s.Context.UserSkillDirs = append(s.Context.UserSkillDirs, filepath.Join(s.agentDir, "skills"))
	}
	return nil
}

// projectsKey holds a list of {path, runner?, sandbox: {...}}.
const projectsKey = "projects"

func parseProjects(d *jsonfile.Document, from source) ([]ProjectSandbox, error) {
	entries, ok := d.Root[projectsKey].([]any)
	if !ok && d.Root[projectsKey] != nil {
		return nil, d.ErrorAt(projectsKey, errors.New("must be a list"))
	}
	var projects []ProjectSandbox
	for i, entry := range entries {
		at := fmt.Sprintf("%s.%d.", projectsKey, i)
		object, _ := entry.(map[string]any)
		project, err := projectOf(object, from)
		if err != nil {
			return nil, d.ErrorAt(at+"path", err)
		}
		var s Settings
		for _, f := range SandboxFields {
			if _, err := f.setFrom(object, &s, from); err != nil {
				return nil, d.ErrorAt(at+f.Key, err)
			}
		}
		project.Sandbox = s.Sandbox
		project.target, _ = filepath.EvalSymlinks(project.Path) // it may be on another machine
		projects = append(projects, project)
	}
	return projects, nil
}

func projectOf(object map[string]any, from source) (project ProjectSandbox, err error) {
	path, _ := object["path"].(string)
	project.Runner, _ = object["runner"].(string)
	from.base = ""
	project.Path, err = absolute(path, from)
	return project, err
}

func (s *Settings) followsTunnel() bool {
	return (s.TunnelMetricsURL != "" || s.FunnelStatusFile != "") && s.PublicBaseURL == ""
}

// TunnelFile holds TunnelOrigin, for every process to read.
func (s *Settings) TunnelFile() string { return filepath.Join(s.StateDir, "tunnel-origin") }

// SessionsFile holds the hashes of the panel's sessions.
func (s *Settings) SessionsFile() string { return filepath.Join(s.StateDir, "panel-sessions.json") }

package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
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

func (e Env) read(name string) (*document, error) {
	dir, err := e.Dir()
	if err != nil {
		return nil, err
	}
	return readDocument(filepath.Join(dir, name))
}

// Owns says whether the environment sets a setting, so that config.json has no say in it.
func (e Env) Owns(f Field) bool { return len(f.Split(e(f.Variable))) > 0 }

// Load reads the settings once. It writes nothing and reads no secret.
// The error names every bad value.
func (e Env) Load() (*Settings, error) { return e.load(nil) }

// load keeps those of the running settings that need a restart.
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
		saved, err := os.ReadFile(s.tunnelFile()) // absent without a tunnel
		if err != nil && running != nil && !errors.Is(err, os.ErrNotExist) && !errors.Is(err, os.ErrPermission) {
			return nil, err // so that the reload is tried again, and the origin is not lost
		}
		s.TunnelOrigin, _ = publicOrigin(strings.TrimSpace(string(saved)))
	}
	return s, nil
}

func (e Env) parse(d *document) (*Settings, error) {
	s := &Settings{}
	inFile, inEnv := source{home: e("HOME"), base: filepath.Dir(d.path)}, e.source()
	var mistakes []error
	for _, f := range Fields {
		// The file's value is checked even when a variable hides it.
		stored, err := f.setFrom(d.root, s, inFile)
		if err != nil {
			mistakes = append(mistakes, d.mistake(f.Key, err))
			continue
		}
		if e.Owns(f) {
			err = f.set(s, f.Split(e(f.Variable)), inEnv)
		} else if !stored && f.Default != "" && !f.PerProject() {
			err = f.set(s, f.Split(f.Default), inFile)
		}
		if err != nil {
			mistakes = append(mistakes, fmt.Errorf("%s: %w", f.Variable, err))
		}
	}
	var err error
	s.ProjectSandboxes, err = parseProjects(d, inFile)
	if err := errors.Join(append(mistakes, err)...); err != nil {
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

var errControlPort = errors.New("the control port (controlPort, DEVSPACE_CONTROL_PORT) must differ from the public port (port, PORT) and be at most 65535")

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

func parseProjects(d *document, from source) ([]ProjectSandbox, error) {
	entries, ok := d.root[projectsKey].([]any)
	if !ok && d.root[projectsKey] != nil {
		return nil, d.mistake(projectsKey, errors.New("must be a list"))
	}
	var projects []ProjectSandbox
	for i, entry := range entries {
		at := fmt.Sprintf("%s.%d.", projectsKey, i)
		object, _ := entry.(map[string]any)
		project, err := projectOf(object, from)
		if err != nil {
			return nil, d.mistake(at+"path", err)
		}
		var s Settings
		for _, f := range SandboxFields {
			if _, err := f.setFrom(object, &s, from); err != nil {
				return nil, d.mistake(at+f.Key, err)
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

func (s *Settings) followsTunnel() bool { return s.TunnelMetricsURL != "" && s.PublicBaseURL == "" }
func (s *Settings) tunnelFile() string  { return filepath.Join(s.StateDir, "tunnel-origin") }

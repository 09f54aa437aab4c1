package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/api/panics"
	"devspace/runner/process/wire"
	"devspace/runner/sandbox"
)

const labelLength = 120

// nonInteractiveEnv keeps pagers, editors and password prompts from waiting for a person,
// and Python from holding back what it prints to a pipe until it exits.
var nonInteractiveEnv = map[string]string{
	"PAGER": "cat", "GIT_PAGER": "cat", "GH_PAGER": "cat", "MANPAGER": "cat", "SYSTEMD_PAGER": "cat", "AWS_PAGER": "",
	"EDITOR": "true", "VISUAL": "true", "GIT_EDITOR": "true", "GIT_SEQUENCE_EDITOR": "true",
	"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "GH_PROMPT_DISABLED": "1", "PIP_NO_INPUT": "1",
	"DEBIAN_FRONTEND": "noninteractive", "PYTHONUNBUFFERED": "1",
}

// Start returns once the program has started. After an *api.Error nothing ran, and the session id can be used again.
func (m *Manager) Start(ctx context.Context, req api.CommandRequest, place sandbox.Place) error {
	if err := validate(req); err != nil {
		return err
	}
	c := m.newCommand(api.CommandID{Execution: req.Workspace.Execution, Session: req.Session})
	if err := m.reserve(c, req.Workspace.Policy.Limits); err != nil {
		return err
	}
	conn, err := m.launch(ctx, c, newSpec(req, place, c.folder), place)
	if err != nil {
		m.finish(c, wire.State{Progress: wire.Progress{Done: true}})
		return err
	}
	go m.follow(c, conn)
	// The command may be running now, so wait for the supervisor's answer even if the caller has gone.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), supervisorTimeout)
	defer cancel()
	state, err := c.await(ctx, started)
	if place.Sandbox.Mode != api.ModeContainer {
		go panics.Log(m.log, "starting a spare supervisor", m.launcher.startSpare)
	}
	switch {
	case err != nil:
		return errNoAnswer
	case !state.Started && state.Refusal != nil:
		return state.Refusal
	}
	return nil
}

func validate(req api.CommandRequest) error {
	if execution := req.Workspace.Execution; !isFolderName(execution) {
		return fmt.Errorf("%q cannot name an execution", execution)
	}
	if (req.Program == "") == (req.Script == "") || req.Script != "" && len(req.Args) > 0 {
		return api.Errorf(api.InvalidInput, "Give either program, with args if it has any, or command.")
	}
	if len(req.Stdin) > api.MaxInputBytes {
		return inputTooLong("stdin", len(req.Stdin))
	}
	hasNUL := func(text string) bool { return strings.Contains(text, "\x00") }
	if hasNUL(req.Program) || hasNUL(req.Script) || slices.ContainsFunc(req.Args, hasNUL) {
		return api.Errorf(api.InvalidInput, "A command line cannot hold a NUL character.")
	}
	for name, value := range req.Environment {
		if name == "" || strings.ContainsAny(name, "=\x00") || hasNUL(value) {
			return api.Errorf(api.InvalidInput,
				"The environment entry %.100q needs a name without \"=\", and cannot hold a NUL character.", name)
		}
	}
	return nil
}

func isFolderName(name string) bool {
	return filepath.IsLocal(name) && name == filepath.Base(name) && name != "."
}

func inputTooLong(field string, size int) error {
	return api.Errorf(api.InvalidInput, "The %s field has %d bytes, and the limit is %d.",
		field, size, api.MaxInputBytes).Advise("Send it in several write_stdin calls.")
}

func (m *Manager) reserve(c *command, limits api.Limits) error {
	if err := m.store.checkRoom(limits.StorageBytes); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	_, ended := m.ended[c.id.Execution]
	switch {
	case ended:
		return api.Errorf(api.ExecutionRequired, "This chat's work on the Project has ended, so the command was not started.")
	case m.closed:
		return api.Errorf(api.RunnerOffline, "The runner is stopping, so the command was not started.")
	case m.executions[c.id.Execution][c.id.Session] != nil:
		return fmt.Errorf("session %d has been started before", c.id.Session)
	case len(m.live) >= limits.Processes:
		return api.Errorf(api.ProcessCapacity, "%d commands are running, and the limit is %d (DEVSPACE_MAX_PROCESS_SESSIONS).",
			len(m.live), limits.Processes).With("limit", limits.Processes)
	}
	m.register(c)
	return nil
}

// Label returns the start of a command line.
func Label(req api.CommandRequest) string {
	line := cmp.Or(req.Script, strings.Join(append([]string{req.Program}, req.Args...), " "))
	return clip.Characters(line, labelLength)
}

func newSpec(req api.CommandRequest, place sandbox.Place, folder string) wire.Spec {
	limits := req.Workspace.Policy.Limits
	spec := wire.Spec{
		Folder: folder, Script: req.Script, WorkDir: place.WorkDir, Env: maps.Clone(nonInteractiveEnv),
		Stdin: []byte(req.Stdin), CloseStdin: req.CloseStdin, TTY: req.TTY,
		Timeout: min(cmp.Or(req.Timeout, limits.Runtime), limits.Runtime), Grace: limits.Grace,
		OutputLimit: min(limits.OutputBytes, limits.StorageBytes),
	}
	if req.Program != "" {
		spec.Argv = append([]string{req.Program}, req.Args...)
	}
	spec.Label = Label(req)
	spec.Env["PWD"] = place.WorkDir
	if req.TTY {
		spec.Env["TERM"] = "xterm-256color"
	}
	maps.Copy(spec.Env, req.Environment)
	return spec
}

func (m *Manager) launch(ctx context.Context, c *command, spec wire.Spec, place sandbox.Place) (net.Conn, error) {
	var engine *os.File
	if place.Sandbox.Mode == api.ModeContainer {
		var err error
		if engine, err = m.sandbox.Connect(ctx, c.id.Execution, place); err != nil {
			return nil, err
		}
		defer engine.Close()
	}
	if err := os.MkdirAll(c.folder, 0o700); err != nil {
		m.log.Error("making a command's folder", "error", err)
		return nil, wire.FolderError(err)
	}
	conn, err := m.launcher.launch(spec, engine)
	if err != nil {
		m.log.Error("starting a supervisor", "error", err)
		refusal := api.Errorf(api.SpawnFailed, "The runner could not start devspace-exec, which supervises commands.")
		if errors.Is(err, os.ErrNotExist) {
			return nil, refusal.Advise("Ask the user to put devspace-exec in the same folder as devspace.")
		}
		return nil, refusal.Advise("Ask the user to check the DevSpace log.")
	}
	return conn, nil
}

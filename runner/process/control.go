package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"devspace/runner/api"
	"devspace/runner/api/panics"
	"devspace/runner/process/wire"
)

// How long a call waits for commands to stop. Their supervisors kill them even if the call has returned.
const stopTimeout = 30 * time.Second

// Write sends input to a command, closes its input or interrupts it. It does not wait for the command to read.
func (m *Manager) Write(ctx context.Context, req api.InputRequest) (api.InputReceipt, error) {
	c, err := m.find(req.Workspace.Execution, req.Session)
	if err != nil {
		return api.InputReceipt{}, err
	}
	if len(req.Chars) > api.MaxInputBytes {
		return api.InputReceipt{}, inputTooLong("chars", len(req.Chars))
	}
	if req.Chars == wire.CtrlC && !req.Interrupt {
		// Ask for the state, since the one that was saved to disk may be from before the supervisor named its protocol.
		if state, err := c.ask(ctx, wire.Request{}); err == nil && !state.TTY && state.Protocol < wire.ProtocolInput {
			return api.InputReceipt{}, api.Errorf(api.InvalidInput,
				"The command was started by an earlier release of DevSpace, which cannot send it Ctrl-C.").
				Advise("To end it, call write_stdin with interrupt true.")
		}
	}
	receipt := api.InputReceipt{From: c.shown.Load()}
	input := wire.Input{
		Data: []byte(req.Chars), Close: req.CloseStdin, Interrupt: req.Interrupt, Expected: req.ExpectedRevision,
	}
	before, _ := c.current()
	state, err := c.ask(ctx, wire.Request{Input: &input, Grace: req.Workspace.Policy.Limits.Grace})
	refusal := state.Refusal
	if err != nil {
		if !state.Done || !before.Done && state.Abandoned {
			return receipt, api.Errorf(api.OutcomeUnknown, "The command's supervisor did not confirm the input.")
		}
		// The command ended before the input arrived. Closing or interrupting it is harmless, but chars would be lost.
		if refusal = input.CheckRevision(state.Revision); refusal == nil && req.Chars != "" && req.Chars != wire.CtrlC {
			refusal = api.Errorf(api.UnknownSession,
				"The command with sessionId %d has exited, and takes no more input.", req.Session).
				Advise("Call read_process_output with that sessionId to see how it ended.")
		}
	}
	if refusal != nil {
		return receipt, refusal
	}
	return receipt, nil
}

// Interrupt ends every process of an execution and of some other commands, and counts the commands that had one.
func (m *Manager) Interrupt(
	ctx context.Context, execution string, grace time.Duration, others ...api.CommandID,
) (api.Interrupted, error) {
	commands := slices.DeleteFunc(m.liveCommands(), func(c *command) bool {
		return c.id.Execution != execution && !slices.Contains(others, c.id)
	})
	err := stop(ctx, commands, grace)
	isLive := func(c *command) bool {
		state, _ := c.current()
		return !state.Done
	}
	return api.Interrupted{Interrupted: len(commands), AllExited: !slices.ContainsFunc(commands, isLive)}, err
}

// Stop ends every process of one command.
func (m *Manager) Stop(ctx context.Context, id api.CommandID) error {
	c, err := m.find(id.Execution, id.Session)
	if err != nil {
		return err
	}
	return stop(ctx, []*command{c}, 0)
}

// End ends executions for good: their processes, their containers and their output.
func (m *Manager) End(ctx context.Context, req api.EndRequest) error {
	executions := slices.DeleteFunc(slices.Clone(req.Executions), func(id string) bool { return !isFolderName(id) })
	m.mu.Lock()
	for _, execution := range executions {
		m.ended[execution] = time.Now()
	}
	m.mu.Unlock()
	if len(executions) == 0 {
		return nil
	}
	problems := stop(ctx, m.liveCommands(executions...), req.Grace)
	m.sandbox.Remove(ctx, executions)
	for _, execution := range executions {
		problems = errors.Join(problems, m.forget(execution))
	}
	return problems
}

func (m *Manager) forget(execution string) error {
	if m.busy(execution) {
		return errors.New("an execution's processes have not ended yet") // Sweep still lists it, so the server asks again
	}
	m.mu.Lock()
	commands := m.executions[execution]
	delete(m.executions, execution)
	m.mu.Unlock()
	for _, c := range commands {
		m.store.forget(c)
	}
	return os.RemoveAll(filepath.Join(m.dir, execution))
}

// Shutdown ends every command and container. Output and endings stay for the next run.
func (m *Manager) Shutdown(ctx context.Context) error {
	m.mu.Lock()
	m.closed = true
	m.mu.Unlock()
	m.launcher.close()
	defer m.sandbox.Close(ctx)
	defer m.firstSweep.Wait()
	return stop(ctx, m.liveCommands(), 0)
}

// stop ends commands and waits for them. It fails only if the request did not reach a supervisor.
func stop(ctx context.Context, commands []*command, grace time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	return panics.Each(commands, func(c *command) error {
		err := c.send(ctx, wire.Request{Stop: true, Grace: grace})
		if state, _ := c.await(ctx, done); !state.Done && err != nil {
			return fmt.Errorf("stopping session %d: %w", c.id.Session, err)
		}
		return nil
	})
}

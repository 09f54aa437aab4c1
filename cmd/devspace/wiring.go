package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"devspace/runner"
	"devspace/runner/api"
	"devspace/server/config"
)

const (
	supervisorName = "devspace-exec"
	dockerSocket   = "/var/run/docker.sock"
)

// runnerDir keeps the two kinds of runner apart, so that one machine can have both.
func runnerDir(settings *config.Settings, builtIn bool) string {
	if builtIn {
		return filepath.Join(settings.StateDir, "built-in-runner")
	}
	return filepath.Join(settings.StateDir, "runner")
}

// attachment holds the options of a runner that dials a server, beyond its settings.
type attachment struct {
	// roots, if there are any, replace the configured ones.
	roots  []string
	hidden []string
}

// openRunner opens a runner that dials a server, or the built-in one if attached is nil.
func openRunner(cfg *config.Live, attached *attachment) (*runner.Runner, error) {
	settings := cfg.Settings()
	supervisor, err := nextToExecutable(supervisorName)
	if err != nil {
		return nil, err
	}
	options := runner.Options{
		Dir: runnerDir(settings, attached == nil), Supervisor: supervisor, Hidden: settings.HiddenPaths,
		InContainer: settings.Runner.InContainer, Release: version, Log: cfg.Logger(),
	}
	if attached != nil {
		options.Hidden = slices.Concat(options.Hidden, attached.hidden)
		_, socketErr := os.Stat(dockerSocket)
		// With the Docker socket mounted, a command outside a sandbox could become root on the host.
		forceSandbox := settings.Runner.InContainer && socketErr == nil
		options.OwnPolicy = func() api.Policy {
			own := cfg.Settings().Policy(config.BuiltInRunner, "")
			if len(attached.roots) > 0 {
				own.Roots = attached.roots
			}
			if forceSandbox {
				own.Sandbox.Mode = api.ModeContainer
			}
			return own
		}
	}
	return runner.Open(options)
}

func closeRunner(r *runner.Runner, settings *config.Settings) error {
	ctx, cancel := context.WithTimeout(context.Background(), settings.Limits.Grace+15*time.Second)
	defer cancel()
	return r.Close(ctx)
}

func nextToExecutable(name string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if self, err = filepath.EvalSymlinks(self); err != nil {
		return "", err
	}
	path := filepath.Join(filepath.Dir(self), name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s must be in the same folder as devspace: %w", name, err)
	}
	return path, nil
}

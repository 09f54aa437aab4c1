package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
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

// openRunner opens the built-in runner, or one to attach. Given roots replace an attached runner's configured ones.
func openRunner(cfg *config.Live, builtIn bool, roots []string) (*runner.Runner, error) {
	settings := cfg.Settings()
	supervisor, err := besideExecutable(supervisorName)
	if err != nil {
		return nil, err
	}
	options := runner.Options{
		Dir: runnerDir(settings, builtIn), Supervisor: supervisor, Hidden: settings.HiddenPaths,
		InContainer: settings.Runner.InContainer, Release: version, Log: cfg.Logger(),
	}
	if !builtIn {
		_, missing := os.Stat(dockerSocket)
		// A plain command beside the socket would be root on the host.
		confined := settings.Runner.InContainer && missing == nil
		options.Own = func() api.Policy {
			own := cfg.Settings().Policy(config.BuiltInRunner, "")
			if len(roots) > 0 {
				own.Roots = roots
			}
			if confined {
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

func besideExecutable(name string) (string, error) {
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

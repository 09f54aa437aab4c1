package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"devspace/runner/api/backoff"
	"devspace/runner/link"
	"devspace/server/config"
)

// attachTimeout is how long `runner install` waits for the service to attach.
const attachTimeout = 30 * time.Second

func runnerInstallCommand() *cobra.Command {
	var flags runnerFlags
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Start the runner now and at each login, with this shell's PATH",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := config.Process.OpenSettings(cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			service, err := findLoginService(runtime.GOOS, runnerService)
			if err != nil {
				return err
			}
			attached, err := service.installRunner(cmd.Context(), cfg, flags)
			if err != nil {
				return err
			}
			if !attached {
				printErr(cmd, "Warning: the server does not answer. The runner attaches once it does; see %s.", service.log)
			}
			printOut(cmd, "The runner is started, and will be at each login (%s).", service.path)
			return nil
		},
	}
	flags.bind(cmd)
	return cmd
}

// installRunner writes and starts the service, and waits for it to attach if the server is up.
// It leaves an installed runner alone unless the pairing is known to work.
func (s loginService) installRunner(ctx context.Context, cfg *config.Live, flags runnerFlags) (bool, error) {
	args, err := runnerArguments(cfg.Settings(), flags)
	if err != nil {
		return false, err
	}
	environment, err := runnerEnvironment(os.Environ(), flags)
	if err != nil {
		return false, err
	}
	serverUp, err := storeWorkingPairing(ctx, cfg, flags.server)
	if err != nil {
		return false, err
	}
	s.halt(ctx)
	marker := attachedMarker(cfg.Settings())
	earlier := modifiedAt(marker) // a runner that crashed, or one in a terminal, may have left one
	if err := s.launch(ctx, args, environment); err != nil {
		return false, err
	}
	if !serverUp {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, attachTimeout)
	defer cancel()
	for backoff.Sleep(ctx, 100*time.Millisecond) {
		if now := modifiedAt(marker); !now.IsZero() && !now.Equal(earlier) {
			return true, nil
		}
	}
	return false, fmt.Errorf("started %s, but the runner has not attached: stop any other runner with this token "+
		"or state folder, and see %s", s.path, s.log)
}

// modifiedAt is zero for a file that is not there.
func modifiedAt(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// storeWorkingPairing tries the pairing and remembers it, so that the service's file needs no token.
// The remembered pairing has worked before, so it is also accepted while the server is down.
func storeWorkingPairing(ctx context.Context, cfg *config.Live, serverFlag string) (serverUp bool, err error) {
	paired, err := currentPairing(ctx, cfg, serverFlag)
	if err != nil {
		return false, err
	}
	dialer, err := paired.dialer(cfg)
	if err != nil {
		return false, err
	}
	err = dialer.Check(ctx)
	last, _ := rememberedPairing(cfg.Settings())
	switch {
	case err == nil:
		return true, paired.remember(cfg.Settings())
	case errors.Is(err, link.ErrRefused):
		return true, paired.explainRefusal(cfg.Settings(), err)
	case last.Server == paired.Server && last.Token == paired.Token:
		return false, nil
	}
	return false, fmt.Errorf("nothing was installed, since the runner cannot attach to %s: %w", dialer.Server.Redacted(), err)
}

func runnerArguments(settings *config.Settings, flags runnerFlags) ([]string, error) {
	roots, err := absoluteFolders(flags.roots)
	if err != nil {
		return nil, err
	}
	if len(roots) == 0 && len(settings.AllowedRoots) == 0 {
		return nil, errors.New("name a folder to serve: devspace runner install --root DIR")
	}
	args := []string{"runner"}
	for _, root := range roots {
		args = append(args, "--root", root)
	}
	return args, nil
}

func runnerEnvironment(environment []string, flags runnerFlags) ([]string, error) {
	return serviceEnvironment(environment, func(name string) bool {
		// DEVSPACE_SERVER_URL would override the server that --server has just stored in the pairing.
		return strings.HasPrefix(name, "DEVSPACE_") && (name != "DEVSPACE_SERVER_URL" || flags.server == "")
	})
}

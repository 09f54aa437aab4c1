package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"devspace/server/config"
	"devspace/server/doctor"
)

const pairingHint = "get a token with `devspace runner pair NAME` where the server runs, and pass it in DEVSPACE_RUNNER_TOKEN"

// runnerFlags say what an attached runner serves, and to whom.
type runnerFlags struct {
	roots  []string
	server string
}

func (f *runnerFlags) bind(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.roots, "root", nil,
		"folder to offer Projects from; repeat for more (default: the allowedRoots setting)")
	cmd.Flags().StringVar(&f.server, "server", "",
		"URL of the server's control port (default: the last one used, else this machine's)")
}

func runnerCommand() *cobra.Command {
	var flags runnerFlags
	cmd := &cobra.Command{
		Use:   "runner",
		Short: "Attach this machine's folders and tools to a server",
		Long: "Attach this machine's folders and tools to a server. Commands then run as you, with your PATH and keys.\n" +
			"The first start needs a token, which is remembered once the server has accepted it.",
		Example: "  DEVSPACE_RUNNER_TOKEN=$(docker compose exec -T server devspace runner pair laptop) " +
			"devspace runner --root ~/code",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := config.Process.OpenSettings(os.Stderr)
			if err != nil {
				return err
			}
			slog.SetDefault(cfg.Logger()) // for libraries that use the global logger
			return attach(cmd.Context(), cmd.OutOrStdout(), cfg, flags)
		},
	}
	flags.bind(cmd)
	cmd.AddCommand(runnerPairCommand(), runnerListCommand(), runnerRevokeCommand(),
		runnerInstallCommand(), removeServiceCommand(runnerService))
	return cmd
}

// attach serves the server's calls until ctx ends, and then ends the runner's commands.
func attach(ctx context.Context, out io.Writer, cfg *config.Live, flags runnerFlags) (err error) {
	settings, log := cfg.Settings(), cfg.Logger()
	roots, err := absoluteFolders(flags.roots)
	if err != nil {
		return err
	}
	if len(roots) == 0 && len(settings.AllowedRoots) == 0 {
		if !settings.Runner.InContainer {
			return errors.New("name a folder to serve: devspace runner --root DIR")
		}
		fmt.Fprintln(out, "No folder is served yet. Add a root: DEVSPACE_ROOT=~/code docker compose --profile tunnel up")
	}
	paired, err := currentPairing(ctx, cfg, flags.server)
	if err != nil {
		return err
	}
	attached, err := openRunner(cfg, &attachment{roots: roots, hidden: paired.Stacks})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, closeRunner(attached, settings)) }()
	dialer, err := paired.dialer(cfg)
	if err != nil {
		return err
	}
	marker, remembered := attachedMarker(settings), false
	dialer.OnChange = func(up bool) {
		if up {
			if !remembered {
				err := paired.remember(settings)
				if remembered = err == nil; !remembered {
					log.Error("could not remember the pairing, so the next start needs the token again", "error", err)
				}
			}
			log.Info("attached to the server", "server", dialer.Server.Redacted())
			_ = os.WriteFile(marker, nil, 0o600)
		} else {
			log.Info("detached from the server")
			_ = os.Remove(marker)
		}
	}
	_ = os.Remove(marker)
	if err := dialer.Run(ctx, attached); err != nil {
		return paired.explainRefusal(settings, err)
	}
	return nil
}

func absoluteFolders(paths []string) ([]string, error) {
	folders, err := config.Process.Absolute(paths...)
	if err != nil {
		return nil, err
	}
	// An empty --root, as from an unset shell variable, must not fall back to the configured roots.
	if len(folders) < len(paths) {
		return nil, errors.New("--root is empty")
	}
	for _, folder := range folders {
		if err := doctor.CheckRoot(folder); err != nil {
			return nil, err
		}
	}
	return folders, nil
}

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"devspace/runner/link"
	"devspace/server/config"
)

const pairingHint = "get a token with `devspace runner pair NAME` where the server runs, and pass it in DEVSPACE_RUNNER_TOKEN"

// runnerFlags say what an attached runner serves, and to whom.
type runnerFlags struct {
	roots  []string
	server string
}

func (f *runnerFlags) bind(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.roots, "root", nil, "folder to offer Projects from; repeat for more (default: the allowedRoots setting)")
	cmd.Flags().StringVar(&f.server, "server", "", "URL of the server's control port (default: the last one used, else this machine's)")
}

func runnerCommand() *cobra.Command {
	var flags runnerFlags
	cmd := &cobra.Command{
		Use:   "runner",
		Short: "Attach this machine's folders and tools to a server",
		Long: "Attach this machine's folders and tools to a server. Commands then run as you, with your PATH and keys.\n" +
			"The first start needs a token, which is remembered.",
		Example: "  DEVSPACE_RUNNER_TOKEN=$(docker compose exec -T server devspace runner pair laptop) devspace runner --root ~/code",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := config.OpenSettings()
			if err != nil {
				return err
			}
			return attach(cmd.Context(), cmd.OutOrStdout(), cfg, flags)
		},
	}
	flags.bind(cmd)
	cmd.AddCommand(runnerPairCommand(), runnerListCommand(), runnerRevokeCommand(), runnerInstallCommand(), runnerUninstallCommand())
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
		fmt.Fprintln(out, "No folder is served yet. Add a root: DEVSPACE_ROOT=~/code docker compose up")
	}
	attached, err := openRunner(cfg, false, roots)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, closeRunner(attached, settings)) }()
	paired, err := rememberPairing(settings, flags.server)
	if err != nil {
		return err
	}
	dialer := link.Dialer{Log: log, Token: func() (string, error) { return paired.Token, nil }}
	if dialer.Server, err = url.Parse(paired.Server); err != nil {
		return err
	}
	if paired.Token == "" {
		dialer.Token = func() (string, error) { return readToken(settings.Runner.TokenFile) }
	}
	// Health checks look for this file.
	marker := filepath.Join(runnerDir(settings, false), "attached")
	dialer.Linked = func(up bool) {
		if up {
			log.Info("attached to the server", "server", paired.Server)
			_ = os.WriteFile(marker, nil, 0o600)
		} else {
			log.Info("detached from the server")
			_ = os.Remove(marker)
		}
	}
	_ = os.Remove(marker)
	if err := dialer.Run(ctx, attached); err != nil {
		return fmt.Errorf("%w: %s", err, pairingHint)
	}
	return nil
}

func absoluteFolders(paths []string) ([]string, error) {
	folders := make([]string, len(paths))
	for i, path := range paths {
		folder, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		if info, err := os.Stat(folder); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("--root %s is not a folder", path)
		}
		folders[i] = folder
	}
	return folders, nil
}

// pairing is what a runner remembers of its server, in pairing.json.
type pairing struct {
	Server string `json:"server"`
	// Token is empty for a runner that reads it from a file.
	Token string `json:"token"`
}

// rememberPairing lays what was given now over what was given last time, and stores that.
func rememberPairing(settings *config.Settings, serverFlag string) (pairing, error) {
	path := filepath.Join(runnerDir(settings, false), "pairing.json")
	var last pairing
	if stored, err := os.ReadFile(path); err == nil {
		if err := json.Unmarshal(stored, &last); err != nil {
			return last, fmt.Errorf("%s is damaged; remove it and pair again: %w", path, err)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return last, err
	}
	thisMachine := fmt.Sprintf("http://127.0.0.1:%d", settings.ControlPort)
	now := pairing{Server: cmp.Or(serverFlag, settings.Runner.ServerURL, last.Server, thisMachine), Token: settings.Runner.Token}
	if server, err := url.Parse(now.Server); err != nil || server.Host == "" || (server.Scheme != "http" && server.Scheme != "https") {
		return now, fmt.Errorf("--server must be a URL such as %s", thisMachine)
	}
	if now.Token == "" && settings.Runner.TokenFile != "" {
		return now, nil
	}
	if now.Token = cmp.Or(now.Token, last.Token); now.Token == "" {
		return now, errors.New("this runner is not paired: " + pairingHint)
	}
	if now == last {
		return now, nil
	}
	encoded, err := json.Marshal(now)
	if err != nil {
		return now, err
	}
	return now, replaceFile(path, encoded, 0o600)
}

func readToken(path string) (string, error) {
	token, err := os.ReadFile(path)
	return strings.TrimSpace(string(token)), err
}

// replaceFile writes a file that no reader sees half written.
func replaceFile(path string, content []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := path + ".new"
	if err := os.WriteFile(draft, content, mode); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

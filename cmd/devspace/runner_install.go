package main

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"devspace/runner/api/backoff"
	"devspace/runner/api/disk"
	"devspace/runner/link"
	"devspace/server/config"
)

const (
	systemdUnit  = "devspace-runner.service"
	launchdLabel = "devspace.runner"
	// attachTimeout is how long `runner install` waits for the service to attach.
	attachTimeout = 30 * time.Second
)

// loginService is how one operating system starts the runner at login.
type loginService struct {
	path   string
	render func(argv, environment []string) string
	// stop may fail, since the service may not be loaded.
	start, stop [][]string
	// log tells the user where the runner's log is.
	log string
}

func findLoginService(goos string) (loginService, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return loginService{}, err
	}
	if goos == "darwin" {
		path := filepath.Join(home, "Library/LaunchAgents", launchdLabel+".plist")
		domain := "gui/" + strconv.Itoa(os.Getuid())
		log := filepath.Join(home, "Library/Logs/devspace-runner.log")
		return loginService{
			path: path, render: func(argv, environment []string) string { return launchdPlist(argv, environment, log) },
			start: [][]string{{"launchctl", "bootstrap", domain, path}},
			stop:  [][]string{{"launchctl", "bootout", domain, path}}, log: log,
		}, nil
	}
	configHome, err := os.UserConfigDir()
	return loginService{
		path: filepath.Join(configHome, "systemd/user", systemdUnit), render: systemdService,
		start: [][]string{{"systemctl", "--user", "daemon-reload"}, {"systemctl", "--user", "enable", "--now", systemdUnit}},
		stop:  [][]string{{"systemctl", "--user", "disable", "--now", systemdUnit}},
		log:   "`journalctl --user -u " + systemdUnit + "`",
	}, err
}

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
			service, err := findLoginService(runtime.GOOS)
			if err != nil {
				return err
			}
			attached, err := service.install(cmd.Context(), cfg, flags)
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

func runnerUninstallCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "uninstall",
		Short: "Stop the installed runner, and no longer start it at login",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			service, err := findLoginService(runtime.GOOS)
			if err != nil {
				return err
			}
			_ = runEach(cmd.Context(), service.stop)
			if err := os.Remove(service.path); !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			return errors.New("no runner is installed")
		},
	}
}

// install writes and starts the service, and waits for it to attach if the server is up.
// It leaves an installed runner alone unless the pairing is known to work.
func (s loginService) install(ctx context.Context, cfg *config.Live, flags runnerFlags) (attached bool, err error) {
	argv, err := serviceArguments(cfg.Settings(), flags)
	if err != nil {
		return false, err
	}
	serverUp, err := storeWorkingPairing(ctx, cfg, flags.server)
	if err != nil {
		return false, err
	}
	environment := serviceEnvironment(os.Environ(), flags)
	_ = runEach(ctx, s.stop)
	if err := disk.WriteFile(s.path, []byte(s.render(argv, environment)), 0o600); err != nil {
		return false, err
	}
	marker := attachedMarker(cfg.Settings())
	earlier := modifiedAt(marker) // a runner that crashed, or one in a terminal, may have left one
	if err := runEach(ctx, s.start); err != nil {
		return false, fmt.Errorf("wrote %s, but could not start it: %w", s.path, err)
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

func serviceArguments(settings *config.Settings, flags runnerFlags) ([]string, error) {
	roots, err := absoluteFolders(flags.roots)
	if err != nil {
		return nil, err
	}
	if len(roots) == 0 && len(settings.AllowedRoots) == 0 {
		return nil, errors.New("name a folder to serve: devspace runner install --root DIR")
	}
	self, err := os.Executable()
	argv := []string{self, "runner"}
	for _, root := range roots {
		argv = append(argv, "--root", root)
	}
	return argv, err
}

// serviceEnvironment keeps PATH and the settings that are no secret.
func serviceEnvironment(environment []string, flags runnerFlags) []string {
	return slices.DeleteFunc(environment, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		if name == "DEVSPACE_SERVER_URL" && flags.server != "" {
			return true // it would override the server that --server has just stored in the pairing
		}
		field, isSetting := config.Lookup(name)
		return name != "PATH" && name != "DOCKER_HOST" && (!isSetting || field.Secret || !strings.HasPrefix(name, "DEVSPACE_"))
	})
}

func runEach(ctx context.Context, commands [][]string) error {
	for _, argv := range commands {
		if output, err := exec.CommandContext(ctx, argv[0], argv[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("`%s`: %w %s", strings.Join(argv, " "), err, strings.TrimSpace(string(output)))
		}
	}
	return nil
}

func systemdService(argv, environment []string) string {
	// systemd reads C escapes in quotes, % as a specifier and, in a command line, $ as a variable.
	quote := func(text string) string { return strings.ReplaceAll(strconv.Quote(text), "%", "%%") }
	var unit strings.Builder
	unit.WriteString("[Unit]\nDescription=DevSpace runner\n\n[Service]\nExecStart=")
	for _, word := range argv {
		unit.WriteString(strings.ReplaceAll(quote(word), "$", "$$") + " ")
	}
	for _, entry := range environment {
		unit.WriteString("\nEnvironment=" + quote(entry))
	}
	unit.WriteString("\nRestart=on-failure\nRestartSec=5\n" +
		"# Commands outlive a crash of the runner; it ends them itself when it is stopped.\nKillMode=process\n" +
		"\n[Install]\nWantedBy=default.target\n")
	return unit.String()
}

func launchdPlist(argv, environment []string, log string) string {
	var plist strings.Builder
	element := func(tag, text string) {
		plist.WriteString("<" + tag + ">")
		_ = xml.EscapeText(&plist, []byte(text)) // a Builder never fails
		plist.WriteString("</" + tag + ">\n")
	}
	plist.WriteString(xml.Header + "<plist version=\"1.0\"><dict>\n<key>Label</key>")
	element("string", launchdLabel)
	plist.WriteString("<key>ProgramArguments</key><array>\n")
	for _, word := range argv {
		element("string", word)
	}
	plist.WriteString("</array>\n<key>EnvironmentVariables</key><dict>\n")
	for _, entry := range environment {
		name, value, _ := strings.Cut(entry, "=")
		element("key", name)
		element("string", value)
	}
	plist.WriteString("</dict>\n<key>StandardErrorPath</key>")
	element("string", log)
	plist.WriteString("<key>RunAtLoad</key><true/>\n<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>\n" +
		"<key>AbandonProcessGroup</key><true/>\n</dict></plist>\n")
	return plist.String()
}

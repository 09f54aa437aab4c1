package main

import (
	"context"
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"devspace/runner/api/disk"
	"devspace/server/config"
)

// The two programs that can start at login.
const (
	serverService = "server"
	runnerService = "runner"
)

// loginService is how one operating system starts the server or the runner at login.
type loginService struct {
	path   string
	render func(argv, environment []string) string
	// stop may fail, since the service may not be loaded.
	start, stop [][]string
	// restart is the command that starts it again after a clean exit, and log says where its output goes.
	restart, log string
}

func findLoginService(goos, name string) (loginService, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return loginService{}, err
	}
	if goos == "darwin" {
		label, domain := "devspace."+name, "gui/"+strconv.Itoa(os.Getuid())
		path := filepath.Join(home, "Library/LaunchAgents", label+".plist")
		log := filepath.Join(home, "Library/Logs/devspace-"+name+".log")
		return loginService{
			path:    path,
			render:  func(argv, environment []string) string { return launchdPlist(label, argv, environment, log) },
			start:   [][]string{{"launchctl", "bootstrap", domain, path}},
			stop:    [][]string{{"launchctl", "bootout", domain, path}},
			restart: "launchctl kickstart " + domain + "/" + label, log: log,
		}, nil
	}
	unit := "devspace-" + name + ".service"
	configHome, err := os.UserConfigDir()
	return loginService{
		path:    filepath.Join(configHome, "systemd/user", unit),
		render:  func(argv, environment []string) string { return systemdUnit(name, argv, environment) },
		start:   [][]string{{"systemctl", "--user", "daemon-reload"}, {"systemctl", "--user", "enable", "--now", unit}},
		stop:    [][]string{{"systemctl", "--user", "disable", "--now", unit}},
		restart: "systemctl --user start " + unit, log: "`journalctl --user -u " + unit + "`",
	}, err
}

func (s loginService) installed() bool {
	_, err := os.Lstat(s.path)
	return err == nil
}

// halt stops the service if it is loaded.
func (s loginService) halt(ctx context.Context) { _ = runEach(ctx, s.stop) }

// launch writes the service's file, for this program with these arguments, and starts it. Call halt first.
func (s loginService) launch(ctx context.Context, args, environment []string) error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find this program: %w", err)
	}
	if err := disk.WriteFile(s.path, []byte(s.render(append([]string{self}, args...), environment)), 0o600); err != nil {
		return err
	}
	if err := runEach(ctx, s.start); err != nil {
		return fmt.Errorf("wrote %s, but could not start it: %w", s.path, err)
	}
	return nil
}

// remove stops the service and deletes its file.
func (s loginService) remove(ctx context.Context) error {
	s.halt(ctx)
	return os.Remove(s.path)
}

// serviceEnvironment keeps PATH, DOCKER_HOST and the settings that are no secret and that wanted accepts.
// It makes their paths absolute, since a service starts in another folder.
func serviceEnvironment(environment []string, wanted func(variable string) bool) (kept []string, err error) {
	for _, entry := range environment {
		name, value, _ := strings.Cut(entry, "=")
		field, isSetting := config.Lookup(name)
		isSetting = isSetting && field.Variable == name && !field.Secret && wanted(name)
		if value == "" || !isSetting && name != "PATH" && name != "DOCKER_HOST" {
			continue
		}
		if field.Kind == config.Path || field.Kind == config.Paths {
			paths, err := config.Process.Absolute(field.Split(value)...)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			value = strings.Join(paths, ",")
		}
		kept = append(kept, name+"="+value)
	}
	return kept, nil
}

func runEach(ctx context.Context, commands [][]string) error {
	for _, argv := range commands {
		if output, err := exec.CommandContext(ctx, argv[0], argv[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("`%s`: %w %s", strings.Join(argv, " "), err, strings.TrimSpace(string(output)))
		}
	}
	return nil
}

func systemdUnit(name string, argv, environment []string) string {
	// systemd reads C escapes in quotes, % as a specifier and, in an argument, $ as a variable.
	// In the program's own path, $ is plain text.
	quote := func(text string) string { return strings.ReplaceAll(strconv.Quote(text), "%", "%%") }
	var unit strings.Builder
	unit.WriteString("[Unit]\nDescription=DevSpace " + name + "\n\n[Service]\nExecStart=" + quote(argv[0]))
	for _, word := range argv[1:] {
		unit.WriteString(" " + strings.ReplaceAll(quote(word), "$", "$$"))
	}
	for _, entry := range environment {
		unit.WriteString("\nEnvironment=" + quote(entry))
	}
	unit.WriteString("\nRestart=on-failure\nRestartSec=5\n" +
		"# Commands outlive a crash of the " + name + "; it ends them itself when it is stopped.\nKillMode=process\n" +
		"\n[Install]\nWantedBy=default.target\n")
	return unit.String()
}

func launchdPlist(label string, argv, environment []string, log string) string {
	var plist strings.Builder
	element := func(tag, text string) {
		plist.WriteString("<" + tag + ">")
		_ = xml.EscapeText(&plist, []byte(text)) // a Builder never fails
		plist.WriteString("</" + tag + ">\n")
	}
	plist.WriteString(xml.Header + "<plist version=\"1.0\"><dict>\n<key>Label</key>")
	element("string", label)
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
	plist.WriteString("</dict>\n")
	for _, stream := range []string{"StandardOutPath", "StandardErrorPath"} {
		element("key", stream)
		element("string", log)
	}
	plist.WriteString("<key>RunAtLoad</key><true/>\n" +
		"<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>\n" +
		"<key>ExitTimeOut</key><integer>60</integer>\n<key>AbandonProcessGroup</key><true/>\n</dict></plist>\n")
	return plist.String()
}

package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"devspace/runner/api/disk"
)

// fakeProgram puts a shell script first on PATH.
func (o testOwner) fakeProgram(name, script string) {
	dir := o.TempDir()
	o.check(os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	o.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func TestASystemdUnitDoublesADollarOnlyInArguments(t *testing.T) {
	unit := systemdUnit(runnerService, []string{"/my $bin/5%/devspace", "--root", "/my $code/5%"}, nil)
	if want := `ExecStart="/my $bin/5%%/devspace" "--root" "/my $$code/5%%"` + "\n"; !strings.Contains(unit, want) {
		t.Errorf("no %q in\n%s", want, unit)
	}
}

func TestUninstallKeepsTheUsersFilesInSharedFolders(t *testing.T) {
	o := newOwner(t)
	t.Setenv("DEVSPACE_CONFIG_DIR", o.home)
	t.Setenv("DEVSPACE_STATE_DIR", o.home)
	users := []string{
		"config.json", "auth.json", "runner/run.sh", "runner/worktrees/my_notes.txt", "postgres/data/PG_VERSION", "postgres/postgres.log",
	}
	for _, name := range append(users, "runner/pairing.json") {
		o.check(disk.WriteFile(filepath.Join(o.home, name), []byte(`{"theme": "dark"}`), 0o600))
	}
	o.runs("uninstall --yes", `"theme" is not DevSpace's`, "is uninstalled")
	for _, name := range users {
		if !isFile(name) {
			t.Errorf("%s was removed", name)
		}
	}
	if left, _ := filepath.Glob("runner/*"); len(left) != 2 {
		t.Errorf("the runner's folder holds %q", left)
	}
}

func TestAServiceFileOnEachSystem(t *testing.T) {
	o := newOwner(t)
	o.fakeProgram("systemctl", `echo "$@" >> calls`)
	o.fakeProgram("launchctl", `echo "$@" >> calls`)
	environment, err := serviceEnvironment([]string{
		"PATH=/a&b", "PORT=8000", "port=1", "DEVSPACE_ALLOWED_ROOTS=code,~/50%", "DEVSPACE_RUNNER_TOKEN=secret", "API_KEY=secret",
	}, func(string) bool { return true })
	o.check(err)
	if want := "PATH=/a&b PORT=8000 DEVSPACE_ALLOWED_ROOTS=" + o.home + "/code," + o.home + "/50%"; strings.Join(environment, " ") != want {
		t.Errorf("the service gets %q", environment)
	}
	for goos, wanted := range map[string][]string{
		"linux":  {`"serve"`, `/50%%"`, "enable --now devspace-server.service", "disable --now devspace-server.service"},
		"darwin": {"<string>serve<", "/a&amp;b", "bootstrap gui/", "bootout gui/", "devspace.server.plist"},
	} {
		service, err := findLoginService(goos, serverService)
		o.check(err)
		o.check(service.launch(t.Context(), []string{"serve"}, environment))
		file, err := os.ReadFile(service.path)
		o.check(err)
		if goos == "darwin" {
			o.check(xml.Unmarshal(file, new(struct{})))
		}
		o.check(service.remove(t.Context()))
		calls, err := os.ReadFile("calls")
		o.check(err)
		for _, text := range wanted {
			if !strings.Contains(string(file)+string(calls), text) || service.installed() {
				t.Errorf("%s: it is still installed, or there is no %q in\n%s%s", goos, text, file, calls)
			}
		}
	}
}

func TestUninstallRemovesTheServicesAndLeavesTheOriginalsFiles(t *testing.T) {
	o := newOwner(t)
	o.fakeProgram("systemctl", "")
	o.fakeProgram("launchctl", "")
	o.runs("init --root code")
	service, err := findLoginService(runtime.GOOS, runnerService)
	o.check(err)
	o.check(service.launch(t.Context(), nil, nil))
	const original = ".local/share/devspace/devspace.sqlite"
	o.check(disk.WriteFile(filepath.Join(o.home, original), nil, 0o600))
	o.runs("uninstall --yes", service.path, "which the original DevSpace uses too")
	if service.installed() || !isFile(original) || !isFile(".devspace/auth.json") {
		t.Error("the wrong files were removed")
	}
	t.Setenv("DEVSPACE_STATE_DIR", filepath.Join(o.home, "elsewhere"))
	if o.runs("uninstall --yes"); !isFile(".devspace/auth.json") {
		t.Error("with a state folder of our own, the original's password was removed")
	}
	o.check(os.Remove(original))
	o.runs("uninstall --yes")
	if _, err := os.Stat(".devspace"); err == nil {
		t.Error("the config folder is left")
	}

	t.Setenv("DEVSPACE_RUNNER_TOKEN_FILE", "token")
	o.fails("uninstall --yes", "docker compose run")
	o.fails("stop", "docker compose stop")
	o.fails("service install", "docker compose up")
	o.fails("import devspace.sqlite", "tar cf -")
}

func TestInitOffersTheFunnelName(t *testing.T) {
	o := newOwner(t)
	o.fakeProgram("tailscale", `echo '{"Self": {"DNSName": "desk.tail1.ts.net."}}'`)
	o.runs("init --root code --port 8000", "--public-url https://desk.tail1.ts.net`")
	o.check(o.types("Roots", "", "Port", "", "Use it?", "", "Public URL", ""))
	o.runs("config get", `"publicBaseUrl": null`)
	o.check(o.types("Roots", "", "Port", "", "Use it?", "y"))
	o.runs("init --root code", "https://desk.tail1.ts.net/mcp", "tailscale funnel --bg 8000")
}

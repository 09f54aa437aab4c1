package config

import (
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"devspace/runner/api"
	"devspace/server/config/jsonfile"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newEnv has a home folder of its own, and variables given as name, value.
func newEnv(t testing.TB, pairs ...string) Env {
	return with(Vars(map[string]string{"HOME": t.TempDir()}), pairs...)
}

func with(base Env, pairs ...string) Env {
	return func(name string) string {
		if i := slices.Index(pairs, name); i >= 0 {
			return pairs[i+1]
		}
		return base(name)
	}
}

func pathOf(e Env, name string) string { return filepath.Join(must(e.Dir()), name) }

func write(t testing.TB, e Env, name, content string) {
	t.Helper()
	if err := os.MkdirAll(must(e.Dir()), 0o700); err != nil {
		t.Fatal(err)
	}
	err := jsonfile.Write(pathOf(e, name), func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error = %v, want one with %q", err, part)
		}
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestDefaultsNeedNoFileAndWriteNone(t *testing.T) {
	e := newEnv(t, "PORT", " ", "DEVSPACE_ALLOWED_ROOTS", ",")
	s, home := must(e.OpenSettings(io.Discard)).Settings(), e("HOME")
	equal(t, []any{s.Resource(), s.ControlPort}, []any{"http://127.0.0.1:7676/mcp", 7677})
	equal(t, s.HiddenPaths, []string{home + "/.devspace", home + "/.local/share/devspace"})
	equal(t, s.Limits, api.Limits{Processes: 32, OutputBytes: 64 << 20, StorageBytes: 1 << 30, OutputTTL: day, Runtime: 6 * time.Hour, Grace: 5 * time.Second, CheckpointBytes: 2 << 30})
	equal(t, s.Log, Log{Requests: true, ToolCalls: true, Audit: true})
	equal(t, s.Sandbox, api.Sandbox{})
	equal(t, len(must(os.ReadDir(home))), 0)
}

const originalConfig = `{
  "schemaVersion": 2, "host": "0.0.0.0", "port": 8000, "controlPort": 9000,
  "allowedRoots": ["~/code", "/srv/проект/"], "publicBaseUrl": "https://Dev.Example.com:443/mcp/", "allowedHosts": ["a.example:8443"],
  "stateDir": "/state", "userInstructionsPath": null, "skillPaths": ["/skills"], "disabledSkillPaths": [],
  "adminSkillsDir": "/admin", "projectDocFallbackFilenames": ["CLAUDE.md"], "widgets": "changes",
  "resources": {"maxProcessSessions": 4, "maxProcessOutputFileBytes": 1000, "maxProcessOutputStorageBytes": 2000,
    "completedProcessOutputTtlMs": 1500, "maxCommandRuntimeMs": 60000, "maxRequestBodyBytes": 65536}
}`

func TestTheOriginalsFileLoadsHoweverItWasSaved(t *testing.T) {
	for _, content := range []string{
		originalConfig,
		"\uFEFF" + strings.ReplaceAll(originalConfig, "\n", "\r\n"),
		must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(originalConfig)),
	} {
		e := newEnv(t)
		write(t, e, ConfigFile, content)
		s := must(e.Load())
		equal(t, []any{s.Host, s.Port, s.ControlPort, s.Origin(), s.StateDir, s.Widgets}, []any{"0.0.0.0", 8000, 9000, "https://dev.example.com", "/state", "changes"})
		equal(t, slices.Concat(s.AllowedRoots, s.AllowedHosts, s.Context.FallbackNames), []string{e("HOME") + "/code", "/srv/проект", "a.example", "CLAUDE.md"})
		equal(t, s.Limits, api.Limits{Processes: 4, OutputBytes: 1000, StorageBytes: 2000, OutputTTL: 1500 * time.Millisecond, Runtime: time.Minute, Grace: 5 * time.Second, CheckpointBytes: 2 << 30})
		equal(t, must(e.Form(nil)).Unknown, []string(nil))

		s = must(with(e, "PORT", "81", "DEVSPACE_ALLOWED_ROOTS", "/a, /b,/a", "DEVSPACE_MAX_COMMAND_RUNTIME_SECONDS", "7", "DEVSPACE_LOG_REQUESTS", "oFF").Load())
		equal(t, []any{s.Port, s.AllowedRoots, s.Limits.Runtime, s.Log.Requests}, []any{81, []string{"/a", "/b"}, 7 * time.Second, false})
	}
}

func TestValuesAtAndPastTheirLimits(t *testing.T) {
	for variable, c := range map[string]struct{ good, bad []string }{
		"PORT":                          {[]string{"1", "65534"}, []string{"0", "65535", "65536", "1.5", "x"}},
		"DEVSPACE_CONTROL_PORT":         {[]string{"65535"}, []string{"7676"}},
		"HOST":                          {[]string{"::", "[::1]", "localhost"}, []string{"http://a", "a b"}},
		"DEVSPACE_LOG_REQUESTS":         {[]string{"Yes", "0"}, []string{"maybe"}},
		"DEVSPACE_LOG_LEVEL":            {[]string{"silent", "WARN"}, []string{"loud"}},
		"DEVSPACE_RESULT_BYTES":         {[]string{"16000", "1048576"}, []string{"15999", "1048577"}},
		"DEVSPACE_COMMAND_WAIT_SECONDS": {[]string{"0", "40"}, []string{"-1", "41", "99999999999999999999"}},
		"DEVSPACE_SANDBOX_MEMORY":       {[]string{"6m", "1.5G"}, []string{"5m", "much", "-4g"}},
		"DEVSPACE_SANDBOX_CPUS":         {[]string{"0.5"}, []string{"0", "NaN"}},
		"DEVSPACE_EXEC_MODE":            {[]string{"container"}, []string{"docker"}},
		"DEVSPACE_ALLOWED_HOSTS":        {[]string{"a.example,[::1]:80"}, []string{"*", "https://a.example"}},
		"DEVSPACE_STATE_DIR":            {[]string{"relative", "~"}, []string{"~other/state"}},
		"DEVSPACE_DATABASE_URL":         {[]string{"postgresql:///x"}, []string{"mysql://u:hunter2@h/x"}},
		"DEVSPACE_PUBLIC_BASE_URL": {
			[]string{"http://localhost:1", "http://[::1]:1/", "https://a.example/mcp"},
			[]string{"http://a.example", "a.example", "https://a.example/x", "https://u:hunter2@a.example", "https://a.example?x", "https://a.example:0"},
		},
		"DEVSPACE_PROJECT_DOC_FALLBACK_FILENAMES": {[]string{"CLAUDE.md,.rules"}, []string{"../x", ".."}},
	} {
		for _, value := range c.good {
			if _, err := newEnv(t, variable, value).Load(); err != nil {
				t.Errorf("%s=%s: %v", variable, value, err)
			}
		}
		for _, value := range c.bad {
			if _, err := newEnv(t, variable, value).Load(); err == nil || !strings.Contains(err.Error(), variable) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s=%s: %v", variable, value, err)
			}
		}
	}
}

func TestAMistakeInTheFileIsNamedWithItsLine(t *testing.T) {
	for content, want := range map[string][]string{
		"{\r\n\"port\": 1,\r\n}":   {"config.json line 3"},
		"{\n\"port\": 1\n":         {"line 2", "unexpected end"},
		"":                         {"line 1"},
		"[]":                       {"JSON object"},
		"null":                     {"JSON object"},
		"{\n\"schemaVersion\": 3}": {"line 2: schemaVersion"},
		"{\n\"resources\": 3}":     {"line 2", "resources must be an object"},
		"{\n\"port\": [1, 2],\n\"widgets\": true}":                                                   {"line 2: port", "line 3: widgets"},
		"{\"x\": {\"maxProcessSessions\": []},\n\"resources\": {\n\"maxProcessSessions\": 0}}":       {"line 3: resources.maxProcessSessions"},
		"{\"projects\": [{\"path\": \"/a\"},\n{\"path\": \"/b\",\n\"sandbox\": {\"mode\": \"x\"}}]}": {"line 3: projects.1.sandbox.mode"},
		"{\"projects\": [\n{\"sandbox\": {}}]}":                                                      {"line 2: projects.0.path"},
	} {
		e := newEnv(t)
		write(t, e, ConfigFile, content)
		_, err := e.Load()
		wantError(t, err, want...)
	}
}

func TestPolicyLaysAProjectsSandboxOverTheBuiltInRunnersOnly(t *testing.T) {
	e := newEnv(t, "DEVSPACE_SANDBOX_IMAGE", "base", "DEVSPACE_ALLOWED_ROOTS", "/code")
	target, link := must(filepath.EvalSymlinks(t.TempDir())), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(target, link); err != nil {
		t.Fatal(err)
	}
	write(t, e, ConfigFile, `{"projects": [
		{"path": "/code/a", "runner": "laptop", "sandbox": {"mode": "host", "network": "open"}},
		{"path": "/code/a/", "sandbox": {"mode": "container", "network": "none"}},
		{"path": "`+link+`", "sandbox": {"mode": "container"}}]}`)
	s := must(e.Load())
	equal(t, s.Policy(BuiltInRunner, "/code/a").Sandbox, api.Sandbox{Mode: "container", Network: "none", Image: "base"})
	equal(t, s.Policy("laptop", "/code/a").Sandbox, api.Sandbox{Mode: "container", Network: "open"})
	equal(t, s.Policy(BuiltInRunner, target).Sandbox.Mode, "container")
	equal(t, s.Policy(BuiltInRunner, "").Sandbox, api.Sandbox{Image: "base"})
	equal(t, s.Policy("laptop", "/code/ab"), api.Policy{Roots: []string{"/code"}, Context: s.Context, Limits: s.Limits})
}

func TestAFileThatCannotBeUsedIsGivenTheRightCause(t *testing.T) {
	deep := strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000)
	for content, want := range map[string]string{
		`{"schemaVersion": "2"}`:  "line 1: schemaVersion: must be a number without quotes, such as 2",
		`{"schemaVersion": 2.0}`:  "line 1: schemaVersion: must be a whole number, such as 2",
		`{"schemaVersion": [2]}`:  "line 1: schemaVersion: must be a whole number, such as 2",
		`{"schemaVersion": null}`: "line 1: schemaVersion: must be a whole number, such as 2",
		`{"schemaVersion": 3}`:    "line 1: schemaVersion: is 3, and this release reads 2",
		"{\n\"x\": " + deep + "}": "line 2: lists or objects are nested too deeply",
	} {
		e := newEnv(t)
		write(t, e, ConfigFile, content)
		write(t, e, AuthFile, content)
		_, err := e.Load()
		wantError(t, err, ConfigFile+" "+want)
		_, err = e.LoadSecrets()
		wantError(t, err, AuthFile+" "+want)
	}
}

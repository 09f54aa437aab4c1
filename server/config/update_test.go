package config

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func change(key string, items ...string) Change {
	return Change{Values: map[string][]string{key: items}}
}

func update(t *testing.T, e Env, c Change) {
	t.Helper()
	if err := e.Update(c); err != nil {
		t.Fatal(err)
	}
}

func stored(e Env) string {
	return strings.Join(strings.Fields(string(must(os.ReadFile(pathOf(e, ConfigFile))))), "")
}

func TestEveryKeyCanBeSetReadBackAndUnset(t *testing.T) {
	samples := map[string]string{
		"publicBaseUrl": "https://a.example", "tunnelMetricsUrl": "http://a.example", "oauth.resourceUrl": "https://a.example/v1/mcp",
		"runner.serverUrl": "http://a.example", "databaseUrl": "postgres://u:hunter2@h/d", "sandbox.memory": "512m",
		"sandbox.cpus": "1.5", "resources.commandWaitSeconds": "3", "resources.resultBytes": "20000",
		"notifyUrl": "https://u:hunter2@a.example/topic?auth=x",
	}
	byKind := map[Kind]string{Text: "a.example", List: "a.example", Path: "/a", Paths: "/a", Number: "2000"}
	for _, f := range Fields {
		if f.Key == "" {
			continue
		}
		value := byKind[f.Kind]
		if f.Kind == Choice {
			value = f.Choices[len(f.Choices)-1]
		} else if f.Kind == Boolean {
			value = map[string]string{"true": "false", "false": "true"}[f.Default]
		} else if sample, ok := samples[f.Key]; ok {
			value = sample
		}
		e := newEnv(t)
		before := must(e.Load())
		update(t, e, change(f.Key, value))
		got, shown := must(e.Form(before)).Value(f.Key), string(must(json.Marshal(must(e.Load()).Document())))
		want := []string{value}
		if f.Secret {
			want = nil
		} else if f.Key == "hiddenPaths" {
			got.Effective = got.Effective[:1] // the config and state folders follow
		}
		equal(t, []any{f.Key, got.Stored, got.Effective, got.Pending, strings.Contains(shown, value)}, []any{f.Key, want, want, f.Restart, !f.Secret})
		equal(t, must(with(e, f.Variable, value).Form(nil)).Value(f.Key).Locked, true)
		update(t, e, change(f.Key, ""))
		equal(t, must(e.Load()), before)
		equal(t, stored(e), `{"schemaVersion":2}`)
	}
}

func TestAnUpdateKeepsUnknownKeysAndALinkAndMendsAValue(t *testing.T) {
	e, dotfile := newEnv(t), filepath.Join(t.TempDir(), "devspace.json")
	write(t, e, ConfigFile, `{"port": "bad", "later": [12345678901234567890, "<é>"], "resources": {"more": 1}}`)
	if err := errors.Join(os.Rename(pathOf(e, ConfigFile), dotfile), os.Symlink(dotfile, pathOf(e, ConfigFile))); err != nil {
		t.Fatal(err)
	}
	update(t, e, change("port", "81"))
	equal(t, stored(e), `{"later":[12345678901234567890,"<é>"],"port":81,"resources":{"more":1},"schemaVersion":2}`)
	equal(t, must(e.Form(nil)).Unknown, []string{"later", "resources.more"})
	equal(t, must(os.Readlink(pathOf(e, ConfigFile))), dotfile)
	equal(t, must(os.Stat(dotfile)).Mode(), os.FileMode(0o600))

	write(t, e, ConfigFile, `{"port": 1,,}`)
	wantError(t, e.Update(change("port", "81")), "line 1")
	equal(t, stored(e), `{"port":1,,}`)
}

func TestAnUpdateIsAllOrNothingWithAnErrorForEachField(t *testing.T) {
	e := newEnv(t)
	write(t, e, ConfigFile, `{}`)
	err := e.Update(Change{Values: map[string][]string{
		"widgets": {"off"}, "port": {"0"}, "allowedRoots": {"relative"}, "nonsense": nil, "PORT": {"1"}, "DEVSPACE_RUNNER_TOKEN": {"x"},
	}})
	errs, _ := errors.AsType[FieldErrors](err)
	equal(t, len(errs), 5)
	wantError(t, err, "allowedRoots: \"relative\"", "its key is port", "only in the environment")
	wantError(t, e.Update(Change{Values: map[string][]string{"controlPort": {"7676"}, "allowedRoots": {"/a"}}}), "controlPort: ")
	equal(t, stored(e), `{}`)
}

func TestWritersLoseNothingOfEachOther(t *testing.T) {
	e := newEnv(t)
	revision := must(e.Form(nil)).Revision
	var won atomic.Int32
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			c := change("widgets", "off")
			c.Revision = revision
			if err := e.Update(c); err == nil {
				won.Add(1)
			} else if !errors.Is(err, ErrConflict) {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	equal(t, won.Load(), int32(1))
	for i := range int64(8) {
		writers.Go(func() {
			c := change("sandbox.mode", "container")
			c.Project = "/" + formatInt(i)
			equal(t, e.Update(c), nil)
		})
	}
	writers.Wait()
	equal(t, len(must(e.Load()).ProjectSandboxes), 8)
}

func TestAProjectsSettingsAreSetAndUnset(t *testing.T) {
	e := newEnv(t)
	values := map[string][]string{"sandbox.mode": {"container"}, "sandbox.memory": {"1g"}}
	update(t, e, Change{Project: "/a", Runner: "laptop", Values: values})
	equal(t, stored(e), `{"projects":[{"path":"/a","runner":"laptop","sandbox":{"memory":"1g","mode":"container"}}],"schemaVersion":2}`)
	equal(t, must(e.Load()).ProjectSandboxes[0].Values(), values)
	wantError(t, e.Update(Change{Project: "/a", Values: map[string][]string{"port": {"1"}}}), "one Project")
	update(t, e, Change{Project: "/a/", Runner: "laptop", Values: map[string][]string{"sandbox.mode": nil, "sandbox.memory": nil}})
	equal(t, stored(e), `{"schemaVersion":2}`)
}

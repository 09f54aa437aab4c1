package edit

// Most of this package is tested through runner/journal, which stores its plans and recovers them.

import (
	"bytes"
	"errors"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/checkpoint"
	"devspace/runner/files"
	"devspace/runner/patch"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// planned makes the files a and b, and a plan that changes both and adds c.
func planned(t *testing.T) (*files.Root, *Plan) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, errors.Join(err, os.WriteFile(dir+"/a", []byte("old\n"), 0o600), os.WriteFile(dir+"/b", []byte("old\n"), 0o600)))
	root, err := files.Open(dir, nil)
	must(t, err)
	t.Cleanup(func() { _ = root.Close() })
	p, err := patch.Parse("*** Begin Patch\n*** Add File: a\n+new\n*** Add File: b\n+new\n*** Add File: c\n+new\n*** End Patch")
	must(t, err)
	old := files.Hash([]byte("old\n"))
	prepared, err := Prepare(root, p, Options{IfMatch: api.Expected{ByPath: map[string]string{"a": old, "b": old, "c": ""}}})
	must(t, err)
	return root, prepared.Plan
}

func TestAFileSystemWithOnlyThePlainRename(t *testing.T) {
	defer func(original func(location, location, uint) error) { renameWith = original }(renameWith)
	renameWith = func(location, location, uint) error { return unix.EINVAL }
	for edited, want := range map[string]map[string]string{
		"other": {"a": "new\n", "b": "new\n", "c": "new\n", "other": "mine\n"},
		"b":     {"a": "old\n", "b": "mine\n"},
		"c":     {"a": "old\n", "b": "old\n", "c": "mine\n"},
	} {
		root, plan := planned(t)
		must(t, os.WriteFile(filepath.Join(root.Dir(), edited), []byte("mine\n"), 0o600))
		run := plan.Transaction(root, "test", slog.New(slog.DiscardHandler), func(_, _ string) {})
		if err := run.Run(); api.CodeOf(err) == api.VersionConflict {
			must(t, run.Rollback())
		} else {
			must(t, errors.Join(err, run.Cleanup()))
		}
		run.Close()
		entries, err := os.ReadDir(root.Dir())
		must(t, err)
		got := map[string]string{}
		for _, entry := range entries {
			content, err := os.ReadFile(filepath.Join(root.Dir(), entry.Name()))
			must(t, err)
			got[entry.Name()] = string(content)
		}
		if !maps.Equal(got, want) {
			t.Errorf("with %s edited: got %q, want %q", edited, got, want)
		}
	}
}

func TestEveryPartOfAStoredPlanIsTorn(t *testing.T) {
	_, plan := planned(t)
	var stored bytes.Buffer
	must(t, plan.Encode(&stored))
	whole := stored.Bytes()
	for size := range whole {
		zeroed := append(bytes.Clone(whole[:size]), make([]byte, len(whole)-size)...)
		for _, data := range [][]byte{whole[:size], zeroed} {
			if _, err := Decode(data); !errors.Is(err, ErrIncomplete) {
				t.Fatalf("%q: %v", data, err)
			}
		}
	}
}

// Every later release must read this.
func TestFormatOne(t *testing.T) {
	const a, b = "sha256:87428fc522803d31065e7bce3cf03fe475096631e5e07bbd7a0fde60c4cf25c7", "sha256:0263829989b6fd954f72baaf2fc64bc2e2f01d692d4de72986ea808f6e99813f"
	plan, err := Decode([]byte(`{"format":1,"root":"/p","rootInode":2,"steps":[{"path":"f","home":".",` +
		`"before":{"kind":"file","hash":"` + a + `","mode":420},"after":{"kind":"file","hash":"` + b + `","mode":493}}],` +
		`"sizes":{"` + a + `":2,"` + b + `":2}}` + "\nb\na\n"))
	must(t, err)
	want := []checkpoint.Edit{{
		Path:   "f",
		Before: checkpoint.Version{Kind: checkpoint.Regular, Mode: 0o644, Content: []byte("a\n")},
		After:  checkpoint.Version{Kind: checkpoint.Regular, Mode: 0o755, Content: []byte("b\n")},
	}}
	if got := plan.Edits(); !reflect.DeepEqual(got, want) || plan.Root != "/p" {
		t.Errorf("got %+v in %s", got, plan.Root)
	}
}

package files

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"devspace/runner/api"
)

// room is the budget of a call in tests that do not choose their own.
const room = 48_000

type tree map[string]string

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %.600v\nwant %.600v", what, any(got), any(want))
	}
}

// folder makes a link-free temporary folder that holds files.
func folder(t testing.TB, files tree) string {
	t.Helper()
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	write(t, dir, files)
	return dir
}

func write(t testing.TB, dir string, files tree) {
	t.Helper()
	for name, text := range files {
		check(t, os.MkdirAll(filepath.Dir(dir+"/"+name), 0o755))
		check(t, os.WriteFile(dir+"/"+name, []byte(text), 0o644))
	}
}

func link(t testing.TB, dir string, targets tree) {
	t.Helper()
	for name, target := range targets {
		check(t, os.Symlink(target, dir+"/"+name))
	}
}

func open(t testing.TB, dir string, hidden ...string) *Root {
	t.Helper()
	root, err := Open(dir, hidden)
	check(t, err)
	t.Cleanup(func() { check(t, root.Close()) })
	return root
}

func project(t testing.TB, files tree) *Root {
	t.Helper()
	return open(t, folder(t, files))
}

func read(t testing.TB, root *Root, window api.FileWindow) api.FileItem {
	return Read(t.Context(), []api.FileWindow{window}, room, root.Source)[0]
}

func inspect(t testing.TB, root *Root, search api.Search) api.SearchItem {
	return must(Inspect(t.Context(), root, []api.Search{search}, room))[0]
}

// outcome is an item's text, or its error code.
func outcome(text *string, err *api.ItemError) string {
	if err != nil {
		return string(err.Code)
	}
	return *text
}

func content(t testing.TB, root *Root, path string) string {
	item := read(t, root, api.FileWindow{Path: path})
	return outcome(item.Content, item.Error)
}

func searched(t testing.TB, root *Root, search api.Search) string {
	item := inspect(t, root, search)
	return outcome(item.Result, item.Error)
}

func grepFor(pattern string) api.Search { return api.Search{Operation: api.Grep, Pattern: pattern} }

func globFor(pattern, path string) api.Search {
	return api.Search{Operation: api.Glob, Pattern: pattern, Path: path}
}

func utf16(order unicode.Endianness, text string) string {
	return must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text))
}

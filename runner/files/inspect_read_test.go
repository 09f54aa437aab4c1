package files

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/seen"
)

func TestInspectReadsAsReadDoes(t *testing.T) {
	files := tree{
		"crlf": "a\r\nb\r\nc", "cr": "a\rb\rc\r", "empty": "", "utf16": utf16(unicode.LittleEndian, "é\nü\n"),
		"invalid": "a\n\xff\n", "binary": "a\x00b", "dir/f": "", "long": strings.Repeat("line\n", 900),
	}
	root := project(t, files)
	for _, name := range []string{"crlf", "cr", "empty", "utf16", "invalid", "binary", "dir", "long", "missing", "../out"} {
		for _, window := range []api.FileWindow{{Path: name}, {Path: name, Offset: 2, Limit: 1}, {Path: name, Offset: 5000}} {
			want := read(t, root, window)
			got := inspect(t, root, api.Search{Operation: api.Read, Path: name, Offset: window.Offset, Limit: window.Limit})
			if outcome(got.Result, got.Error) != outcome(want.Content, want.Error) ||
				!reflect.DeepEqual(got.PageInfo, want.PageInfo) || got.Truncated != (want.NextOffset != 0) {
				t.Errorf("%+v gave %+v, want %+v", window, got, want)
			}
		}
	}
}

func TestInspectSendsAnImageToReadFiles(t *testing.T) {
	var picture bytes.Buffer
	check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 1, 1))))
	item := inspect(t, project(t, tree{"p.png": picture.String()}), api.Search{Operation: api.Read, Path: "p.png"})
	if item.Error == nil || !strings.Contains(item.Error.Message, "read_files") {
		t.Errorf("got %+v", item)
	}
}

func TestAReadInsideInspectKeepsTheEncodingThatTheChatGave(t *testing.T) {
	root := project(t, tree{"old.txt": "caf\xe9\n"})
	root.Seen = seen.NewMemory(10).Of("chat")
	window := api.FileWindow{Path: "old.txt", Encoding: "windows-1252"}
	root.RememberRead(window, read(t, root, window))
	readAgain := func() []string {
		item := inspect(t, root, api.Search{Operation: api.Read, Path: "old.txt"})
		last, _ := root.Seen.Get("old.txt")
		return []string{*item.Result, item.Encoding, last.Encoding}
	}
	equal(t, "unchanged", strings.Join(readAgain(), "|"), "café\n|windows-1252|windows-1252")
	check(t, os.WriteFile(filepath.Join(root.Dir(), "old.txt"), []byte("café\n"), 0o644))
	equal(t, "converted by the user", strings.Join(readAgain(), "|"), "café\n||")
}

func TestReadsAndSearchesShareTheRoom(t *testing.T) {
	root := project(t, tree{"lines": strings.Repeat("a \"line\"\n", 900), "wide": strings.Repeat("x", 50_000) + "\nend\n"})
	searches := []api.Search{grepFor("line"), {Operation: api.Read, Path: "lines"}, {Operation: api.Read, Path: "wide"}}
	for room := 7000; room < 9000; room += 97 {
		items := must(Inspect(t.Context(), root, searches, room))
		if size := clip.JSONSize(items); size > room || len(items[2].CutLines) != 1 || *items[0].Result == "" {
			t.Fatalf("in %d bytes: %d bytes, %+v", room, size, items)
		}
		equal(t, "the next line", items[1].NextOffset, strings.Count(*items[1].Result, "\n")+1)
	}
}

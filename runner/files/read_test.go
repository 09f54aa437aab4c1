package files

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"devspace/runner/api"
)

func TestReadShowsAFileAsItWasSaved(t *testing.T) {
	for _, c := range []struct {
		raw, text, encoding string
		lines               int
	}{
		{"", "", "", 0},
		{"\n", "\n", "", 1},
		{"a\r\nb\nc", "a\r\nb\nc", "", 3},
		{"\uFEFF", "", "", 0},
		{"\uFEFFhé\n", "hé\n", "", 1},
		{"\uFEFFcaf\xe9\n", "caf\uFFFD\n", invalidUTF8, 1},
		{"\xff", "\uFFFD", invalidUTF8, 1},
		{"ｆull width\n", "ｆull width\n", "", 1},
		{"GIF89a is only a word here\n", "GIF89a is only a word here\n", "", 1},
		{utf16(unicode.LittleEndian, "hé\r\n😀\uFFFD"), "hé\r\n😀\uFFFD", "", 2},
		{utf16(unicode.BigEndian, "Ċ\n"), "Ċ\n", "", 1},
		{utf16(unicode.LittleEndian, "a") + "b", "a\uFFFD", invalidUTF8, 1},
	} {
		item := read(t, project(t, tree{"файл.png": c.raw}), api.FileWindow{Path: "файл.png"})
		equal(t, c.raw, outcome(item.Content, item.Error), c.text)
		equal(t, c.raw, fmt.Sprint(item.Encoding, *item.TotalLines, item.NextOffset), fmt.Sprint(c.encoding, c.lines, 0))
		equal(t, c.raw, item.Version.ContentHash, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(c.raw))))
		text, valid := Text([]byte(c.raw))
		equal(t, c.raw, fmt.Sprint(text, valid), fmt.Sprint(c.text, c.encoding == ""))
	}
}

func TestWindows(t *testing.T) {
	root := project(t, tree{"f": "1\n2\n3", "long": strings.Repeat("x\n", 401)})
	for _, c := range []struct {
		window api.FileWindow
		text   string
		next   int
	}{
		{api.FileWindow{Path: "f", Offset: 2, Limit: 1}, "2\n", 3},
		{api.FileWindow{Path: "f", Offset: 2, Limit: 2}, "2\n3", 0},
		{api.FileWindow{Path: "f", Offset: 4}, "", 0},
		{api.FileWindow{Path: "f", Offset: 1 << 40}, "", 0},
		{api.FileWindow{Path: "long"}, strings.Repeat("x\n", 400), 401},
		{api.FileWindow{Path: "long", Offset: 2}, strings.Repeat("x\n", 400), 0},
	} {
		item := read(t, root, c.window)
		equal(t, fmt.Sprint(c.window), fmt.Sprint(*item.Content, item.NextOffset), fmt.Sprint(c.text, c.next))
	}
}

func TestBatchesPageToTheWholeFiles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	files, joined := tree{}, tree{}
	var windows []api.FileWindow
	for _, longest := range []int{3, 50, 200, 200, 3000, 9000, 23_000, 23_000} {
		var text strings.Builder
		for text.Len() < 200_000 {
			text.WriteString(strings.Repeat("é", random.IntN(longest)) + []string{"\n", "\r\n"}[random.IntN(2)])
		}
		windows = append(windows, api.FileWindow{Path: fmt.Sprint(len(files)), Limit: 2000})
		files[fmt.Sprint(len(files))] = text.String()
	}
	root := project(t, files)
	for len(windows) > 0 {
		items, size := Read(t.Context(), windows, room, root.Source), 0
		windows = nil
		for _, item := range items {
			joined[item.Path] += *item.Content
			if size += len(*item.Content); item.NextOffset > 0 {
				windows = append(windows, api.FileWindow{Path: item.Path, Offset: item.NextOffset, Limit: 2000})
			}
		}
		if size == 0 || size > room {
			t.Fatalf("a call gave %d bytes", size)
		}
	}
	for name, text := range files {
		equal(t, name, joined[name], text)
	}
}

func TestSmallItemsComeWholeAndLargeOnesSplitTheRest(t *testing.T) {
	line := strings.Repeat("y", 99) + "\n"
	root := project(t, tree{"large": strings.Repeat(line, 400), "small": strings.Repeat(line, 80)})
	items := Read(t.Context(), []api.FileWindow{{Path: "large"}, {Path: "missing"}, {Path: "large"}, {Path: "small"}},
		room, root.Source)
	equal(t, "next offsets", fmt.Sprint(items[0].NextOffset, items[2].NextOffset, items[3].NextOffset), "195 195 0")
	equal(t, "failed item", items[1].Error.Code, api.NotFound)
}

func TestOnlyALineThatFitsNoPageIsCut(t *testing.T) {
	fits := strings.Repeat("x", room-200) + "\n"
	root := project(t, tree{"fits": strings.Repeat("a", 200) + "\n" + fits})
	equal(t, "put off", read(t, root, api.FileWindow{Path: "fits"}).NextOffset, 2)
	equal(t, "whole", *read(t, root, api.FileWindow{Path: "fits", Offset: 2}).Content, fits)

	for _, long := range []string{strings.Repeat("x", room-100), strings.Repeat("x", lineBuffer(room)-1),
		strings.Repeat("€", 700_000)} {
		write(t, root.Dir(), tree{"f": "a\n" + long + "\r\nb\n" + long + "xx"})
		item := read(t, root, api.FileWindow{Path: "f"})
		text := *item.Content
		equal(t, "cut lines", fmt.Sprint(item.CutLines, item.NextOffset, item.Encoding), fmt.Sprint([]int{2, 4}, 0, ""))
		if !strings.HasPrefix(text, "a\n"+long[:40_000]) || !strings.Contains(text, "\r\nb\n") ||
			len(text) > room || !utf8.ValidString(text) {
			t.Errorf("%d bytes: %.50q", len(text), text)
		}
	}
}

func TestHugeFilesAreReadByWindow(t *testing.T) {
	text := strings.Repeat("123456789012345\n", maxWholeBytes/16)
	root := project(t, tree{"whole": text, "huge": text + "\xe9",
		"wide": utf16(unicode.LittleEndian, text[:maxWholeBytes/2]+"é\n")})
	equal(t, "at the limit", *read(t, root, api.FileWindow{Path: "whole"}).TotalLines, 1<<20)

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	item := read(t, root, api.FileWindow{Path: "huge", Offset: 1 << 20})
	runtime.ReadMemStats(&after)
	equal(t, "tail", *item.Content+item.Encoding, "123456789012345\n\uFFFD"+invalidUTF8)
	equal(t, "no version or total", item.Version == nil && item.TotalLines == nil, true)
	equal(t, "constant memory", after.TotalAlloc-before.TotalAlloc < 1<<20, true)
	equal(t, "UTF-16", *read(t, root, api.FileWindow{Path: "wide", Offset: 1<<19 + 1}).Content, "é\n")

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	equal(t, "out of time",
		Read(ended, []api.FileWindow{{Path: "huge", Offset: 1 << 20}}, room, root.Source)[0].Error.Code, api.Unreadable)

	write(t, root.Dir(), tree{"sparse": ""})
	check(t, os.Truncate(root.Dir()+"/sparse", 1<<30))
	equal(t, "binary", content(t, root, "sparse"), "binary_file")
}

func TestImagesAndBinaries(t *testing.T) {
	picture := image.NewGray(image.Rect(0, 0, 2, 2))
	var asPNG, asJPEG, asGIF bytes.Buffer
	check(t, png.Encode(&asPNG, picture))
	check(t, jpeg.Encode(&asJPEG, picture, nil))
	check(t, gif.Encode(&asGIF, picture, nil))
	padded := asPNG.String() + strings.Repeat("\x00", maxImageBytes-asPNG.Len())
	const webp = "RIFF\x1a\x00\x00\x00WEBPVP8L\x0d\x00\x00\x00\x2f\x00\x00\x00\x10\x07\x10\x11\x11\x88\x88\xfe\x07\x00"
	for raw, mime := range map[string]string{
		asPNG.String(): "image/png", asJPEG.String(): "image/jpeg", asGIF.String(): "image/gif", webp: "image/webp",
		padded: "image/png", padded + "\x00": "", asPNG.String()[:12]: "", "\x7fELF\x00": "", "h\x00i\x00": "",
	} {
		item := read(t, project(t, tree{"f": raw}), api.FileWindow{Path: "f"})
		equal(t, "type", item.MimeType, mime)
		equal(t, "a version and no text", item.Version != nil && item.Content == nil, true)
		if mime == "" {
			equal(t, "code", item.Error.Code, api.BinaryFile)
		} else {
			equal(t, "bytes", string(item.Image), raw)
		}
	}
}

func TestItemErrors(t *testing.T) {
	root := project(t, tree{"d/f": ""})
	for name, want := range map[string]api.Code{
		"missing": api.NotFound, "d/f/x": api.NotFound, root.Dir() + "/missing": api.NotFound,
		"d": api.IsDirectory, ".": api.IsDirectory, "../x": api.PathDenied,
	} {
		failure := read(t, root, api.FileWindow{Path: name}).Error
		equal(t, name, failure.Code, want)
		equal(t, "host path in "+failure.Message, strings.Contains(failure.Message, root.Dir()), false)
	}
}

func TestReadFromAnotherSource(t *testing.T) {
	bundled := fstest.MapFS{"d/f": {Data: []byte("text\n")}}
	windows := []api.FileWindow{{Path: "d/f"}, {Path: "d"}, {Path: "no"}}
	items := Read(t.Context(), windows, room, func(path string) (Source, error) {
		file, err := bundled.Open(path)
		return Source{File: file, Provenance: new(api.From(api.SourceBundled))}, err
	})
	equal(t, "item", *items[0].Content+items[0].Provenance.Source+items[0].Version.MtimeNs, "text\nbundled0")
	equal(t, "errors", fmt.Sprint(items[1].Error.Code, " ", items[2].Error.Code), "is_directory not_found")
}

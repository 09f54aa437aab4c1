package runner

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/files"
)

// plainPDF has no NUL, so nothing but its header tells it from a text file.
const plainPDF = `%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents 4 0 R
/Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length 37>> stream
BT /F1 12 Tf 20 100 Td (Rule 1) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
`

// wordFile has a paragraph for each rule, and an image of some size.
func wordFile(rules, imageBytes int) string {
	var file strings.Builder
	archive := zip.NewWriter(&file)
	part, _ := archive.Create("word/document.xml")
	for n := range rules {
		fmt.Fprintf(part, "<w:p><w:r><w:t>Rule %d</w:t></w:r></w:p>", n+1)
	}
	part, _ = archive.CreateHeader(&zip.FileHeader{Name: "word/media/image1.png"})
	_, _ = part.Write(make([]byte, imageBytes))
	_ = archive.Close()
	return file.String()
}

func TestDocumentsAreReadAndSearchedAsText(t *testing.T) {
	spec := wordFile(500, 0)
	e := newEditor(t, map[string]string{
		"spec.docx": spec, "a.pdf": plainPDF, "large.docx": wordFile(1, 17<<20), "cut.docx": spec[:100],
	})
	item := e.readWindow(api.FileWindow{Path: "spec.docx", Offset: 499, Limit: 1, LineNumbers: true})
	if *item.Content != "499\tRule 499\n" || item.NextOffset != 500 || *item.TotalLines != 500 ||
		item.ExtractedFrom != "docx" || item.Version.ContentHash != files.Hash([]byte(spec)) {
		t.Errorf("a window: %+v", item)
	}
	if item = e.read("large.docx"); *item.Content != "Rule 1\n" || item.Version != nil {
		t.Errorf("over 16 MiB: %+v", item)
	}
	if item = e.read("cut.docx"); item.Version == nil || !strings.Contains(item.Error.Message, `"cut.docx" is a damaged`) {
		t.Errorf("damaged: %+v", item)
	}
	for path, want := range map[string]string{"spec.docx": "spec.docx:1: Rule 1", "a.pdf": "a.pdf:2: Rule 1", ".": ""} {
		if got := *e.grep(api.Search{Path: path, Pattern: `Rule 1\b`}).Result; got != want {
			t.Errorf("grep in %s: %q", path, got)
		}
	}
}

func TestAPatchOnlyMovesOrDeletesADocument(t *testing.T) {
	documents := map[string]string{"a.docx": wordFile(1, 0), "a.pdf": plainPDF}
	e := newEditor(t, documents)
	for name, content := range documents {
		e.read(name)
		for _, body := range []string{
			"*** Update File: NAME\n@@\n-Rule 1\n+Rule 2", "*** Update File: NAME\n@@\n+Rule 2",
			"*** Add File: NAME\n+Rule 2", "*** Delete File: NAME\n*** Add File: NAME\n+Rule 2",
		} {
			err := e.patch(strings.ReplaceAll(body, "NAME", name))
			if api.CodeOf(err) != api.InvalidPatch || !strings.Contains(err.Error(), "text extracted from it") {
				t.Errorf("%s, %q: %v", name, body, err)
			}
		}
		_, err := e.send(api.PatchRequest{Replace: []api.Replacement{{Find: "Rule 1", With: "Rule 2", Count: 1, Path: name}}})
		if !strings.Contains(fmt.Sprint(err), "text extracted from it") {
			t.Errorf("replace in %s: %v", name, err)
		}
		e.must(e.patch("*** Update File: " + name + "\n*** Move to: old/" + name))
		e.holds("old/"+name, content)
		e.must(e.patch("*** Delete File: old/" + name))
	}
}

func TestANotebookReadsWithoutItsPlotsAndCanBePatched(t *testing.T) {
	plot := strings.Repeat("iVBORw0KGgo+", 200)
	cells := func(count int, plot string) string {
		cell := `{"outputs": [{"data": {"image/png": "` + plot + `"}}],` + "\n" + `"source": ["draw()"]},` + "\n"
		return "[\n" + strings.Repeat(cell, count) + `{"source": ["last()"]}]` + "\n"
	}
	long := cells(3, strings.Repeat(plot, 50))
	e := newEditor(t, map[string]string{
		"a.ipynb": long, "one-line.ipynb": strings.ReplaceAll(long, "\n", ""), "many.ipynb": cells(1000, plot),
	})
	for name, want := range map[string][]int{"a.ipynb": {2, 4, 6}, "one-line.ipynb": {1}} {
		if item := e.read(name); !slices.Equal(item.CutLines, want) || !json.Valid([]byte(*item.Content)) {
			t.Errorf("%s: lines %v cut in %.500s", name, item.CutLines, *item.Content)
		}
	}
	if item := e.readWindow(api.FileWindow{Path: "many.ipynb", Limit: 2000}); clip.JSONSize(item) > e.ws.Room() ||
		len(item.CutLines) != (item.NextOffset-1)/2 || item.NextOffset < 200 {
		t.Errorf("%d bytes, %d lines cut before line %d", clip.JSONSize(item), len(item.CutLines), item.NextOffset)
	}
	if item := e.readWindow(api.FileWindow{Path: "many.ipynb", Offset: 2, Limit: 1}); !strings.Contains(*item.Content, plot) {
		t.Errorf("a single line: %s", *item.Content)
	}
	e.must(e.patch("*** Update File: a.ipynb\n@@\n-{\"source\": [\"last()\"]}]\n+{\"source\": [\"end()\"]}]"))
	e.holds("a.ipynb", strings.Replace(long, "last()", "end()", 1))
}

func TestACutLineIsNotWrittenBackToANotebook(t *testing.T) {
	notebook := `{"image/png": "` + strings.Repeat("iVBORw0KGgo+", 200) + `"}` + "\n"
	e := newEditor(t, map[string]string{"a.ipynb": notebook})
	shown := strings.TrimSpace(*e.read("a.ipynb").Content)
	for _, body := range []string{
		"*** Add File: a.ipynb\n+" + shown, "*** Update File: a.ipynb\n+" + shown,
		"*** Add File: copy.ipynb\n+" + strings.Replace(shown, "…", `\u2026`, 1),
	} {
		e.refused(e.patch(body), api.InvalidPatch, "that data would be lost")
	}
	e.holds("a.ipynb", notebook)
	e.must(e.patch("*** Add File: notes.md\n+" + shown))
}

func TestTextUnderADocumentsNameStaysText(t *testing.T) {
	texts := map[string]string{
		"plain.pdf": "old\n", "plain.docx": "old\n", "note.pdf": "A PDF starts with %PDF-1.4.\nold\n",
		"stub.pdf": "%PDF-1.4\n1 0 obj <<>> endobj\nold\n%%EOF\n",
		"wide.pdf": "\xFF\xFEo\x00l\x00d\x00\n\x00", "wide.docx": "\xFE\xFF\x00o\x00l\x00d\x00\n",
	}
	e := newEditor(t, texts)
	if found := *e.grep(api.Search{Pattern: "^old$"}).Result; strings.Count(found, ": old") != len(texts) {
		t.Errorf("grep found %q", found)
	}
	for name := range texts {
		e.must(e.patch("*** Update File: " + name + "\n-old\n+new"))
		if item := e.read(name); item.Content == nil || !strings.Contains(*item.Content, "new\n") {
			t.Errorf("%s reads as %+v (%v)", name, item, item.Error)
		}
	}
}

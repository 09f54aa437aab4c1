package document_test

import (
	"archive/zip"
	"bytes"
	"compress/zlib"
	"fmt"
	"io"
	"strings"
	"testing"

	"devspace/runner/files/document"
)

// pdf makes a file with a page for each list of drawing commands. trailer is added to its trailer's entries.
func pdf(trailer string, pages ...string) []byte {
	objects := []string{"<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"}
	var kids strings.Builder
	for _, drawing := range pages {
		var packed bytes.Buffer
		packer, _ := zlib.NewWriterLevel(&packed, zlib.BestSpeed)
		_, _ = io.WriteString(packer, drawing)
		_ = packer.Close()
		fmt.Fprintf(&kids, "%d 0 R ", len(objects)+1)
		objects = append(objects,
			fmt.Sprintf("<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents %d 0 R"+
				"/Resources<</Font<</F1 3 0 R>>>>>>", len(objects)+2),
			fmt.Sprintf("<</Length %d/Filter/FlateDecode>>\nstream\n%s\nendstream", packed.Len(), packed.Bytes()))
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Kids[%s]/Count %d>>", kids.String(), len(pages))
	file, table := []byte("%PDF-1.4\n"), fmt.Appendf(nil, "xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		table = fmt.Appendf(table, "%010d 00000 n \n", len(file))
		file = fmt.Appendf(file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Appendf(file, "%strailer\n<</Size %d/Root 1 0 R%s>>\nstartxref\n%d\n%%%%EOF\n",
		table, len(objects)+1, trailer, len(file))
}

// printed returns the commands that draw lines of text.
func printed(lines ...string) string {
	return "BT /F1 10 Tf 12 TL 20 780 Td (" + strings.Join(lines, ") Tj T* (") + ") Tj ET"
}

// archive makes a zip from pairs of a name and its content.
func archive(pairs ...string) []byte {
	var file bytes.Buffer
	w := zip.NewWriter(&file)
	for ; len(pairs) > 0; pairs = pairs[2:] {
		entry, _ := w.CreateHeader(&zip.FileHeader{Name: pairs[0], Method: zip.Store})
		_, _ = io.WriteString(entry, pairs[1])
	}
	_ = w.Close()
	return file.Bytes()
}

// declared makes a docx whose main part claims the given header.
func declared(header zip.FileHeader, content string) []byte {
	var file bytes.Buffer
	w := zip.NewWriter(&file)
	header.Name, header.CompressedSize64 = "word/document.xml", uint64(len(content))
	entry, _ := w.CreateRaw(&header)
	_, _ = io.WriteString(entry, content)
	_ = w.Close()
	return file.Bytes()
}

func docx(body string, otherParts ...string) []byte {
	main := []string{"word/document.xml", "<w:document><w:body>" + body + "</w:body></w:document>"}
	return archive(append(main, otherParts...)...)
}

func run(text string) string       { return "<w:r><w:t>" + text + "</w:t></w:r>" }
func paragraph(text string) string { return "<w:p>" + run(text) + "</w:p>" }

func extract(t testing.TB, kind document.Kind, file []byte, lines int) (document.Text, error) {
	return document.Extract(t.Context(), kind, io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file))), lines)
}

func wantText(t *testing.T, kind document.Kind, file []byte, want string) document.Text {
	t.Helper()
	text, err := extract(t, kind, file, document.AllLines)
	if err != nil || string(text.Lines) != want || text.Partial {
		t.Fatalf("got %q (%v)\nwant %q", text.Lines, err, want)
	}
	return text
}

package document_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"devspace/runner/files/document"
)

func TestKindOf(t *testing.T) {
	for _, c := range []struct {
		name, start string
		want        document.Kind
	}{
		{"a.PDF", "%PDF-1.7\n1 0 obj <<>> stream", document.PDF},
		{"a.pdf", "\r\n%PDF-1.7\n" + strings.Repeat("1 0 obj 1 endobj\n", 500), document.PDF},
		{"a.pdf", "\x00\x00", document.PDF},
		{"download", "%PDF-1.7\n\x00", document.PDF},
		{"a.pdf", "version https://git-lfs.github.com/spec/v1\n", ""},
		{"a.pdf.tmpl", "%PDF-1.7\n", ""},
		{"仕様.docx", "PK\x03\x04\x00", document.Word},
		{"a.docx", "plain text", ""},
		{"a.zip", "PK\x03\x04\x00", ""},
	} {
		if got := document.KindOf(c.name, []byte(c.start)); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestAPDFGivesItsPages(t *testing.T) {
	file := pdf("", printed("Refunds take", "ten days."), "", printed("The end"))
	if text := wantText(t, document.PDF, file,
		"[Page 1]\nRefunds take\nten days.\n[Page 2 has no text]\n[Page 3]\nThe end\n"); text.Warning != "" {
		t.Error(text.Warning)
	}
	damaged := pdf("", printed("Left"), "BT /Gone 10 Tf (Lost) Tj ET")
	if text := wantText(t, document.PDF, damaged, "[Page 1]\nLeft\n[Page 2 has no text]\n"); text.Warning == "" {
		t.Error("no warning for a damaged page")
	}
}

func TestWithoutPdftotextTheErrorSaysWhatToInstall(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := extract(t, document.PDF, pdf("", printed("a")), 1); !strings.Contains(fmt.Sprint(err), "poppler-utils") {
		t.Error(err)
	}
}

const (
	richBody = `<w:p><w:pPr><w:pStyle w:val="berschrift2"/><w:tabs><w:tab w:pos="9"/></w:tabs></w:pPr>
<w:r><w:t>Rück</w:t></w:r><w:r><w:t>gabe &amp; 退款</w:t></w:r></w:p><w:p/>
<w:p><w:pPr><w:numPr><w:ilvl w:val="1"/></w:numPr></w:pPr><w:del><w:r><w:tab/><w:delText>ten</w:delText></w:r></w:del>
<w:ins><w:r><w:t>five</w:t><w:noBreakHyphen/><w:t>day</w:t><w:footnoteReference w:id="2"/></w:r></w:ins></w:p>
<w:p><w:r><w:instrText>PAGEREF x</w:instrText><w:t>a</w:t><w:tab/><w:t>b</w:t><w:br/><w:t>c</w:t></w:r></w:p>
<w:tbl><w:tr><w:tc><w:p><w:r><w:t>one</w:t></w:r></w:p><w:p><w:r><w:t>two</w:t></w:r></w:p></w:tc>
<w:tc><w:p/></w:tc></w:tr></w:tbl>
<w:p><mc:AlternateContent><mc:Choice><w:p><w:r><w:t>box</w:t></w:r></w:p></mc:Choice>
<mc:Fallback><w:p><w:r><w:t>box</w:t></w:r></w:p></mc:Fallback></mc:AlternateContent></w:p>`
	richStyles = `<w:styles><w:style w:styleId="berschrift2"><w:name w:val="heading 2"/></w:style></w:styles>`
	richNotes  = `<w:footnotes><w:footnote w:id="0"><w:p><w:r><w:separator/></w:r></w:p></w:footnote>
<w:footnote w:id="2"><w:p><w:r><w:t>Working days.</w:t></w:r></w:p></w:footnote></w:footnotes>`
)

func TestAWordFileGivesItsStructure(t *testing.T) {
	wantText(t, document.Word, docx(richBody, "word/styles.xml", richStyles, "word/footnotes.xml", richNotes),
		"## Rückgabe & 退款\n  - five-day[footnote 2]\na\tb\nc\n| one two | |\nbox\n[footnote 2]: Working days.\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().
		String(`<?xml version="1.0" encoding="UTF-16"?>` + paragraph("é"))
	wantText(t, document.Word, archive(`word\document2.xml`, wide), "é\n")
}

func TestALongDocumentIsExtractedOnlyAsFarAsWanted(t *testing.T) {
	t.Parallel()
	line := strings.Repeat("x", 110)
	for kind, file := range map[document.Kind][]byte{
		document.Word: docx(strings.Repeat(paragraph(line), 6000)),
		document.PDF:  pdf("", slices.Repeat([]string{printed(slices.Repeat([]string{line}, 60)...)}, 100)...),
	} {
		whole, err := extract(t, kind, file, document.AllLines)
		start, startErr := extract(t, kind, file, 5000)
		if err != nil || startErr != nil || whole.Partial || !start.Partial || len(start.Lines) == len(whole.Lines) ||
			!bytes.HasPrefix(whole.Lines, start.Lines) || bytes.Count(start.Lines, []byte("\n")) <= 5000 {
			t.Errorf("%s: %d of %d bytes (%v, %v)", kind, len(start.Lines), len(whole.Lines), startErr, err)
		}
	}
}

func TestADocumentWithoutTextNamesTheCause(t *testing.T) {
	t.Parallel()
	hash := "<" + strings.Repeat("ab", 32) + ">"
	password := "/ID[<01><01>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O" + hash + "/U" + hash + ">>"
	encryptedName, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String("EncryptedPackage")
	compound, good := "\xD0\xCF\x11\xE0"+strings.Repeat("\x00", 1020), docx(paragraph("text"))
	for i, c := range []struct {
		kind  document.Kind
		file  []byte
		cause string
	}{
		{document.PDF, pdf("", "0 0 9 9 re f"), "scanned"},
		{document.PDF, pdf(password, printed("a")), "password"},
		{document.PDF, pdf("", printed("a"))[:90], "damaged"},
		{document.PDF, make([]byte, 64<<20+1), "over 64 MiB"},
		{document.Word, docx("<w:p><w:r><w:drawing/></w:r></w:p>"), "only images"},
		{document.Word, []byte(compound + encryptedName), "password"},
		{document.Word, []byte(compound), "old binary format"},
		{document.Word, declared(zip.FileHeader{Flags: 1}, "?"), "password"},
		{document.Word, good[:len(good)/2], "damaged"},
		{document.Word, bytes.Replace(good, []byte("text"), []byte("tExt"), 1), "damaged"},
		{document.Word, docx("<w:p>" + run("unclosed")), "damaged"},
		{document.Word, archive("xl/workbook.xml", ""), "no Word document"},
		{document.Word, declared(zip.FileHeader{UncompressedSize64: 5 << 30}, ""), "unpack to more than 64 MiB"},
		{document.Word, declared(zip.FileHeader{UncompressedSize64: 9}, paragraph("longer than declared")), "damaged"},
		{document.Word, docx("<w:p" + strings.Repeat(" ", 3<<20) + "/>"), "over 2 MiB"},
		{document.Word, docx(strings.Repeat("<w:p>", 1001)), "1,000 deep"},
		{document.Word, docx("<w:p" + strings.Repeat(` a=""`, 1001) + "/>"), "1,000 attributes"},
		{document.Word, archive(slices.Repeat([]string{strings.Repeat("n", 1000), ""}, 2100)...), "too many entries"},
	} {
		_, err := extract(t, c.kind, c.file, 400)
		if problem, _ := errors.AsType[document.Problem](err); !strings.Contains(string(problem), c.cause) {
			t.Errorf("case %d: got %v, want %q", i, err, c.cause)
		}
	}
}

func TestPdftotextIsLimitedInMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("fills 256 MiB")
	}
	t.Parallel()
	// Each q saves a copy of the graphics state.
	_, err := extract(t, document.PDF, pdf("", strings.Repeat("q ", 2<<20)), 400)
	if !strings.Contains(fmt.Sprint(err), "256 MiB") {
		t.Error(err)
	}
}

// slowFile calls wait before each read.
type slowFile struct {
	*bytes.Reader
	wait func()
}

func (f slowFile) ReadAt(p []byte, offset int64) (int, error) {
	f.wait()
	return f.Reader.ReadAt(p, offset)
}

func TestAnExtractionMayTakeFifteenSeconds(t *testing.T) {
	for delay, want := range map[time.Duration]string{
		15*time.Second - time.Millisecond: "<nil>", 15*time.Second + time.Millisecond: "within 15 s",
	} {
		synctest.Test(t, func(t *testing.T) {
			file := slowFile{bytes.NewReader(docx(paragraph("text"))), sync.OnceFunc(func() { time.Sleep(delay) })}
			_, err := document.Extract(t.Context(), document.Word, io.NewSectionReader(file, 0, file.Size()), 1)
			if !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("after %s: got %v, want %s", delay, err, want)
			}
		})
	}
}

func cutEncoded(t testing.TB, notebook io.Reader) string {
	text, err := io.ReadAll(document.CutEncoded(notebook))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var plot = strings.Repeat("iVBORw0KGgo+/A9z", 700)

func TestOnlyLongBase64IsCut(t *testing.T) {
	cut := plot[:32] + document.CutMark
	for text, want := range map[string]string{
		`"image/png": "` + plot + `=\n",` + "\r\n":     `"image/png": "` + cut + `",` + "\r\n",
		`["` + plot + `","draw(é)","` + plot + `"]`:    `["` + cut + `","draw(é)","` + cut + `"]`,
		strings.Repeat(plot[:76]+`\n`, 50):             cut,
		plot[:1000] + `"` + plot[:999]:                 cut + `"` + plot[:999],
		strings.Repeat("3141592653", 500):              "",
		strings.Repeat(`Word\n`, 500):                  "",
		strings.Repeat("A long line of prose. ", 1000): "",
	} {
		if want == "" {
			want = text
		}
		if got := cutEncoded(t, strings.NewReader(text)); got != want {
			t.Errorf("got %.200q\nwant %.200q", got, want)
		}
	}
}

func FuzzCutEncoded(f *testing.F) {
	f.Add("\"" + plot[:2100] + "\",\n\"x\"\n")
	f.Add(strings.Repeat("1", 1000) + plot[:1000] + "\\\"é")
	f.Fuzz(func(t *testing.T, text string) {
		got := cutEncoded(t, strings.NewReader(text))
		if got != cutEncoded(t, iotest.OneByteReader(strings.NewReader(text))) {
			t.Error("the result depends on how the text arrives")
		}
		if strings.Count(got, "\n") != strings.Count(text, "\n") || got != text && !strings.Contains(got, document.CutMark) {
			t.Errorf("lines moved, or text changed without a mark: %q", got)
		}
	})
}

// checkExtraction fails unless a file gives whole lines of text, or a cause that the model can be told.
func checkExtraction(t *testing.T, kind document.Kind, file []byte) {
	text, err := extract(t, kind, file, document.AllLines)
	if _, named := errors.AsType[document.Problem](err); named {
		return
	}
	if err != nil || !bytes.HasSuffix(text.Lines, []byte("\n")) || kind == document.Word && !utf8.Valid(text.Lines) {
		t.Errorf("got %q (%v)", text.Lines, err)
	}
}

func FuzzWordParts(f *testing.F) {
	f.Add(richBody, richStyles, richNotes)
	f.Add("</w:tr><w:tr><w:tr>"+run("a"), "", "<w:comment w:id='1'>"+run("b")+"</w:comment>")
	f.Fuzz(func(t *testing.T, body, styles, notes string) {
		checkExtraction(t, document.Word, docx(body, "word/styles.xml", styles, "word/footnotes.xml", notes))
	})
}

func FuzzWordArchive(f *testing.F) {
	f.Add(docx(paragraph("a"), "word/styles.xml", richStyles))
	f.Add(declared(zip.FileHeader{Method: zip.Deflate, UncompressedSize64: 5 << 30}, "\x03\x00"))
	f.Add([]byte("\xD0\xCF\x11\xE0\x00"))
	f.Fuzz(func(t *testing.T, file []byte) { checkExtraction(t, document.Word, file) })
}

func FuzzPDF(f *testing.F) {
	f.Add(pdf("", printed("a", "b"), ""))
	f.Add([]byte("%PDF-"))
	f.Fuzz(func(t *testing.T, file []byte) { checkExtraction(t, document.PDF, file) })
}

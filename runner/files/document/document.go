// Package document gets the text out of PDF and Word files, and cuts the encoded data out of notebooks.
//
// The files are untrusted and may be built to unpack without end, so every reader is limited in time and in memory.
package document

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Kind is a format whose text has to be extracted.
type Kind string

// The kinds of document.
const (
	PDF  Kind = "pdf"
	Word Kind = "docx"
)

const (
	maxFileBytes = 64 << 20
	maxTextBytes = 8 << 20
	// wholeTextBytes is how much text is extracted even if fewer lines are wanted, so that most documents get a total.
	wholeTextBytes = 512 << 10
	timeout        = 15 * time.Second
	// SniffBytes is how much of a file KindOf looks at.
	SniffBytes = 8000
	// AllLines makes Extract go on to the end.
	AllLines = math.MaxInt
)

// Problem says why a document gives no text. It is written for the model, and follows the file's name in a sentence.
type Problem string

func (p Problem) Error() string { return string(p) }

const (
	errLargeFile Problem = "is a document over 64 MiB, which is too large to extract text from"
	errLongText  Problem = "holds more than 8 MiB of text, and only the lines before that can be read"
	errSlow      Problem = "is a document whose text could not be extracted that far within 15 s"
	errEncrypted Problem = "is an encrypted document that needs a password; ask the user for a copy without one"
)

// errEnough stops a reader that has produced the wanted lines.
var errEnough = errors.New("enough text")

// running limits the extractions that run at once, and so their memory.
var running = make(chan struct{}, 2)

// KindOf returns the kind of a file, given its name and its first SniffBytes, or "" if it is no document.
// Plain text under a document's name, such as an LFS pointer or a test's stub, is none.
func KindOf(name string, start []byte) Kind {
	start = start[:min(len(start), SniffBytes)]
	// The NULs of UTF-16 do not make it binary.
	isUTF16 := bytes.HasPrefix(start, []byte("\xFF\xFE")) || bytes.HasPrefix(start, []byte("\xFE\xFF"))
	extension, binary := strings.ToLower(path.Ext(name)), !isUTF16 && bytes.IndexByte(start, 0) >= 0
	switch {
	case extension == ".pdf" && (binary || isPlainPDF(start)), binary && bytes.HasPrefix(start, []byte(pdfHeader)):
		return PDF
	case binary && slices.Contains([]string{".docx", ".docm", ".dotx", ".dotm"}, extension):
		return Word
	}
	return ""
}

const pdfHeader = "%PDF-"

var pdfObject = regexp.MustCompile(`\d\s+\d+\s+obj\b`)

// isPlainPDF reports whether a start without a NUL is that of a PDF, and not text that only has its header.
// A PDF keeps its text in streams, so a whole file without one has nothing to extract.
func isPlainPDF(start []byte) bool {
	return bytes.Contains(start[:min(len(start), 1024)], []byte(pdfHeader)) && pdfObject.Match(start) &&
		(len(start) == SniffBytes || bytes.Contains(start, []byte("stream")))
}

// Text is what was extracted from a document, in lines that end with LF.
type Text struct {
	Lines []byte
	// Partial is set if extraction stopped early, with more than the wanted lines.
	Partial bool
	// Warning says why some text may be missing.
	Warning string
}

// Extract returns at least the first wantedLines of a document's text, if it has that many.
// A failure that the document causes is a Problem.
func Extract(ctx context.Context, kind Kind, file *io.SectionReader, wantedLines int) (Text, error) {
	if file.Size() > maxFileBytes {
		return Text{}, errLargeFile
	}
	select {
	case running <- struct{}{}:
		defer func() { <-running }()
	case <-ctx.Done():
		return Text{}, ctx.Err()
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errSlow)
	defer cancel()
	read := readPDF
	if kind == Word {
		read = readWord
	}
	out := output{wantedLines: wantedLines}
	err := read(ctx, file, &out)
	switch {
	case errors.Is(err, errEnough):
		out.Lines, out.Partial = out.Lines[:bytes.LastIndexByte(out.Lines, '\n')+1], true
	case err != nil && ctx.Err() != nil:
		return Text{}, context.Cause(ctx)
	case err != nil:
		return Text{}, err
	}
	return out.Text, nil
}

// output collects a document's text.
type output struct {
	Text
	lines, wantedLines int
}

// write adds text. It fails when the reader should stop.
func (o *output) write(text string) error {
	if len(o.Lines)+len(text) > maxTextBytes {
		return errLongText
	}
	o.Lines, o.lines = append(o.Lines, text...), o.lines+strings.Count(text, "\n")
	if o.lines > o.wantedLines && len(o.Lines) > wholeTextBytes {
		return errEnough
	}
	return nil
}

package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"devspace/runner/api"
	"devspace/runner/files/document"
	"devspace/runner/secret"
)

// readDocument returns a window of the text of a PDF or Word file.
func readDocument(
	ctx context.Context, item *api.FileItem, window api.FileWindow, room int, kind document.Kind, file *io.SectionReader,
	secrets *secret.Masker,
) (*page, error) {
	first, limit := windowLines(window)
	text, err := document.Extract(ctx, kind, file, min(first, document.AllLines-limit)+limit)
	if err != nil {
		return nil, explainDocument(window.Path, err)
	}
	text.Lines = secrets.Mask(text.Lines)
	item.ExtractedFrom, item.Warning = string(kind), text.Warning
	if !text.Partial {
		item.TotalLines = new(countLines(text.Lines, '\n'))
	}
	return readPage(ctx, bufio.NewReaderSize(bytes.NewReader(text.Lines), lineBuffer(room)), '\n', window, room)
}

// searchDocument searches the text of a PDF or Word file. It returns errBinary for any other file.
func (s *scanner) searchDocument(ctx context.Context, name string, out *result) error {
	file, info, err := s.root.OpenFile(name)
	if err != nil {
		return err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, document.SniffBytes))
	if err != nil {
		return err
	}
	kind := document.KindOf(name, start)
	if kind == "" {
		return errBinary
	}
	text, err := document.Extract(ctx, kind, io.NewSectionReader(file, 0, info.Size()), document.AllLines)
	if err != nil {
		return explainDocument(name, err)
	}
	s.fd, s.file = int(file.Fd()), matchedFile{target: name}
	s.path, s.out, s.lineNumber, s.atEOF = name, out, 1, true
	if s.searchLines(ctx, s.root.Secrets.Mask(text.Lines)); s.matches > 0 {
		out.counts = append(out.counts, fileCount{name, s.matches})
	}
	out.incomplete = ctx.Err() != nil
	return nil
}

func explainDocument(name string, err error) error {
	if problem, ok := errors.AsType[document.Problem](err); ok {
		return api.Errorf(api.BinaryFile, "%s %s.", subject(name), problem)
	}
	return err
}

// cutsEncodedData reports whether a window is of a notebook. A read of a single line is the way to see it whole.
func cutsEncodedData(window api.FileWindow) bool {
	return document.IsNotebook(window.Path) && window.Limit != 1
}

// lostEncodedData reports whether a line of the page had a notebook's encoded data cut out.
func (p *page) lostEncodedData(line []byte) bool {
	return p.notebook && bytes.Contains(line, []byte(document.CutMark))
}

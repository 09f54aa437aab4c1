package files

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"golang.org/x/sys/unix"
	"golang.org/x/text/transform"

	"devspace/runner/api/clip"
	"devspace/runner/files/charset"
	"devspace/runner/files/document"
	"devspace/runner/files/match"
	"devspace/runner/secret"
	"devspace/runner/source"
)

const (
	// chunkBytes is small enough to stay in the processor's cache.
	chunkBytes = 128 << 10
	// A line longer than maxLineBytes is searched in pieces that overlap.
	maxLineBytes = 4 << 20
	overlapBytes = 64 << 10
	shownRunes   = 500
)

var (
	newline   = []byte{'\n'}
	errBinary = errors.New("binary file")
	chunks    = sync.Pool{New: func() any { return new([chunkBytes]byte) }}
)

// scanner searches one file at a time, in bounded memory.
type scanner struct {
	root         *Root
	matcher      *match.Matcher
	contextLines int
	// countOnly is set, for all scanners of a search, once no more lines are wanted.
	countOnly *atomic.Bool
	// seeksMarker means that the pattern names the marker of a hidden secret, which no file on disk holds.
	seeksMarker bool
	// asRead is the result's field of that name.
	asRead bool
	// symbol is set if the search is for the definitions of a name.
	symbol *source.Query

	path       string
	fd         int
	file       matchedFile
	out        *result
	text       io.Reader
	buffered   []byte // read and not yet searched; always at the start of its array
	atEOF      bool
	matches    int
	lineNumber int    // of the next line
	before     []line // the latest lines, kept as context in case a match comes next
	afterLeft  int    // the context lines still to show after the last match
}

// preadReader reads a file descriptor with pread, which fails instead of blocking if the file is a FIFO.
type preadReader struct {
	fd     int
	offset int64
}

func (d *preadReader) Read(p []byte) (int, error) {
	n, err := RetryEINTR(func() (int, error) { return unix.Pread(d.fd, p, d.offset) })
	if err != nil {
		return 0, err
	}
	if d.offset += int64(n); n == 0 {
		return 0, io.EOF
	}
	return n, nil
}

func (s *scanner) searchAll(ctx context.Context, files []walkedPath, out *result) {
	search := s.search
	if s.symbol != nil {
		search = s.searchSymbol
	}
	for _, file := range files {
		if ctx.Err() != nil || isIOError(search(ctx, file, out)) {
			out.incomplete = true
		}
	}
}

// search masks only a file that has a match as it is on disk, so that hiding secrets does not slow a search down.
func (s *scanner) search(ctx context.Context, file walkedPath, out *result) error {
	if s.root.Secrets != nil && !s.seeksMarker {
		probe := result{full: true}
		if err := s.scan(ctx, file, nil, &probe); err != nil || s.matches == 0 {
			out.incomplete = out.incomplete || probe.incomplete
			return err
		}
	}
	return s.scan(ctx, file, s.root.Secrets, out)
}

func (s *scanner) scan(ctx context.Context, file walkedPath, secrets *secret.Masker, out *result) error {
	fd, err := openNoLinks(s.root.fd, file.target, fileFlags)
	if err != nil {
		return err
	}
	defer CloseFD(fd)
	s.fd, s.file = fd, matchedFile{target: file.target}
	chunk := chunks.Get().(*[chunkBytes]byte)
	defer chunks.Put(chunk)
	s.path, s.out, s.lineNumber, s.before, s.afterLeft = file.path, out, 1, nil, 0
	s.text, s.buffered, s.matches = secrets.Reader(file.target, &preadReader{fd: fd}), chunk[:0], 0
	declared := s.charset(file)
	if err = s.refill(0); err == nil && (declared != nil || charset.HasBOM(s.buffered)) {
		s.text = secrets.Reader(file.target, transform.NewReader(&preadReader{fd: fd}, declared.NewDecoder()))
		err = s.refill(len(s.buffered))
	}
	if err == nil && (isBinary(s.buffered) || document.KindOf(file.target, s.buffered) != "") {
		return errBinary
	}
	if err == nil && bytes.IndexByte(s.buffered, '\n') < 0 {
		err = s.splitAtCR(ctx, fd, declared, secrets)
	}
	for err == nil && len(s.buffered) > 0 && ctx.Err() == nil {
		if s.atEOF {
			s.searchLines(ctx, s.buffered)
			break
		}
		switch whole := bytes.LastIndexByte(s.buffered, '\n') + 1; {
		case whole > 0:
			s.searchLines(ctx, s.buffered[:whole])
			err = s.refill(whole)
		case cap(s.buffered) < maxLineBytes:
			s.buffered = append(make([]byte, 0, 2*cap(s.buffered)), s.buffered...)
			err = s.refill(0)
		default:
			err = s.searchLongLine(ctx)
		}
	}
	out.incomplete = out.incomplete || ctx.Err() != nil
	if s.matches > 0 {
		out.counts = append(out.counts, fileCount{file.path, s.matches})
	}
	return err
}

// splitAtCR starts the file again with an LF after each CR, if CR is what ends its lines.
func (s *scanner) splitAtCR(ctx context.Context, fd int, declared *charset.Charset, secrets *secret.Masker) error {
	separator, err := findSeparator(ctx, &preadReader{fd: fd})
	if ctx.Err() != nil {
		return nil // the caller marks the result as incomplete
	}
	if err != nil || separator != '\r' {
		return err
	}
	s.text = transform.NewReader(&preadReader{fd: fd}, transform.Chain(declared.NewDecoder(), addLF{}))
	s.text = secrets.Reader(s.file.target, s.text)
	return s.refill(len(s.buffered))
}

// refill drops the first used bytes of the buffer, and reads until it is full or the file ends.
func (s *scanner) refill(used int) error {
	buffer := s.buffered[:cap(s.buffered)]
	kept := copy(buffer, s.buffered[used:])
	n, err := io.ReadFull(s.text, buffer[kept:])
	s.buffered = buffer[:kept+n]
	if s.atEOF = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); s.atEOF {
		return nil
	}
	return err
}

func (s *scanner) searchLines(ctx context.Context, text []byte) {
	at := 0
	for hit := range s.matcher.Lines(ctx, text) {
		if s.matches++; s.wantsLines() {
			s.skip(text[at:hit.Start])
			s.addMatch(excerpt(hit.Text, hit.From, hit.To))
		}
		at = hit.Next
	}
	// At the end of the file, lines need no counting unless context is still to be shown.
	if (!s.atEOF || s.afterLeft > 0) && s.wantsLines() && ctx.Err() == nil {
		s.skip(text[at:])
	}
}

// searchLongLine searches a line that overflows the largest buffer.
func (s *scanner) searchLongLine(ctx context.Context) error {
	start := bytes.Clone(s.buffered[:2*shownRunes*utf8.UTFMax])
	var shown string
	for first := true; ctx.Err() == nil; first = false {
		piece, _, last := bytes.Cut(s.buffered, newline)
		used := min(len(piece)+1, len(s.buffered))
		if last = last || s.atEOF; !last {
			piece = clip.Head(piece, len(piece)-1)
			used = len(clip.Head(piece, len(piece)-overlapBytes))
		}
		if shown == "" {
			if hit, ok := s.matcher.Piece(ctx, piece, first, last); ok {
				shown = excerpt(hit.Text, hit.From, hit.To)
			}
		}
		if err := s.refill(used); err != nil {
			return err
		}
		if last {
			break
		}
	}
	if shown == "" {
		s.skip(start)
	} else if s.matches++; s.wantsLines() {
		s.addMatch(shown)
	}
	return nil
}

func (s *scanner) wantsLines() bool { return !s.out.full && !s.countOnly.Load() }

// addMatch adds a matching line, after its leading context.
func (s *scanner) addMatch(text string) {
	for _, l := range s.before {
		s.out.add(l)
	}
	s.out.add(line{shownName(s.path) + ":" + strconv.Itoa(s.lineNumber) + ": " + text, matched, s.matchedFile()})
	s.lineNumber, s.before, s.afterLeft = s.lineNumber+1, s.before[:0], s.contextLines
}

// skip moves over whole lines that do not match. Their first and last lines become context.
func (s *scanner) skip(text []byte) {
	for ; s.afterLeft > 0 && len(text) > 0; s.afterLeft-- {
		var first []byte
		first, text, _ = bytes.Cut(text, newline)
		s.out.add(s.contextLine(first, contextAfter))
	}
	tail := len(text)
	for n := 0; n < s.contextLines && tail > 0; n++ {
		tail = bytes.LastIndexByte(text[:tail-1], '\n') + 1
	}
	s.lineNumber += countLines(text[:tail], '\n')
	for l := range bytes.Lines(text[tail:]) {
		s.before = append(s.before, s.contextLine(bytes.TrimSuffix(l, newline), contextBefore))
	}
	s.before = slices.Delete(s.before, 0, max(len(s.before)-s.contextLines, 0))
}

// contextLine formats the next line as context, and counts it.
func (s *scanner) contextLine(text []byte, role role) line {
	text = bytes.TrimSuffix(text, []byte{'\r'})
	text, _ = replaceInvalid(text[:min(len(text), 2*shownRunes*utf8.UTFMax)])
	s.lineNumber++
	return line{shownName(s.path) + "-" + strconv.Itoa(s.lineNumber-1) + "- " + excerpt(text, 0, 0), role, nil}
}

// excerpt cuts a long line to shownRunes characters around text[from:to], marking each cut with an ellipsis.
func excerpt(text []byte, from, to int) string {
	if len(text) <= shownRunes {
		return string(text)
	}
	const reach = (shownRunes + 2) * utf8.UTFMax
	head := bytes.Runes(text[max(from-reach, 0):from])
	runes := append(head, bytes.Runes(text[from:min(from+reach, len(text))])...)
	margin := max(shownRunes-utf8.RuneCount(text[from:min(to, from+reach)]), 2) / 2
	start := max(min(len(head)-margin, len(runes)-shownRunes), 0)
	end := min(start+shownRunes, len(runes))
	if start > 0 {
		runes[start] = '…'
	}
	if end < len(runes) {
		runes[end-1] = '…'
	}
	return string(runes[start:end])
}

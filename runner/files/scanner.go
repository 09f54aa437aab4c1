package files

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"sync"
	"unicode/utf8"

	"golang.org/x/sys/unix"
	"golang.org/x/text/transform"

	"devspace/runner/api/clip"
	"devspace/runner/files/match"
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
	root    *Root
	matcher *match.Matcher
	context int

	path string
	out  *result
	text io.Reader
	// held is what was read and not yet searched. It starts its buffer.
	held  []byte
	ended bool
	// number is that of the first line not yet passed.
	number int
	// lead is the last lines passed, in case a match comes next; owed counts those still due after the last match.
	lead []line
	owed int
}

// descriptor reads with pread, which a FIFO put in a file's place refuses.
type descriptor struct {
	fd     int
	offset int64
}

func (d *descriptor) Read(p []byte) (int, error) {
	n, err := uninterrupted(func() (int, error) { return unix.Pread(d.fd, p, d.offset) })
	if err != nil {
		return 0, err
	}
	if d.offset += int64(n); n == 0 {
		return 0, io.EOF
	}
	return n, nil
}

func (s *scanner) searchAll(ctx context.Context, files []found, out *result) {
	for _, file := range files {
		if ctx.Err() != nil || isFault(s.search(ctx, file, out)) {
			out.incomplete = true
		}
		if out.full {
			return
		}
	}
}

func (s *scanner) search(ctx context.Context, file found, out *result) error {
	fd, err := openNoLinks(s.root.fd, file.target, fileFlags)
	if err != nil {
		return err
	}
	defer closeFD(fd)
	chunk := chunks.Get().(*[chunkBytes]byte)
	defer chunks.Put(chunk)
	s.path, s.out, s.number, s.lead, s.owed = file.path, out, 1, nil, 0
	s.text, s.held = &descriptor{fd: fd}, chunk[:0]
	if err = s.refill(0); err == nil && mayHaveBOM(s.held) {
		s.text = transform.NewReader(&descriptor{fd: fd}, bomDecoder())
		err = s.refill(len(s.held))
	}
	if err == nil && isBinary(s.held) {
		return errBinary
	}
	if err == nil && bytes.IndexByte(s.held, '\n') < 0 {
		err = s.splitAtCR(ctx, fd)
	}
	for err == nil && len(s.held) > 0 && !out.full && ctx.Err() == nil {
		if s.ended {
			s.searchLines(ctx, s.held)
			break
		}
		switch whole := bytes.LastIndexByte(s.held, '\n') + 1; {
		case whole > 0:
			s.searchLines(ctx, s.held[:whole])
			err = s.refill(whole)
		case cap(s.held) < maxLineBytes:
			s.held = append(make([]byte, 0, 2*cap(s.held)), s.held...)
			err = s.refill(0)
		default:
			err = s.searchLongLine(ctx)
		}
	}
	out.incomplete = out.incomplete || ctx.Err() != nil
	return err
}

// splitAtCR starts the file again with an LF after each CR, if CR is what ends its lines.
func (s *scanner) splitAtCR(ctx context.Context, fd int) (err error) {
	separator := lineSeparator(s.held)
	if !s.ended {
		separator, err = findSeparator(ctx, &descriptor{fd: fd})
	}
	if ctx.Err() != nil {
		return nil // the caller marks the result as incomplete
	}
	if err != nil || separator != '\r' {
		return err
	}
	s.text = transform.NewReader(&descriptor{fd: fd}, transform.Chain(bomDecoder(), addLF{}))
	return s.refill(len(s.held))
}

// refill drops the first used bytes of held, and reads until its buffer is full or the file ends.
func (s *scanner) refill(used int) error {
	buffer := s.held[:cap(s.held)]
	kept := copy(buffer, s.held[used:])
	n, err := io.ReadFull(s.text, buffer[kept:])
	s.held = buffer[:kept+n]
	if s.ended = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); s.ended {
		return nil
	}
	return err
}

func (s *scanner) searchLines(ctx context.Context, text []byte) {
	at := 0
	for hit := range s.matcher.Lines(ctx, text) {
		s.pass(text[at:hit.Start])
		if s.show(excerpt(hit.Text, hit.From, hit.To)); s.out.full {
			return
		}
		at = hit.Next
	}
	// Most files have no match, and their lines are never counted.
	if (!s.ended || s.owed > 0) && ctx.Err() == nil {
		s.pass(text[at:])
	}
}

func (s *scanner) searchLongLine(ctx context.Context) error {
	start := bytes.Clone(s.held[:2*shownRunes*utf8.UTFMax])
	var shown string
	for first := true; ctx.Err() == nil; first = false {
		piece, _, last := bytes.Cut(s.held, newline)
		used := min(len(piece)+1, len(s.held))
		if last = last || s.ended; !last {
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
	if shown != "" {
		s.show(shown)
	} else {
		s.pass(start)
	}
	return nil
}

// show adds a matching line, after its context.
func (s *scanner) show(text string) {
	for _, l := range s.lead {
		s.out.add(l)
	}
	s.out.add(line{shownName(s.path) + ":" + strconv.Itoa(s.number) + ": " + text, wanted})
	s.number, s.lead, s.owed = s.number+1, s.lead[:0], s.context
}

// pass moves over whole lines that do not match, taking context from both their ends.
func (s *scanner) pass(text []byte) {
	for ; s.owed > 0 && len(text) > 0; s.owed-- {
		var first []byte
		first, text, _ = bytes.Cut(text, newline)
		s.out.add(s.contextLine(first, after))
	}
	tail := len(text)
	for n := 0; n < s.context && tail > 0; n++ {
		tail = bytes.LastIndexByte(text[:tail-1], '\n') + 1
	}
	s.number += countLines(text[:tail], '\n')
	for l := range bytes.Lines(text[tail:]) {
		s.lead = append(s.lead, s.contextLine(bytes.TrimSuffix(l, newline), before))
	}
	s.lead = slices.Delete(s.lead, 0, max(len(s.lead)-s.context, 0))
}

// contextLine words the next line and moves past it.
func (s *scanner) contextLine(text []byte, role role) line {
	text = bytes.TrimSuffix(text, []byte{'\r'})
	text, _ = replaceInvalid(text[:min(len(text), 2*shownRunes*utf8.UTFMax)])
	s.number++
	return line{shownName(s.path) + "-" + strconv.Itoa(s.number-1) + "- " + excerpt(text, 0, 0), role}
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

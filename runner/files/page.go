package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"devspace/runner/api"
	"devspace/runner/api/clip"
)

const (
	// cutLineBytes is the least that a cut line is given. The first also gets what the other lines leave.
	cutLineBytes = 2000
	// cutMarkBytes is the part of that which lists the line in cutLines.
	cutMarkBytes = len(`,"cutLines":[9223372036854775807]`)
)

// lineBuffer returns the size of a buffer that holds any line which could fit in room.
func lineBuffer(room int) int { return max(room+2*utf8.UTFMax, 64<<10) }

// page is the lines of a window that could be shown if it had the whole budget.
type page struct {
	first     int
	separator byte
	text      []byte
	// ends has the end of each line in text, and sizes the JSON size of the line as it was read.
	ends, sizes []int
	more        bool
	invalid     bool
}

func readPage(ctx context.Context, text *bufio.Reader, separator byte, first, limit, room int) (*page, error) {
	if err := skipLines(ctx, text, separator, first-1); err != nil {
		return nil, err
	}
	p := &page{first: first, separator: separator, text: make([]byte, 0, min(text.Size(), room))}
	for total, anyCut := 0, false; len(p.ends) < limit && total < room; {
		line, err := readLine(ctx, text, separator)
		if err != nil {
			return nil, err
		}
		if len(line) == 0 {
			return p, nil
		}
		line, valid := replaceInvalid(line)
		p.invalid = p.invalid || !valid
		size := clip.Size(line)
		if size > room && anyCut {
			// Only the first cut line can be given more, so the others need not be held.
			line = p.cut(line, cutLineBytes)
		}
		anyCut = anyCut || size > room
		p.text = append(p.text, line...)
		p.ends, p.sizes = append(p.ends, len(p.text)), append(p.sizes, size)
		total += lineCost(size, room)
	}
	_, err := text.Peek(1)
	p.more = err == nil
	return p, unlessEOF(err)
}

func skipLines(ctx context.Context, text *bufio.Reader, separator byte, n int) error {
	for n > 0 {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		block, err := text.Peek(text.Size())
		if len(block) == 0 {
			return unlessEOF(err)
		}
		end := len(block)
		if count := bytes.Count(block, []byte{separator}); count < n {
			n -= count
		} else {
			for end = 0; n > 0; n-- {
				end += bytes.IndexByte(block[end:], separator) + 1
			}
		}
		if _, err := text.Discard(end); err != nil {
			return err
		}
	}
	return nil
}

// readLine gives the next line with its line end, or nothing at the end of the
// text. Of a line that overflows the buffer it gives the start and the line end.
func readLine(ctx context.Context, text *bufio.Reader, separator byte) ([]byte, error) {
	part, err := text.ReadSlice(separator)
	if !errors.Is(err, bufio.ErrBufferFull) {
		return part, unlessEOF(err)
	}
	line := bytes.Clone(clip.Head(part, len(part)-utf8.UTFMax))
	var last byte
	for errors.Is(err, bufio.ErrBufferFull) {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		last = part[len(part)-1]
		part, err = text.ReadSlice(separator)
	}
	return append(line, lineEnd(append([]byte{last}, part...), separator)...), unlessEOF(err)
}

func (p *page) line(i int) []byte {
	if i == 0 {
		return p.text[:p.ends[0]]
	}
	return p.text[p.ends[i-1]:p.ends[i]]
}

// cut returns the start of line and its line end, in at most room bytes of JSON.
func (p *page) cut(line []byte, room int) []byte {
	end := lineEnd(line, p.separator)
	start := clip.Fit(line[:len(line)-len(end)], room-clip.Size(end))
	return append(bytes.Clone(start), end...)
}

func (p *page) costs(room int) []int {
	costs := make([]int, len(p.sizes))
	for i, size := range p.sizes {
		costs[i] = lineCost(size, room)
	}
	return costs
}

// lineCost returns what a line takes of the budget. One that is larger than all of room is cut.
func lineCost(size, room int) int {
	if size > room {
		return min(cutLineBytes, room)
	}
	return size
}

// fill puts the first count lines into item, and gives what is left of spare.
func (p *page) fill(item *api.FileItem, count, room, spare int) int {
	var content strings.Builder
	content.Grow(min(len(p.text), room))
	for i := range count {
		line := p.line(i)
		if p.sizes[i] > room {
			item.CutLines = append(item.CutLines, p.first+i)
			line, spare = p.cut(line, lineCost(p.sizes[i], room)+spare-cutMarkBytes), 0
		}
		content.Write(line)
	}
	item.Content = new(content.String())
	if p.more || count < len(p.ends) {
		item.NextOffset = p.first + count
	}
	return spare
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

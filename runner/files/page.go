package files

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/files/document"
)

const (
	// cutLineBytes is how much of a cut line is shown. The first cut line also gets the room that is left over.
	cutLineBytes = 2000
	// cutMarkBytes is the part of cutLineBytes that is reserved for listing the line in cutLines.
	cutMarkBytes = len(`,"cutLines":[9223372036854775807]`)
)

// lineBuffer returns the size of a buffer that holds any line which could fit in room.
func lineBuffer(room int) int { return max(room+2*utf8.UTFMax, 64<<10) }

// page holds the lines of a window that would be shown if it had all the room of the call.
type page struct {
	first     int // the number of the first line
	separator byte
	lines     [][]byte
	sizes     []int // the JSON size of each line, before any cut
	more      bool  // the file has further lines
	invalid   bool  // some line was not UTF-8
	notebook  bool  // encoded data is cut out of the lines
}

// windowLines returns the number of a window's first line, and the most lines that it has.
func windowLines(window api.FileWindow) (first, limit int) {
	return max(window.Offset, 1), min(cmp.Or(window.Limit, defaultLines), maxLines)
}

func readPage(ctx context.Context, text *bufio.Reader, separator byte, window api.FileWindow, room int) (*page, error) {
	first, limit := windowLines(window)
	if err := skipLines(ctx, text, separator, first-1); err != nil {
		return nil, err
	}
	p := &page{first: first, separator: separator, notebook: cutsEncodedData(window)}
	if p.notebook {
		text = bufio.NewReaderSize(document.CutEncoded(text), lineBuffer(room))
	}
	for total, anyCut := 0, false; len(p.lines) < limit && total < room; {
		line, err := readLine(ctx, text, separator)
		if err != nil {
			return nil, err
		}
		if len(line) == 0 {
			return p, nil
		}
		line, valid := replaceInvalid(line)
		p.invalid = p.invalid || !valid
		if window.LineNumbers {
			line = fmt.Appendf(nil, "%d\t%s", first+len(p.lines), line)
		}
		size := clip.Size(line)
		if p.lostEncodedData(line) {
			size += cutMarkBytes
		}
		if size > room && anyCut {
			// Only the first cut line can get spare room, so the others need not be kept whole.
			line = p.cut(line, cutLineBytes)
		}
		anyCut = anyCut || size > room
		p.lines, p.sizes = append(p.lines, bytes.Clone(line)), append(p.sizes, size)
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

// readLine returns the next line with its line end, or nothing at the end of the text.
// Of a line that overflows the buffer it returns the start and the line end.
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

// fill puts the first count lines into item. The first cut line uses up spare; fill returns what is left of it.
func (p *page) fill(item *api.FileItem, count, room, spare int) int {
	var content strings.Builder
	for i, line := range p.lines[:count] {
		if p.sizes[i] > room {
			item.CutLines = append(item.CutLines, p.first+i)
			line, spare = p.cut(line, lineCost(p.sizes[i], room)+spare-cutMarkBytes), 0
		} else if p.lostEncodedData(line) {
			item.CutLines = append(item.CutLines, p.first+i)
		}
		content.Write(line)
	}
	item.Content = new(content.String())
	if p.more || count < len(p.lines) {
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

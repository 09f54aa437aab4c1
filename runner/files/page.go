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
)

const (
	// lineBuffer holds any line that could fit a page.
	lineBuffer = 64 << 10
	// cutLineBytes is the least that a cut line shows. It also gets what the other lines leave.
	cutLineBytes = 2000
)

var newline = []byte{'\n'}

// page is the lines of a window that could be shown if it had the whole budget.
type page struct {
	first int
	text  []byte
	// ends has the end of each line in text.
	ends    []int
	more    bool
	invalid bool
}

func readPage(ctx context.Context, text *bufio.Reader, first, limit int) (*page, error) {
	if err := skipLines(ctx, text, first-1); err != nil {
		return nil, err
	}
	p := &page{first: first, text: make([]byte, 0, text.Size())}
	for size := 0; len(p.ends) < limit && size < api.ResultBytes; {
		line, err := readLine(ctx, text)
		if err != nil {
			return nil, err
		}
		if len(line) == 0 {
			return p, nil
		}
		line, valid := replaceInvalid(line)
		p.invalid = p.invalid || !valid
		p.text = append(p.text, line...)
		p.ends = append(p.ends, len(p.text))
		size += lineCost(line)
	}
	_, err := text.Peek(1)
	p.more = err == nil
	return p, unlessEOF(err)
}

func skipLines(ctx context.Context, text *bufio.Reader, n int) error {
	for n > 0 {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		block, err := text.Peek(text.Size())
		if len(block) == 0 {
			return unlessEOF(err)
		}
		end := len(block)
		if count := bytes.Count(block, newline); count < n {
			n -= count
		} else {
			for end = 0; n > 0; n-- {
				end += bytes.IndexByte(block[end:], '\n') + 1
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
func readLine(ctx context.Context, text *bufio.Reader) ([]byte, error) {
	part, err := text.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return part, unlessEOF(err)
	}
	line := bytes.Clone(cutAtRune(part, len(part)-utf8.UTFMax))
	var last byte
	for errors.Is(err, bufio.ErrBufferFull) {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		last = part[len(part)-1]
		part, err = text.ReadSlice('\n')
	}
	return append(line, lineEnd(append([]byte{last}, part...))...), unlessEOF(err)
}

func (p *page) line(i int) []byte {
	if i == 0 {
		return p.text[:p.ends[0]]
	}
	return p.text[p.ends[i-1]:p.ends[i]]
}

func (p *page) costs() []int {
	costs := make([]int, len(p.ends))
	for i := range costs {
		costs[i] = lineCost(p.line(i))
	}
	return costs
}

func lineCost(line []byte) int {
	if len(line) > api.ResultBytes {
		return cutLineBytes
	}
	return len(line)
}

// fill puts the first count lines into item, and gives what is left of spare.
func (p *page) fill(item *api.FileItem, count, spare int) int {
	var content strings.Builder
	content.Grow(min(len(p.text), api.ResultBytes))
	for i := range count {
		line := p.line(i)
		if len(line) > api.ResultBytes {
			item.CutLines = append(item.CutLines, p.first+i)
			end := lineEnd(line)
			content.Write(cutAtRune(line, cutLineBytes+spare-len(end)))
			line, spare = end, 0
		}
		content.Write(line)
	}
	item.Content = new(content.String())
	if p.more || count < len(p.ends) {
		item.NextOffset = p.first + count
	}
	if p.invalid {
		item.Encoding = invalidUTF8
	}
	return spare
}

func lineEnd(line []byte) []byte {
	body, ended := bytes.CutSuffix(line, newline)
	if ended {
		body = bytes.TrimSuffix(body, []byte{'\r'})
	}
	return line[len(body):]
}

// cutAtRune gives at most n bytes of a longer text, without splitting a character.
func cutAtRune(text []byte, n int) []byte {
	for back := 1; back < utf8.UTFMax && n > 0 && !utf8.RuneStart(text[n]); back++ {
		n--
	}
	return text[:n]
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

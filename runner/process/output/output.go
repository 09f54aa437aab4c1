// Package output turns a command's stored bytes into text for a model.
//
// Text reads as a terminal would show it, is valid UTF-8, and is never longer
// than api.SnapshotBytes. Offsets count the command's own bytes, dropped ones
// too. Only a search reads more than a fixed amount, and it streams.
package output

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"devspace/runner/api"
	"devspace/runner/process/spool"
)

const (
	// Colours and redrawn lines shrink, so more is read than will be shown.
	window = 256 << 10
	// A snapshot favours the end, where failures are summed up.
	headBytes   = api.SnapshotBytes / 4
	markerBytes = 64
	// A cut moves this far to reach the edge of a line.
	lineSlack = 500
)

// Source is a command's output at one moment.
type Source struct {
	*spool.Reader
	// Final means that no more will come, so a broken last character is shown and not held back.
	Final bool
}

// Since gives the start and the end of the output from an offset on, and the offset that follows it.
func (s Source) Since(from int64) (api.OutputText, int64, error) {
	end, err := s.ending(from)
	if err != nil {
		return api.OutputText{}, 0, err
	}
	head, tail, omitted := end.text, end.text, end.Start-from
	if omitted == 0 && len(tail) <= api.SnapshotBytes {
		return api.OutputText{Text: string(tail)}, end.End, nil
	}
	if omitted == 0 {
		head = firstLines(head, headBytes)
		tail = tail[len(head):]
	} else {
		head = nil
		if kept := s.Kept(from); len(kept) > 0 && kept[0].Start == from {
			raw, err := s.read(spool.Span{Start: from, End: min(kept[0].End, from+window, end.Start)})
			if err != nil {
				return api.OutputText{}, 0, err
			}
			raw = raw[:whole(raw)]
			all := render(raw)
			head = firstLines(all, headBytes)
			omitted -= int64(len(raw) - len(all) + len(head))
		}
	}
	shown := lastLines(tail, api.SnapshotBytes-markerBytes-len(head))
	omitted = max(omitted+int64(len(tail)-len(shown)), 1)
	marker := fmt.Sprintf("[... %d bytes omitted ...]\n", omitted)
	if len(head) > 0 && head[len(head)-1] != '\n' {
		marker = "\n" + marker
	}
	text := string(head) + marker + string(shown)
	return api.OutputText{Text: text, Truncated: true, OmittedBytes: omitted, DroppedBytes: s.Dropped(from)}, end.End, nil
}

// Tail gives the end of the output from an offset on, and the offset that follows it.
func (s Source) Tail(from int64) (api.OutputText, int64, error) {
	end, err := s.ending(from)
	shown := lastLines(end.text, api.SnapshotBytes)
	omitted := end.Start - from + int64(len(end.text)-len(shown))
	return api.OutputText{Text: string(shown), Truncated: omitted > 0, OmittedBytes: omitted, DroppedBytes: s.Dropped(0)}, end.End, err
}

// Page gives the output at an offset, or the first that is kept after it, and
// the offset of the next page, which is zero when there is none.
func (s Source) Page(from int64) (api.OutputText, int64, error) {
	page := api.OutputText{DroppedBytes: s.Dropped(0)}
	kept := s.Kept(from)
	if len(kept) == 0 {
		return page, 0, nil
	}
	span := spool.Span{Start: kept[0].Start, End: min(kept[0].End, kept[0].Start+api.SnapshotBytes)}
	raw, err := s.read(span)
	if err != nil {
		return page, 0, err
	}
	for size := len(raw); ; size /= 2 {
		part, next := raw[:size], span.Start+int64(size)
		if next < kept[0].End {
			if size = bytes.LastIndexByte(part, '\n') + 1; size == 0 {
				size = max(whole(part), 1)
			}
			part, next = part[:size], span.Start+int64(size)
		} else if next < s.Size || !s.Final {
			part = part[:whole(part)]
		}
		if span.Start > 0 {
			part = fromCharacter(part)
		}
		// Stray bytes grow threefold.
		if text := render(part); len(text) <= api.SnapshotBytes {
			page.Text = string(text)
			if rest := s.Kept(next); len(rest) > 0 {
				return page, rest[0].Start, nil
			}
			return page, 0, nil
		}
	}
}

type excerpt struct {
	spool.Span
	text []byte
}

// ending renders the last window of what is kept from an offset on.
func (s Source) ending(from int64) (excerpt, error) {
	kept := s.Kept(from)
	if len(kept) == 0 {
		end := max(s.Size, from)
		return excerpt{Span: spool.Span{Start: end, End: end}}, nil
	}
	span := kept[len(kept)-1]
	if span.Len() > 2*window { // else too little would be left for a head
		span.Start = span.End - window
	}
	raw, err := s.read(span)
	if err != nil {
		return excerpt{}, err
	}
	if span.Start > from {
		rest := fromLine(raw)
		span.Start, raw = span.Start+int64(len(raw)-len(rest)), rest
	}
	if !s.Final {
		raw = raw[:whole(raw)]
		span.End = span.Start + int64(len(raw))
	}
	return excerpt{span, render(raw)}, nil
}

func (s Source) read(span spool.Span) ([]byte, error) {
	raw := make([]byte, span.Len())
	_, err := s.ReadAt(raw, span.Start)
	return raw, err
}

// firstLines cuts text to size, at the end of a line if one is near.
func firstLines(text []byte, size int) []byte {
	if len(text) <= size {
		return text
	}
	text = text[:size]
	if end := bytes.LastIndexByte(text, '\n') + 1; end > 0 && size-end < lineSlack {
		return text[:end]
	}
	return text[:whole(text)]
}

// lastLines cuts text to size from the front, at the start of a line if one is near.
func lastLines(text []byte, size int) []byte {
	if len(text) <= size {
		return text
	}
	return fromLine(text[len(text)-size:])
}

func fromLine(text []byte) []byte {
	if end := bytes.IndexByte(text[:min(len(text)-1, lineSlack)], '\n'); end >= 0 {
		return text[end+1:]
	}
	return fromCharacter(text)
}

func fromCharacter(text []byte) []byte {
	for i := 1; i < utf8.UTFMax && len(text) > 0 && !utf8.RuneStart(text[0]); i++ {
		text = text[1:]
	}
	return text
}

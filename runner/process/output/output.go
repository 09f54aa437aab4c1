// Package output turns a command's stored bytes into text for a model.
//
// Text reads as a terminal would show it, is valid UTF-8, and fits its Source's Room. Offsets count
// the command's own bytes, dropped ones too. Only a search reads more than a fixed amount, and it streams.
package output

import (
	"bytes"
	"fmt"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/process/spool"
	"devspace/runner/secret"
)

const (
	// Rendering removes colours and redrawn lines, so at least this much is read to fill the Room.
	minWindow = 256 << 10
	// A snapshot that is cut gives 1/headShare of its Room to the start. Failures are usually summed up at the end.
	headShare   = 4
	markerBytes = 64
	// A cut moves by up to this many bytes to fall between two lines.
	lineSlack = 500
)

// Source is a command's output at one moment.
type Source struct {
	*spool.Reader
	// Final means that no more will come, so a broken last character is shown and not held back.
	Final bool
	// Room is the most bytes that a text, or a list of matches, may take as JSON.
	Room int
	// Secrets, unless nil, masks the text before it is cut.
	Secrets *secret.Masker
}

func (s Source) window() int64 { return int64(max(minWindow, 2*s.Room)) }

// Since gives the start and the end of the output from an offset on, and the offset that follows it.
func (s Source) Since(from int64) (api.OutputText, int64, error) {
	return s.markMissingEnd(from, Source.startAndEnd)
}

// Tail gives the end of the output from an offset on, and the offset that follows it.
func (s Source) Tail(from int64) (api.OutputText, int64, error) {
	return s.markMissingEnd(from, Source.tail)
}

// markMissingEnd calls read, and adds a marker if the newest bytes could not be stored, as on a full disk.
// Without it, the last line that was stored would look like the command's last line.
func (s Source) markMissingEnd(
	from int64, read func(Source, int64) (api.OutputText, int64, error),
) (api.OutputText, int64, error) {
	kept := s.Kept(from)
	if len(kept) == 0 || kept[len(kept)-1].End == s.Size {
		return read(s, from)
	}
	s.Room, s.Final = s.Room-markerBytes, true
	text, next, err := read(s, from)
	text.Text += marker(text.Text, s.Size-next)
	text.Truncated, text.OmittedBytes = true, text.OmittedBytes+s.Size-next
	text.DroppedBytes = max(text.DroppedBytes, s.Dropped(from))
	return text, s.Size, err
}

// marker gives the line that follows a text and stands for omitted bytes.
func marker(before string, omitted int64) string {
	line := fmt.Sprintf("[... %d bytes omitted ...]\n", omitted)
	if before != "" && before[len(before)-1] != '\n' {
		return "\n" + line
	}
	return line
}

func (s Source) startAndEnd(from int64) (api.OutputText, int64, error) {
	end, err := s.lastWindow(from)
	if err != nil {
		return api.OutputText{}, 0, err
	}
	head, tail, omitted := end.text, end.text, end.Start-from
	if omitted == 0 && clip.Size(tail) <= s.Room {
		return api.OutputText{Text: string(tail)}, end.End, nil
	}
	if omitted == 0 {
		head = firstLines(head, s.Room/headShare)
		tail = tail[len(head):]
	} else {
		head = nil
		if kept := s.Kept(from); len(kept) > 0 && kept[0].Start == from {
			raw, err := s.read(spool.Span{Start: from, End: min(kept[0].End, from+s.window(), end.Start)})
			if err != nil {
				return api.OutputText{}, 0, err
			}
			raw = raw[:completeLen(raw)]
			all, err := s.show(raw, from)
			if err != nil {
				return api.OutputText{}, 0, err
			}
			head = firstLines(all, s.Room/headShare)
			omitted -= int64(len(raw) - len(all) + len(head))
		}
	}
	shown := lastLines(tail, s.Room-markerBytes-clip.Size(head))
	omitted = max(omitted+int64(len(tail)-len(shown)), 1)
	return s.cut(string(head)+marker(string(head), omitted)+string(shown), omitted, from), end.End, nil
}

func (s Source) tail(from int64) (api.OutputText, int64, error) {
	end, err := s.lastWindow(from)
	shown := lastLines(end.text, s.Room)
	omitted := end.Start - from + int64(len(end.text)-len(shown))
	return s.cut(string(shown), omitted, 0), end.End, err
}

func (s Source) cut(text string, omitted, from int64) api.OutputText {
	return api.OutputText{Text: text, Truncated: omitted > 0, OmittedBytes: omitted, DroppedBytes: s.Dropped(from)}
}

// Page gives the output at an offset, or the first that is kept after it, and
// the offset of the next page, which is zero when there is none.
func (s Source) Page(from int64) (api.OutputText, int64, error) {
	page := api.OutputText{DroppedBytes: s.Dropped(0)}
	kept := s.Kept(from)
	if len(kept) == 0 {
		return page, 0, nil
	}
	span := spool.Span{Start: kept[0].Start, End: min(kept[0].End, kept[0].Start+int64(s.Room))}
	raw, err := s.read(span)
	if err != nil {
		return page, 0, err
	}
	for size := len(raw); ; {
		part, next := raw[:size], span.Start+int64(size)
		if next < kept[0].End {
			if size = bytes.LastIndexByte(part, '\n') + 1; size == 0 {
				size = max(completeLen(part), 1)
			}
			part, next = part[:size], span.Start+int64(size)
		} else if next < s.Size || !s.Final {
			part = s.finished(part)
		}
		end := span.Start + int64(len(part))
		if span.Start > 0 {
			part = clip.TrimPartial(part)
		}
		text, err := s.show(part, end-int64(len(part)))
		if err != nil {
			return page, 0, err
		}
		encoded := clip.Size(text)
		if encoded <= s.Room {
			page.Text = string(text)
			if rest := s.Kept(next); len(rest) > 0 {
				return page, rest[0].Start, nil
			}
			return page, 0, nil
		}
		// JSON escapes and invalid bytes made the text too long. Shrink in proportion, and by at least 3%.
		size = max(min(size*s.Room/encoded, size-size/32), 1)
	}
}

type excerpt struct {
	spool.Span
	text []byte
}

// lastWindow renders the end of what is kept from an offset on.
func (s Source) lastWindow(from int64) (excerpt, error) {
	kept := s.Kept(from)
	if len(kept) == 0 {
		end := max(s.Size, from)
		return excerpt{Span: spool.Span{Start: end, End: end}}, nil
	}
	span := kept[len(kept)-1]
	if span.Len() > 2*s.window() { // a shorter span is read whole, and also supplies the start
		span.Start = span.End - s.window()
	}
	raw, err := s.read(span)
	if err != nil {
		return excerpt{}, err
	}
	if span.Start > from {
		rest := trimPartialLine(raw)
		span.Start, raw = span.Start+int64(len(raw)-len(rest)), rest
	}
	if !s.Final {
		raw = s.finished(raw)
		span.End = span.Start + int64(len(raw))
	}
	text, err := s.show(raw, span.Start)
	return excerpt{span, text}, err
}

func (s Source) read(span spool.Span) ([]byte, error) {
	raw := make([]byte, span.Len())
	_, err := s.ReadAt(raw, span.Start)
	return raw, err
}

// firstLines cuts text to fit room as JSON, at the end of a line if one is near.
func firstLines(text []byte, room int) []byte {
	start := clip.Fit(text, room)
	if end := bytes.LastIndexByte(start, '\n') + 1; len(start) < len(text) && end > 0 && len(start)-end < lineSlack {
		return start[:end]
	}
	return start
}

// lastLines cuts text from the front to fit room as JSON, at the start of a line if one is near.
func lastLines(text []byte, room int) []byte {
	if end := clip.FitTail(text, room); len(end) < len(text) {
		return trimPartialLine(end)
	}
	return text
}

// trimPartialLine drops the rest of a line that text starts in, if that is short.
func trimPartialLine(text []byte) []byte {
	if end := bytes.IndexByte(text[:min(len(text)-1, lineSlack)], '\n'); end >= 0 {
		return text[end+1:]
	}
	return clip.TrimPartial(text)
}

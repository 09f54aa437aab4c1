package spool

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Span is the bytes from Start up to End.
type Span struct{ Start, End int64 }

// Len is the number of bytes in the span.
func (s Span) Len() int64 { return s.End - s.Start }

type segment struct {
	Span
	file *os.File
}

// Reader is the output as it stood at one moment.
type Reader struct {
	segments []segment
	// Size counts all bytes written, dropped ones too.
	Size int64
}

// Open opens the output in folder as it is now. The command is known to have written at least written bytes.
func Open(folder string, written int64) (*Reader, error) {
	offsets, err := list(folder)
	if err != nil {
		return nil, err
	}
	r := &Reader{Size: written}
	// Newest first, so that a fast writer cannot remove the end of the output before it is opened.
	for _, offset := range slices.Backward(offsets) {
		file, err := os.Open(filePath(folder, offset))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		var info fs.FileInfo
		if err == nil {
			r.segments = slices.Insert(r.segments, 0, segment{file: file})
			info, err = file.Stat()
		}
		if err != nil {
			r.Close()
			return nil, err
		}
		r.segments[0].Span = Span{offset, offset + info.Size()}
		r.Size = max(r.Size, r.segments[0].End)
	}
	return r, nil
}

// Close releases the files.
func (r *Reader) Close() {
	for _, p := range r.segments {
		_ = p.file.Close()
	}
}

// Kept gives the contiguous spans that are stored from an offset on, in order.
func (r *Reader) Kept(from int64) []Span {
	var spans []Span
	for _, p := range r.segments {
		start := max(p.Start, from)
		switch last := len(spans) - 1; {
		case start >= p.End:
		case last >= 0 && spans[last].End == start:
			spans[last].End = p.End
		default:
			spans = append(spans, Span{start, p.End})
		}
	}
	return spans
}

// Dropped counts the bytes from an offset on that are not kept.
func (r *Reader) Dropped(from int64) int64 {
	dropped := max(r.Size-from, 0)
	for _, span := range r.Kept(from) {
		dropped -= span.Len()
	}
	return dropped
}

// ReadAt fills buffer from within one of the Kept spans.
func (r *Reader) ReadAt(buffer []byte, offset int64) (int, error) {
	filled := 0
	for _, p := range r.segments {
		if at := offset + int64(filled); p.Start <= at && at < p.End {
			n, err := p.file.ReadAt(buffer[filled:min(int64(len(buffer)), p.End-offset)], at-p.Start)
			if filled += n; err != nil {
				return filled, err
			}
		}
	}
	if filled < len(buffer) {
		return filled, errors.New("read of output that is not kept")
	}
	return filled, nil
}

// DropMiddle removes all but the first file and the last two, and gives the bytes that remain.
// The writer may still be running.
func DropMiddle(folder string) (int64, error) {
	r, err := Open(folder, 0)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	var kept int64
	for i, p := range r.segments {
		if i == 0 || i >= len(r.segments)-2 || os.Remove(p.file.Name()) != nil {
			kept += p.Len()
		}
	}
	return kept, nil
}

// Remove drops all output of a finished command.
func Remove(folder string) error {
	offsets, err := list(folder)
	for _, offset := range offsets {
		err = errors.Join(err, os.Remove(filePath(folder, offset)))
	}
	return err
}

func list(folder string) ([]int64, error) {
	entries, err := os.ReadDir(folder)
	var offsets []int64
	for _, entry := range entries {
		if digits, ok := strings.CutPrefix(entry.Name(), filePrefix); ok {
			if offset, err := strconv.ParseInt(digits, 10, 64); err == nil {
				offsets = append(offsets, offset)
			}
		}
	}
	slices.Sort(offsets)
	return offsets, err
}

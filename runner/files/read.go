package files

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"io/fs"
	"time"
	"unicode/utf8"

	"golang.org/x/text/transform"

	"devspace/runner/api"
)

const (
	// callTime bounds one Read or Inspect, well inside the time that a tool call may take.
	callTime     = 30 * time.Second
	defaultLines = 400
	// maxWholeBytes is the largest file that is read whole, and so the largest that has a version.
	maxWholeBytes = 16 << 20
	invalidUTF8   = "invalid-utf8"
)

// Source is an open regular file to read from.
type Source struct {
	File fs.File
	// Provenance is nil for the repository's own files.
	Provenance *api.Provenance
}

// Source opens a file of the Project for Read.
func (r *Root) Source(name string) (Source, error) {
	if err := refuseTilde(name); err != nil {
		return Source{}, err
	}
	file, _, err := r.OpenFile(name)
	if err != nil {
		return Source{}, err
	}
	return Source{File: file}, nil
}

// Read gives one item for each window, within one shared budget. It closes what
// open gives it, and an error from open becomes that item's error.
func Read(ctx context.Context, windows []api.FileWindow, open func(path string) (Source, error)) []api.FileItem {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	items := make([]api.FileItem, len(windows))
	pages := make([]*page, len(windows))
	costs := make([][]int, len(windows))
	for i, window := range windows {
		items[i].Path = window.Path
		p, err := readItem(ctx, &items[i], window, open)
		if err != nil {
			items[i].Error = itemError(window.Path, err)
		} else if p != nil {
			pages[i], costs[i] = p, p.costs()
		}
	}
	counts, spare := share(costs)
	for i, p := range pages {
		if p != nil {
			spare = p.fill(&items[i], counts[i], spare)
		}
	}
	return items
}

// readItem describes the file in item, and gives its lines unless it is an image.
func readItem(ctx context.Context, item *api.FileItem, window api.FileWindow, open func(string) (Source, error)) (*page, error) {
	source, err := open(window.Path)
	if err != nil {
		return nil, err
	}
	defer source.File.Close()
	item.Provenance = source.Provenance
	info, err := source.File.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, notAFile(window.Path, info.IsDir())
	}
	first, limit := max(window.Offset, 1), cmp.Or(window.Limit, defaultLines)

	var whole bytes.Buffer
	if info.Size() <= maxWholeBytes {
		whole.Grow(int(info.Size()) + bytes.MinRead)
		if _, err := whole.ReadFrom(io.LimitReader(source.File, maxWholeBytes+1)); err != nil {
			return nil, err
		}
	}
	// The second test catches a file that grew while it was read.
	if info.Size() > maxWholeBytes || whole.Len() > maxWholeBytes {
		raw := bufio.NewReaderSize(io.MultiReader(&whole, source.File), lineBuffer)
		text := bufio.NewReaderSize(transform.NewReader(raw, bomDecoder()), lineBuffer)
		start, err := text.Peek(sniffBytes)
		if err != nil && err != io.EOF {
			return nil, err
		}
		if isBinary(start) {
			return nil, api.Errorf(api.BinaryFile, "%s is a binary file over 16 MiB, so it has neither text nor a version; move or delete it with a command.", subject(window.Path))
		}
		return readPage(ctx, text, first, limit)
	}

	raw := whole.Bytes()
	item.Version = Version(raw, info)
	text := decode(raw)
	if isBinary(text) {
		return nil, attachImage(item, raw)
	}
	if !utf8.Valid(text) || brokenUTF16(raw, text) {
		item.Encoding = invalidUTF8
	}
	item.TotalLines = new(countLines(text))
	return readPage(ctx, bufio.NewReaderSize(bytes.NewReader(text), min(len(text)+1, lineBuffer)), first, limit)
}

func countLines(text []byte) int {
	n := bytes.Count(text, newline)
	if len(text) > 0 && !bytes.HasSuffix(text, newline) {
		n++
	}
	return n
}

func itemError(name string, err error) *api.ItemError {
	public := Explain(name, err)
	return &api.ItemError{Code: public.Code, Message: public.Message}
}

// share deals out api.ResultBytes, given the cost of each line of each item. The
// next line always goes to the item that has had least, so small items come whole
// and large ones split the rest. It gives how many lines each gets, and what is left.
func share(costs [][]int) (counts []int, spare int) {
	counts, spare = make([]int, len(costs)), api.ResultBytes
	used := make([]int, len(costs))
	for {
		next := -1
		for i, lines := range costs {
			if counts[i] < len(lines) && lines[counts[i]] <= spare && (next < 0 || used[i] < used[next]) {
				next = i
			}
		}
		if next < 0 {
			return counts, spare
		}
		cost := costs[next][counts[next]]
		counts[next]++
		used[next] += cost
		spare -= cost
	}
}

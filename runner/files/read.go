package files

import (
	"bufio"
	"bytes"
	"context"
	"image"
	_ "image/gif" // These imports register their formats with DecodeConfig.
	_ "image/jpeg"
	_ "image/png"
	"io"
	"io/fs"
	"math"
	"time"
	"unicode/utf8"

	_ "golang.org/x/image/webp" // This one does too.
	"golang.org/x/text/transform"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/files/charset"
	"devspace/runner/files/document"
	"devspace/runner/secret"
)

const (
	// callTimeout limits one Read or Inspect, well below the time that a tool call may take.
	callTimeout  = 30 * time.Second
	defaultLines = 400
	maxLines     = 2000
	// maxWholeBytes is the largest file that is read whole, and so the largest that has a version.
	maxWholeBytes = 16 << 20
	invalidUTF8   = "invalid-utf8"
)

// Source is an open regular file to read from.
type Source struct {
	File fs.File
	// Provenance is nil for the repository's own files.
	Provenance *api.Provenance
	Secrets    *secret.Masker
	// Charset is the encoding that the repository declares for the file.
	Charset *charset.Charset
}

// Source opens a file of the Project for Read.
func (r *Root) Source(name string) (Source, error) {
	if err := refuseTilde(name); err != nil {
		return Source{}, err
	}
	file, _, err := r.OpenFile(name)
	if err != nil {
		return Source{}, r.withSuggestions(name, err)
	}
	return Source{File: file, Secrets: r.Secrets, Charset: r.declaredCharset(file.Name())}, nil
}

// Read returns one item for each window. Together they take at most room bytes as a JSON array, images aside.
// It closes what open gives it, and an error from open becomes that item's error.
func Read(ctx context.Context, windows []api.FileWindow, room int, open func(string) (Source, error)) []api.FileItem {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	items := make([]api.FileItem, len(windows))
	pages := make([]*page, len(windows))
	textRoom := room - len("[]")
	for i, window := range windows {
		item := &items[i]
		pages[i] = readWindow(ctx, item, window, room, open)
		shortenLabels(&item.Path, item.Error, len(items), room)
		textRoom -= sizeWithoutText(*item, pages[i]) + len(",")
	}
	costs := make([][]int, len(windows))
	for i, p := range pages {
		if p != nil {
			costs[i] = p.costs(textRoom)
		}
	}
	counts, spare := shareRoom(costs, textRoom)
	for i, p := range pages {
		if p != nil {
			spare = p.fill(&items[i], counts[i], textRoom, spare)
		}
	}
	return items
}

// sizeWithoutText returns the most that item can take as JSON, apart from its lines and its image.
func sizeWithoutText(item api.FileItem, p *page) int {
	if item.Image = nil; p != nil {
		item.Content, item.NextOffset = new(""), p.first+len(p.lines)
	}
	return clip.JSONSize(item)
}

// readWindow is readItem with its error, and a note of invalid text, put into item.
func readWindow(
	ctx context.Context, item *api.FileItem, window api.FileWindow, room int, open func(string) (Source, error),
) *page {
	item.Path = window.Path
	p, err := readItem(ctx, item, window, room, open)
	if err != nil {
		item.Error = itemError(window.Path, err)
		return nil
	}
	if p != nil && p.invalid {
		item.Encoding = invalidUTF8
	}
	return p
}

// readItem fills in what item says about the file, and returns its lines unless it is an image.
func readItem(
	ctx context.Context, item *api.FileItem, window api.FileWindow, room int, open func(string) (Source, error),
) (*page, error) {
	source, err := open(window.Path)
	if err != nil {
		return nil, err
	}
	defer source.File.Close()
	item.Provenance = source.Provenance
	if window.Encoding != "" {
		if source.Charset, err = charset.Lookup(window.Encoding); err != nil {
			return nil, err
		}
	}
	info, err := source.File.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, notAFile(window.Path, info.IsDir())
	}

	var whole bytes.Buffer
	if info.Size() <= maxWholeBytes {
		whole.Grow(int(info.Size()) + bytes.MinRead)
		if _, err := whole.ReadFrom(io.LimitReader(source.File, maxWholeBytes+1)); err != nil {
			return nil, err
		}
	}
	// The second test catches a file that grew while it was read.
	if info.Size() > maxWholeBytes || whole.Len() > maxWholeBytes {
		raw := bufio.NewReaderSize(io.MultiReader(&whole, source.File), chunkBytes)
		masked := source.Secrets.Reader(window.Path, transform.NewReader(raw, source.Charset.NewDecoder()))
		text := bufio.NewReaderSize(masked, lineBuffer(room))
		start, err := text.Peek(sniffBytes)
		if unlessEOF(err) != nil {
			return nil, err
		}
		seekable, canSeek := source.File.(io.ReaderAt)
		if kind := document.KindOf(window.Path, start); kind != "" && canSeek {
			return readDocument(ctx, item, window, room, kind, io.NewSectionReader(seekable, 0, info.Size()), source.Secrets)
		}
		if isBinary(start) {
			return nil, api.Errorf(api.BinaryFile, "%s is a binary file over 16 MiB, so it has neither text nor "+
				"a version; move or delete it with a command.", subject(window.Path))
		}
		separator := byte('\n')
		if canSeek {
			if separator, err = findSeparator(ctx, io.NewSectionReader(seekable, 0, math.MaxInt64)); err != nil {
				return nil, err
			}
		}
		return readPage(ctx, text, separator, window, room)
	}

	raw := whole.Bytes()
	item.Version = Version(raw, info)
	if kind := document.KindOf(window.Path, raw); kind != "" {
		file := io.NewSectionReader(bytes.NewReader(raw), 0, int64(len(raw)))
		return readDocument(ctx, item, window, room, kind, file, source.Secrets)
	}
	text := source.Charset.Decode(raw)
	if isBinary(text) {
		return nil, attachImage(item, raw)
	}
	if source.Charset.Applies(raw) {
		nameEncoding(item, source.Charset, text)
	} else if !utf8.Valid(text) || brokenUTF16(raw, text) {
		item.Encoding = invalidUTF8
	}
	text = source.Secrets.ForFile(window.Path, text).Mask(text)
	separator, _ := findSeparator(context.WithoutCancel(ctx), bytes.NewReader(raw)) // reading memory cannot fail
	item.TotalLines = new(countLines(text, separator))
	lines := bufio.NewReaderSize(bytes.NewReader(text), min(len(text)+1, lineBuffer(room)))
	return readPage(ctx, lines, separator, window, room)
}

func itemError(name string, err error) *api.ItemError {
	public := Explain(name, err)
	return &api.ItemError{Code: public.Code, Message: public.Message}
}

const maxImageBytes = 4 << 20

// attachImage stores a binary file in item if it is an image small enough to send, and else returns why not.
// Only the header is decoded, because a small file can describe an enormous picture.
func attachImage(item *api.FileItem, raw []byte) error {
	_, format, err := image.DecodeConfig(bytes.NewReader(raw))
	if err != nil {
		return api.Errorf(api.BinaryFile, "%s holds NUL bytes, so it is binary (or UTF-16 without a BOM) and has "+
			"no text to show; its version lets a patch move or delete it.", subject(item.Path))
	}
	if len(raw) > maxImageBytes {
		return api.Errorf(api.BinaryFile, "%s is an image over the limit of 4 MiB; read a smaller copy.", subject(item.Path))
	}
	item.MimeType, item.Image = "image/"+format, raw
	return nil
}

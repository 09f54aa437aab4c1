package document

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"io"
	"math"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// maxDirectoryBytes bounds the zip's list of entries, all of which archive/zip keeps in memory.
	maxDirectoryBytes = 2 << 20
	maxUnpackedBytes  = 64 << 20
	// maxTokenBytes bounds one tag or run of text, which encoding/xml keeps in memory.
	maxTokenBytes = 2 << 20
	// maxStructure bounds the depth of elements and the attributes of one. Real documents stay far below it.
	maxStructure = 1000
	// compoundFile starts both a Word 97 file and the wrapper around an encrypted docx.
	compoundFile = "\xD0\xCF\x11\xE0"
)

const (
	errDamagedWord Problem = "is a damaged or incomplete Word document, or no Word document at all"
	errOldWord     Problem = "is in Word's old binary format (.doc); ask the user to save it as .docx or PDF"
	errManyEntries Problem = "is a zip with too many entries to be read as a Word document"
	errUnpacksFar  Problem = "is a Word document whose text parts unpack to more than 64 MiB, so it is not unpacked"
	errLargeToken  Problem = "is a Word document with a single tag or run of text over 2 MiB"
	errStructure   Problem = "is a Word document whose XML nests over 1,000 deep or has a tag with over 1,000 attributes"
)

// limitedReaderAt fails once it has read more than left bytes.
type limitedReaderAt struct {
	io.ReaderAt
	left int64
}

func (r *limitedReaderAt) ReadAt(p []byte, offset int64) (int, error) {
	if r.left -= int64(len(p)); r.left < 0 {
		return 0, errManyEntries
	}
	return r.ReaderAt.ReadAt(p, offset)
}

func openArchive(file *io.SectionReader) (*zip.Reader, error) {
	start := make([]byte, len(compoundFile))
	if _, err := file.ReadAt(start, 0); err == nil && string(start) == compoundFile {
		return nil, explainCompoundFile(file)
	}
	limited := &limitedReaderAt{file, maxDirectoryBytes}
	archive, err := zip.NewReader(limited, file.Size())
	if limited.left < 0 {
		return nil, errManyEntries
	} else if err != nil {
		return nil, errDamagedWord
	}
	limited.left = math.MaxInt64
	return archive, nil
}

// explainCompoundFile looks for the stream that holds an encrypted docx. Directory entries take 128 aligned bytes
// each, and start with their name in UTF-16.
func explainCompoundFile(file io.Reader) error {
	name := []byte("E\x00n\x00c\x00r\x00y\x00p\x00t\x00e\x00d\x00P\x00a\x00c\x00k\x00a\x00g\x00e\x00")
	for block := make([]byte, 64<<10); ; {
		n, err := io.ReadFull(file, block)
		if bytes.Contains(block[:n], name) {
			return errEncrypted
		} else if err != nil {
			return errOldWord
		}
	}
}

// checkParts refuses entries that are encrypted or too large. archive/zip never unpacks more than an entry declares.
func checkParts(parts []*zip.File) error {
	const encryptedFlag = 1
	left := uint64(maxUnpackedBytes)
	for _, part := range parts {
		switch {
		case part == nil:
		case part.Flags&encryptedFlag != 0:
			return errEncrypted
		case part.UncompressedSize64 > left:
			return errUnpacksFar
		default:
			left -= part.UncompressedSize64
		}
	}
	return nil
}

// eachToken calls visit for the tokens of an XML entry, if there is one. Names keep their prefixes unresolved,
// because the decoder would otherwise keep every open element and namespace in memory.
func eachToken(ctx context.Context, part *zip.File, visit func(xml.Token) error) error {
	if part == nil {
		return nil
	}
	packed, err := part.Open()
	if err != nil {
		return errDamagedWord
	}
	defer packed.Close()
	text := &io.LimitedReader{R: transform.NewReader(packed, unicode.BOMOverride(transform.Nop))}
	decoder := xml.NewDecoder(text)
	// A part is UTF-8 or UTF-16, and its BOM has already been followed.
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	for depth := 0; ctx.Err() == nil; {
		text.N = maxTokenBytes
		token, err := decoder.RawToken()
		switch {
		case text.N == 0:
			return errLargeToken
		case errors.Is(err, io.EOF) && depth == 0:
			return nil
		case err != nil:
			return errDamagedWord
		}
		switch token := token.(type) {
		case xml.StartElement:
			if depth++; max(depth, len(token.Attr)) > maxStructure {
				return errStructure
			}
		case xml.EndElement:
			depth--
		}
		if err := visit(token); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// attribute returns the value of an element's attribute, whatever its prefix.
func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

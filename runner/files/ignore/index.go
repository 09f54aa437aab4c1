package ignore

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"devspace/runner/api/disk"
)

// This file parses Git's index itself, because starting Git would take longer than most searches,
// and Git would have to be kept from running what the repository's settings name.

// maxIndexBytes bounds an index file and the names in it. It allows about a million files.
const maxIndexBytes = 128 << 20

var (
	errBadIndex = errors.New("the Git index is damaged, too large or of an unknown version")
	usesSHA256  = regexp.MustCompile(`(?im)^\s*objectFormat\s*=\s*"?sha256`)
)

// repository knows which files Git tracks under one top level.
type repository struct {
	// base is the length of the top level's path, with its slash.
	base int
	// paths reads the index on its first call, so a search that meets nothing ignored never reads it.
	paths func() ([]string, error)
}

// Tracks reports whether Git tracks entry, or any file under it. It fails if the index cannot be read.
func (r *Rules) Tracks(entry string) (bool, error) {
	if r == nil || r.repository == nil {
		return false, nil
	}
	paths, err := r.repository.paths()
	isTracked := func(name string) bool {
		if _, found := slices.BinarySearch(paths, name); found {
			return true
		}
		next, _ := slices.BinarySearch(paths, name+"/")
		return next < len(paths) && strings.HasPrefix(paths[next], name+"/")
	}
	name := entry[r.repository.base:]
	// On macOS, Git composes the accents of a name that the disk holds decomposed.
	return isTracked(name) || !norm.NFC.IsNormalString(name) && isTracked(norm.NFC.String(name)), err
}

// TrackedPaths returns the paths in a repository's index, in byte order.
func TrackedPaths(gitDir, commonDir string) ([]string, error) {
	hashBytes := 20
	if usesSHA256.MatchString(read(commonDir+"/config", 0)) {
		hashBytes = 32
	}
	paths, link, err := readIndex(gitDir+"/index", hashBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil // nothing was ever added
	}
	if err != nil || len(link) < hashBytes || strings.Trim(link[:hashBytes], "\x00") == "" {
		return paths, err
	}
	// A split index holds only the differences from a shared one.
	shared, _, err := readIndex(gitDir+"/sharedindex."+hex.EncodeToString([]byte(link[:hashBytes])), hashBytes)
	if err != nil {
		return nil, err
	}
	clearDeleted(shared, &cursor{rest: link[hashBytes:]})
	paths = slices.DeleteFunc(append(paths, shared...), func(name string) bool { return name == "" })
	slices.Sort(paths)
	return paths, nil
}

func readIndex(name string, hashBytes int) (paths []string, link string, err error) {
	data, err := disk.ReadStart(name, 0, maxIndexBytes)
	if err != nil {
		return nil, "", err
	}
	return parseIndex(data, hashBytes)
}

// parseIndex returns the paths of an index of version 2 to 4, and its "link" extension if it is split.
func parseIndex(data string, hashBytes int) (paths []string, link string, err error) {
	const statBytes, extendedFlag = 40, 0x4000
	in := &cursor{rest: data}
	signature, version, count := in.take(4), in.number(4), in.number(4)
	if signature != "DIRC" || version < 2 || version > 4 || count > uint64(len(data)/(statBytes+hashBytes)) {
		return nil, "", errBadIndex
	}
	paths = make([]string, count)
	name, total := "", 0
	for i := range paths {
		start := len(in.rest)
		if in.take(statBytes + hashBytes); in.number(2)&extendedFlag != 0 {
			in.take(2)
		}
		if version == 4 {
			// Version 4 stores how many bytes to drop from the previous name, and the text to append.
			name = name[:len(name)-in.varint(len(name))] + in.text()
		} else {
			name = in.text()
			in.take((len(in.rest) - start) & 7) // an entry is padded to a multiple of 8 bytes
		}
		if total += len(name); in.failed || total > maxIndexBytes {
			return nil, "", errBadIndex
		}
		paths[i] = name
	}
	for len(in.rest) > hashBytes {
		if kind, body := in.take(4), in.take(int(in.number(4))); kind == "link" {
			link = body
		}
	}
	if in.failed {
		return nil, "", errBadIndex
	}
	return paths, link, nil
}

// clearDeleted empties the paths whose bits are set in an EWAH bitmap. Each of its
// marker words stands for a run of equal words, and counts the plain words that follow it.
func clearDeleted(paths []string, in *cursor) {
	in.take(4) // the number of bits
	words := &cursor{rest: in.take(8 * int(in.number(4)))}
	for len(words.rest) > 0 {
		marker := words.number(8)
		run := min(64*(marker>>1&0xFFFFFFFF), uint64(len(paths)))
		if marker&1 != 0 {
			clear(paths[:run])
		}
		paths = paths[run:]
		for plain := marker >> 33; plain > 0 && len(words.rest) > 0; plain-- {
			word, covered := words.number(8), min(64, len(paths))
			for bit := range covered {
				if word>>bit&1 != 0 {
					paths[bit] = ""
				}
			}
			paths = paths[covered:]
		}
	}
}

// cursor reads the fields of a binary file. Once a field does not fit, failed is set and all reads return zero.
type cursor struct {
	rest   string
	failed bool
}

func (c *cursor) take(n int) (field string) {
	if n < 0 || n > len(c.rest) {
		c.rest, c.failed = "", true
		return ""
	}
	field, c.rest = c.rest[:n], c.rest[n:]
	return field
}

// number reads a big-endian number of up to 8 bytes.
func (c *cursor) number(size int) uint64 {
	var padded [8]byte
	copy(padded[8-size:], c.take(size))
	return binary.BigEndian.Uint64(padded[:])
}

// text reads a string and the NUL that ends it.
func (c *cursor) text() string {
	text := c.take(strings.IndexByte(c.rest, 0))
	c.take(1)
	return text
}

// varint reads a number of at most limit, in the encoding that Git uses for offsets.
func (c *cursor) varint(limit int) int {
	for value := 0; ; value = (value + 1) << 7 {
		b := c.number(1)
		if value |= int(b & 0x7F); value > limit {
			c.rest, c.failed = "", true
			return 0
		}
		if b < 0x80 {
			return value
		}
	}
}

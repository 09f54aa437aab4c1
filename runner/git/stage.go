package git

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// maxStageBytes bounds the copies that one review makes.
const maxStageBytes = 256 << 20

// stage is a private checkout of only the changed files, with an index of their old
// versions. Git compares lines there, where no folder can be swapped for a link
// under it, and finds renames among staged, unstaged and untracked files alike.
type stage struct {
	comparison
	tree *os.Root
	// entries have the paths that place gives.
	entries []candidate
}

// place gives where a path of the root is in the stage. The folders around the root are
// kept so that their attributes apply, and Git is told to print paths without them.
func (s *stage) place(name string) string { return s.prefix + name }

// expect puts a candidate's old version in the index. Without a copy, it shows as deleted.
func (s *stage) expect(f candidate) {
	f.path = s.place(s.inRoot(f.path))
	s.entries = append(s.entries, f)
}

// copy stages a candidate's content.
func (s *stage) copy(f candidate, content []byte) error {
	size := int64(len(content))
	if s.diff.staged.Add(size) > maxStageBytes {
		s.diff.staged.Add(-size)
		return errors.New("the review's copies have reached their limit")
	}
	if err := s.write(s.place(s.inRoot(f.path)), f.newMode, content); err != nil {
		return fmt.Errorf("copying a changed file for Git to compare: %w", err)
	}
	s.expect(f)
	return nil
}

func (s *stage) makeTree() error {
	if s.tree != nil {
		return nil
	}
	dir, err := os.MkdirTemp(s.diff.scratch, "stage")
	if err == nil {
		s.tree, err = os.OpenRoot(dir)
	}
	return err
}

func (s *stage) write(name, mode string, content []byte) error {
	if err := s.makeTree(); err != nil {
		return err
	}
	if err := s.tree.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	switch mode {
	case modeLink:
		return s.tree.Symlink(string(content), name)
	case modeExecutable:
		return s.tree.WriteFile(name, content, 0o700)
	}
	return s.tree.WriteFile(name, content, 0o600)
}

func (s *stage) close() {
	if s.tree != nil {
		_ = s.tree.Close()
	}
}

// copyAttributes stages the files that tell Git about line ends, encodings and binaries.
func (s *stage) copyAttributes() {
	done := map[string]bool{}
	for _, entry := range s.entries {
		for folder := entry.path; folder != s.folder && !done[path.Dir(folder)]; {
			folder = path.Dir(folder)
			done[folder] = true
			name := path.Join(folder, ".gitattributes")
			if _, err := s.tree.Lstat(name); err == nil {
				continue
			}
			if content := s.readAttributes(name); len(content) > 0 {
				_ = s.write(name, modeFile, content) // without them the diff is noisier, but still true
			}
		}
	}
}

// readAttributes reads the file that belongs at a place in the stage, if there is one.
func (s *stage) readAttributes(place string) []byte {
	name, inRoot := strings.CutPrefix(place, s.prefix)
	if !inRoot {
		above := filepath.Join(s.workTree, place)
		if follow("/", above) != above {
			return nil // Git does not follow a link here either
		}
		return []byte(readSmall(above, maxFileBytes))
	}
	file, _, err := s.root.OpenFile(name)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	content, _ := io.ReadAll(io.LimitReader(file, maxFileBytes))
	return content
}

// compareLines has Git compare the stage, and adds its sections to the diff.
func (s *stage) compareLines(ctx context.Context) error {
	if len(s.entries) == 0 {
		return nil
	}
	if err := s.makeTree(); err != nil {
		return err
	}
	s.copyAttributes()
	index := s.tree.Name() + ".index"
	if err := os.WriteFile(index, s.encodeIndex(), 0o600); err != nil {
		return err
	}
	reader, writer := io.Pipe()
	ended := make(chan error)
	go func() {
		err := s.run(ctx, call{index: index, workTree: s.tree.Name(), stdout: writer, args: []string{
			"-c", "core.fileMode=true", "-c", "core.symlinks=true", "diff-files", "--patch", "--find-renames",
			"--full-index", "--ita-invisible-in-index", "--no-ext-diff", "--no-textconv", "--relative=" + s.prefix,
		}})
		_ = writer.Close()
		ended <- err
	}()
	binaries, err := s.diff.addPatch(bufio.NewReaderSize(reader, 64<<10))
	_ = reader.Close()
	if err := errors.Join(err, <-ended); err != nil {
		return err
	}
	return s.compareUTF16(ctx, binaries)
}

// encodeIndex writes the entries in version 3 of Git's index format, which saves a
// process and can mark a new file as "intent to add" without storing an object.
func (s *stage) encodeIndex() []byte {
	const extended, intentToAdd, longestName = 0x4000, 0x2000, 0xFFF
	slices.SortStableFunc(s.entries, func(a, b candidate) int { return strings.Compare(a.path, b.path) })
	// A file that was only taken out of the index is listed twice; its old version counts.
	entries := slices.CompactFunc(s.entries, func(a, b candidate) bool { return a.path == b.path })
	emptyBlob, _ := s.objectID("blob", 0, strings.NewReader(""))
	index := binary.BigEndian.AppendUint32([]byte("DIRC\x00\x00\x00\x03"), uint32(len(entries))) //nolint:gosec // far below 2^32
	for _, entry := range entries {
		start, mode, id, moreFlags := len(index), entry.oldMode, entry.oldID, uint16(0)
		flags := uint16(min(len(entry.path), longestName)) //nolint:gosec // bounded
		if mode == modeAbsent {
			mode, id, moreFlags = entry.newMode, emptyBlob, intentToAdd
			flags |= extended
		}
		// Times, inode and size are zero, so that Git looks at every file.
		var stat [40]byte
		bits, _ := strconv.ParseUint(mode, 8, 32)
		binary.BigEndian.PutUint32(stat[24:], uint32(bits))
		index, _ = hex.AppendDecode(append(index, stat[:]...), []byte(id))
		index = binary.BigEndian.AppendUint16(index, flags)
		if moreFlags != 0 {
			index = binary.BigEndian.AppendUint16(index, moreFlags)
		}
		index = append(index, entry.path...)
		index = append(index, bytes.Repeat([]byte{0}, 8-(len(index)-start)%8)...)
	}
	sum := s.newHash()
	sum.Write(index)
	return sum.Sum(index)
}

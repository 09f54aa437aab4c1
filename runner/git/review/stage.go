package review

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

	"devspace/runner/git"
	"devspace/runner/git/internal/fsutil"
)

// maxStageBytes bounds the copies that one review makes.
const maxStageBytes = 256 << 20

// stage is a private checkout of only the changed files, with an index of their old
// versions. Git compares lines there, because nobody can replace one of its folders with a link
// while Git reads. It also lets Git find renames among staged, unstaged and untracked files alike.
type stage struct {
	comparison
	tree *os.Root
	// entries become the index. Their paths are those in the stage.
	entries []git.Change
	deleted deletedFiles
}

// stagePath turns a path in the root into one in the stage. The stage includes the folders above the
// root, so that their .gitattributes apply, and Git is told to print paths without them.
func (s *stage) stagePath(name string) string { return s.prefix + name }

// addToIndex puts a file's old version in the index. Unless the file is also copied, it shows as deleted.
func (s *stage) addToIndex(f git.Change) {
	f.Path = s.stagePath(s.rootPath(f.Path))
	s.entries = append(s.entries, f)
}

// copy writes a file's new content to the stage, and adds it to the index.
func (s *stage) copy(f git.Change, content []byte) error {
	size := int64(len(content))
	if s.diff.stagedBytes.Add(size) > maxStageBytes {
		s.diff.stagedBytes.Add(-size)
		return errors.New("the review's copies have reached their limit")
	}
	if err := s.write(s.stagePath(s.rootPath(f.Path)), f.NewMode, content); err != nil {
		return fmt.Errorf("copy a changed file for Git to compare: %w", err)
	}
	s.addToIndex(f)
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
	case git.ModeLink:
		return s.tree.Symlink(string(content), name)
	case git.ModeExecutable:
		return s.tree.WriteFile(name, content, 0o700)
	}
	return s.tree.WriteFile(name, content, 0o600)
}

func (s *stage) close() {
	if s.tree != nil {
		_ = s.tree.Close()
	}
}

// copyAttributes copies the .gitattributes files, which tell Git about line ends, encodings and binaries.
func (s *stage) copyAttributes() {
	done := map[string]bool{}
	for _, entry := range s.entries {
		for folder := entry.Path; folder != s.folder && !done[path.Dir(folder)]; {
			folder = path.Dir(folder)
			done[folder] = true
			name := path.Join(folder, ".gitattributes")
			if _, err := s.tree.Lstat(name); err == nil {
				continue
			}
			if content := s.readAttributes(name); len(content) > 0 {
				_ = s.write(name, git.ModeFile, content) // without them the diff is noisier, but still true
			}
		}
	}
}

// readAttributes reads the original of a .gitattributes file, given its path in the stage.
func (s *stage) readAttributes(stagePath string) []byte {
	name, inRoot := strings.CutPrefix(stagePath, s.prefix)
	if !inRoot {
		above := filepath.Join(s.repo.WorkTree, stagePath)
		if fsutil.Resolve("/", above) != above {
			return nil // Git does not follow a link here either
		}
		return []byte(fsutil.ReadStart(above, fsutil.MaxFileBytes))
	}
	file, _, err := s.root.OpenFile(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, fsutil.MaxFileBytes))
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
		err := s.repo.Run(ctx, git.Command{Index: index, WorkTree: s.tree.Name(), Stdout: writer, Args: []string{
			"-c", "core.fileMode=true", "-c", "core.symlinks=true", "diff-files", "--patch", "--find-renames",
			"--full-index", "--ita-invisible-in-index", "--no-ext-diff", "--no-textconv", "--relative=" + s.prefix,
			s.diff.contextOption(),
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
	slices.SortStableFunc(s.entries, func(a, b git.Change) int { return strings.Compare(a.Path, b.Path) })
	// After git rm --cached, a file is listed twice. The first entry, which has its old version, is kept.
	entries := slices.CompactFunc(s.entries, func(a, b git.Change) bool { return a.Path == b.Path })
	index := binary.BigEndian.AppendUint32([]byte("DIRC\x00\x00\x00\x03"), uint32(len(entries)))
	for _, entry := range entries {
		start, mode, id, moreFlags := len(index), entry.OldMode, entry.OldID, uint16(0)
		flags := uint16(min(len(entry.Path), longestName))
		if mode == git.ModeAbsent {
			mode, id, moreFlags = entry.NewMode, s.blobID(nil), intentToAdd
			flags |= extended
		}
		// Times, inode and size are zero, so that Git takes no file for unchanged without reading it.
		var stat [40]byte
		bits, _ := strconv.ParseUint(mode, 8, 32)
		binary.BigEndian.PutUint32(stat[24:], uint32(bits))
		index, _ = hex.AppendDecode(append(index, stat[:]...), []byte(id))
		index = binary.BigEndian.AppendUint16(index, flags)
		if moreFlags != 0 {
			index = binary.BigEndian.AppendUint16(index, moreFlags)
		}
		index = append(index, entry.Path...)
		index = append(index, bytes.Repeat([]byte{0}, 8-(len(index)-start)%8)...)
	}
	sum := s.repo.NewHash()
	sum.Write(index)
	return sum.Sum(index)
}

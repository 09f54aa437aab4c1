package files

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/files/charset"
	"devspace/runner/seen"
)

// RememberRead records in Seen the version that a read gave, or that there is no such file.
func (r *Root) RememberRead(window api.FileWindow, item api.FileItem) {
	resolved, err := r.Resolve(window.Path)
	switch {
	case err != nil:
	case item.Version != nil:
		now := seen.Version{Hash: item.Version.ContentHash, Encoding: window.Encoding}
		// A later page must not vouch for earlier ones, which the chat saw in another version or not at all.
		if last, known := r.Seen.Get(resolved); known && window.Offset > 1 {
			now.Partial = last.Partial || last.Hash != now.Hash
		}
		r.Seen.Set(resolved, now)
	case item.Error != nil && item.Error.Code == api.NotFound:
		r.Seen.Forget(resolved)
	}
}

// matchedFile is a file as it was when a grep found a line in it.
type matchedFile struct {
	target string
	stamp  fileStamp
}

// fileStamp differs after any write to a file.
type fileStamp struct {
	inode                uint64
	size, mtime, changed int64
}

// stampOf returns the zero stamp for a file that cannot be examined.
func stampOf(fd int) fileStamp {
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil {
		return fileStamp{}
	}
	return fileStamp{stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()}
}

// matchedFile describes the file being searched. Only a file with a match pays for the system call.
func (s *scanner) matchedFile() *matchedFile {
	if s.file.stamp == (fileStamp{}) {
		s.file.stamp = stampOf(s.fd)
	}
	return new(s.file)
}

// charset returns the encoding of the file being searched, or nil if none is declared.
func (s *scanner) charset(file walkedPath) *charset.Charset {
	label := ""
	if s.asRead {
		if last, _ := s.root.Seen.Get(file.target); last.Encoding != "" {
			if hash, _ := s.root.hashUnchanged(*s.matchedFile()); hash == last.Hash {
				label = last.Encoding
			}
		}
	}
	if label == "" && file.noEncoding {
		return nil
	}
	declared, _ := s.root.Charset(file.target, label) // the read checked the label
	return declared
}

// rememberShown records in Seen the files that these lines of a grep came from. They are hashed only now, because a
// search finds many more lines than it has room to show.
func (r *Root) rememberShown(ctx context.Context, lines []line) {
	var previous matchedFile
	for _, l := range lines {
		if l.file == nil || *l.file == previous || l.file.stamp.size > maxWholeBytes || ctx.Err() != nil {
			continue
		}
		previous = *l.file
		if hash, unchanged := r.hashUnchanged(previous); unchanged {
			r.Seen.SawLines(previous.target, hash)
		}
	}
}

func (r *Root) hashUnchanged(file matchedFile) (hash string, unchanged bool) {
	fd, err := openNoLinks(r.fd, file.target, fileFlags)
	if err != nil {
		return "", false
	}
	defer CloseFD(fd)
	chunk := chunks.Get().(*[chunkBytes]byte)
	defer chunks.Put(chunk)
	digest := sha256.New()
	_, err = io.CopyBuffer(digest, io.LimitReader(&preadReader{fd: fd}, file.stamp.size), chunk[:])
	return fmt.Sprintf("sha256:%x", digest.Sum(nil)), err == nil && stampOf(fd) == file.stamp
}

package git

import (
	"bytes"
	"io"
	"os"
)

const (
	// maxDiffBytes bounds the text of one review. Files and lines past it are still counted.
	maxDiffBytes = 64 << 20
	spoolMemory  = 256 << 10
)

// spool holds text in memory while it is short, and then in a file of the folder dir.
type spool struct {
	dir     string
	pending []byte
	file    *os.File
	size    int64
	// cut is set once text was dropped.
	cut bool
	err error
}

func (s *spool) add(text []byte) {
	if s.cut = s.cut || s.size+int64(len(text)) > maxDiffBytes; s.cut {
		return
	}
	s.pending = append(s.pending, text...)
	s.size += int64(len(text))
	if len(s.pending) > spoolMemory {
		s.flush()
	}
}

func (s *spool) flush() {
	if s.file == nil && s.err == nil {
		s.file, s.err = os.CreateTemp(s.dir, "spool")
	}
	if s.err == nil {
		_, s.err = s.file.Write(s.pending)
	}
	s.pending = s.pending[:0]
}

// finish gives all that was added, or the first failure to keep it.
func (s *spool) finish() (io.ReaderAt, error) {
	if s.file == nil {
		return bytes.NewReader(s.pending), s.err
	}
	s.flush()
	return s.file, s.err
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}

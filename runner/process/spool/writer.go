// Package spool keeps the start and the end of a command's output in files.
//
// Each file is named after the offset of its first byte, and is only ever
// appended to or removed. A reader therefore needs no lock, never sees a byte
// change, and knows exactly which bytes are missing.
package spool

import (
	"os"
	"path/filepath"
	"strconv"

	"devspace/runner/api/disk"
)

const (
	filePrefix = "output."
	// The end of the output is kept in this many files, each an eighth of the limit. The start gets the rest.
	tailFiles = 6
)

// Writer stores output within a limit. It is not safe for concurrent use.
type Writer struct {
	// DiskFull is set once any output was dropped because the disk had no room for it.
	DiskFull bool

	folder             string
	headSize, tailSize int64
	written            int64
	file               *os.File
	room               int64
	tail               []string
}

// NewWriter makes a Writer that keeps at most limit bytes in folder.
func NewWriter(folder string, limit int64) *Writer {
	tailSize := max(limit/(tailFiles+2), 1)
	return &Writer{folder: folder, headSize: max(limit-tailFiles*tailSize, 1), tailSize: tailSize}
}

// Append stores data and returns the count of all bytes so far.
// Bytes that cannot be written are dropped, so a full disk never blocks the command.
func (w *Writer) Append(data []byte) int64 {
	end := w.written + int64(len(data))
	for w.written < end {
		if w.room == 0 {
			if w.written > 0 {
				w.written = max(w.written, end-tailFiles*w.tailSize)
			}
			if err := w.nextFile(); err != nil {
				w.DiskFull = w.DiskFull || disk.IsFull(err)
				break
			}
		}
		rest := data[int64(len(data))-(end-w.written):]
		n, err := w.file.Write(rest[:min(int64(len(rest)), w.room)])
		w.written += int64(n)
		w.room -= int64(n)
		if err != nil {
			w.room, w.DiskFull = 0, w.DiskFull || disk.IsFull(err)
			break
		}
	}
	w.written = end
	return end
}

func (w *Writer) nextFile() error {
	if w.file != nil {
		_ = w.file.Close()
	}
	if len(w.tail) == tailFiles {
		_ = os.Remove(w.tail[0]) // DropMiddle may have removed it already
		w.tail = w.tail[1:]
	}
	path := filePath(w.folder, w.written)
	var err error
	if w.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return err
	}
	w.room = w.headSize
	if w.written > 0 {
		w.room, w.tail = w.tailSize, append(w.tail, path)
	}
	return nil
}

func filePath(folder string, offset int64) string {
	return filepath.Join(folder, filePrefix+strconv.FormatInt(offset, 10))
}

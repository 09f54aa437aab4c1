package blob

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

// A record is a CRC-32 of all that follows it, the record's size, the blob's hash, and the compressed blob.
const headerSize = 4 + 4 + len(Hash{})

func writeHeader(record []byte, hash Hash) {
	binary.LittleEndian.PutUint32(record[4:], uint32(len(record)))
	copy(record[8:], hash[:])
	binary.LittleEndian.PutUint32(record, crc32.ChecksumIEEE(record[4:]))
}

func (s *Store) path(segment uint32) string {
	return filepath.Join(s.dir, fmt.Sprintf("%08x", segment))
}

func (s *Store) load() error {
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	for i, entry := range entries {
		number, err := strconv.ParseUint(entry.Name(), 16, 32)
		if err != nil {
			continue
		}
		s.last = uint32(number)
		if err := s.loadSegment(s.last, i == len(entries)-1); err != nil {
			return err
		}
	}
	return nil
}

// loadSegment indexes a segment. Only the last can have been cut short by a crash, so only its checksums are read.
func (s *Store) loadSegment(segment uint32, isLast bool) error {
	file, err := os.OpenFile(s.path(segment), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	end, header, buffer := int64(0), make([]byte, headerSize), make([]byte, 32<<10)
	for end+int64(headerSize) <= info.Size() {
		if _, err := file.ReadAt(header, end); err != nil {
			return err
		}
		size := int64(binary.LittleEndian.Uint32(header[4:]))
		if size < int64(headerSize) || end+size > info.Size() {
			break
		}
		intact := true
		if isLast {
			sum := crc32.NewIEEE()
			if _, err := io.CopyBuffer(sum, io.NewSectionReader(file, end+4, size-4), buffer); err != nil {
				return err
			}
			intact = sum.Sum32() == binary.LittleEndian.Uint32(header)
		}
		if intact {
			s.index[Hash(header[8:])] = location{segment: segment, offset: uint32(end), size: uint32(size)}
		}
		end += size
	}
	s.segments[segment] = end
	s.size += end
	if end < info.Size() {
		if err := file.Truncate(end); err != nil {
			return err
		}
	}
	if isLast {
		s.active, err = os.OpenFile(s.path(segment), os.O_WRONLY, 0)
		s.unsynced = err == nil
	}
	return err
}

func (s *Store) readRecord(at location) ([]byte, error) {
	file, err := os.Open(s.path(at.segment))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrMissing
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	record := make([]byte, at.size)
	if _, err = file.ReadAt(record, int64(at.offset)); errors.Is(err, io.EOF) {
		return nil, ErrMissing
	}
	return record, err
}

// append needs s.mu.
func (s *Store) append(hash Hash, record []byte, generation uint32) error {
	if s.active == nil || s.segments[s.last] >= s.segmentSize {
		if err := s.startSegment(); err != nil {
			return err
		}
	}
	offset := s.segments[s.last]
	if _, err := s.active.WriteAt(record, offset); err != nil {
		return errors.Join(err, s.active.Truncate(offset))
	}
	s.index[hash] = location{s.last, uint32(offset), uint32(len(record)), generation}
	s.segments[s.last] += int64(len(record))
	s.size += int64(len(record))
	s.unsynced = true
	return nil
}

func (s *Store) startSegment() error {
	if err := s.closeActive(); err != nil {
		return err
	}
	file, err := os.OpenFile(s.path(s.last+1), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	s.last++
	s.active, s.segments[s.last] = file, 0
	dir, err := os.Open(s.dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	_ = dir.Sync() // some shared file systems cannot sync a folder
	return nil
}

func (s *Store) closeActive() error {
	if s.active == nil {
		return nil
	}
	file := s.active
	s.active, s.unsynced = nil, false
	return errors.Join(file.Sync(), file.Close())
}

// Package blob stores compressed contents under their SHA-256.
//
// Blobs are appended to a few large segment files. One file for each blob would take a disk block, an inode
// and an fsync for every small source file.
package blob

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// Hash names a blob. The zero Hash names none.
type Hash [sha256.Size]byte

// Sum returns the name that data is stored under.
func Sum(data []byte) Hash { return sha256.Sum256(data) }

// IsZero reports whether h names no blob.
func (h Hash) IsZero() bool { return h == Hash{} }

// MarshalText writes the hash in hexadecimal.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText reads what MarshalText wrote.
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(h)) {
		return fmt.Errorf("%.80q is not a hash", text)
	}
	_, err := hex.Decode(h[:], text)
	return err
}

// ErrMissing means that a blob was never stored, has been removed, or is damaged.
var ErrMissing = errors.New("the stored copy is missing or damaged")

// Store is a folder of segments. It is safe for concurrent use by one process.
type Store struct {
	dir         string
	segmentSize int64

	mu       sync.RWMutex
	index    map[Hash]location
	segments map[uint32]int64 // the size of each, by number
	size     int64
	active   *os.File // the segment numbered last, or nil if the next blob starts a new one
	last     uint32
	unsynced bool
	// generation counts sweeps, and pins counts the unreleased Pin calls of each generation.
	generation uint32
	pins       map[uint32]int
}

type location struct {
	segment, offset, size uint32
	// generation is that of the blob's latest Put.
	generation uint32
}

// Open opens or makes the store in dir, and cuts off what a crash left half written.
// A new segment is started when the last one has reached segmentSize.
func Open(dir string, segmentSize int64) (*Store, error) {
	s := &Store{
		dir: dir, segmentSize: segmentSize,
		index: map[Hash]location{}, segments: map[uint32]int64{}, pins: map[uint32]int{},
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := s.load(); err != nil {
		return nil, fmt.Errorf("read the stored copies: %w", err)
	}
	return s, nil
}

// SetSegmentSize changes the size that Open was given.
func (s *Store) SetSegmentSize(size int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.segmentSize = size
}

// Close makes everything durable.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.closeActive()
}

// The coders are pooled so that an idle runner gives their memory back. Their options are valid, so they cannot fail.
var (
	encoders = sync.Pool{New: func() any {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(1<<20), zstd.WithEncoderCRC(false))
		return &compressor{encoder: encoder}
	}}
	decoders = sync.Pool{New: func() any {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(1<<30))
		return decoder
	}}
)

type compressor struct {
	encoder *zstd.Encoder
	record  []byte
}

// Put stores data, unless it is there already. Before writing it asks allow, if that is not nil, about the size
// that the store would then have and the bytes to be added. The hash is valid even when there is an error.
func (s *Store) Put(data []byte, allow func(total, added int64) error) (Hash, error) {
	hash := Sum(data)
	s.mu.Lock()
	stored := s.touch(hash)
	s.mu.Unlock()
	if stored {
		return hash, nil
	}
	c := encoders.Get().(*compressor)
	defer encoders.Put(c)
	c.record = c.encoder.EncodeAll(data, append(c.record[:0], make([]byte, headerSize)...))
	writeHeader(c.record, hash)

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.touch(hash) {
		return hash, nil
	}
	if added := int64(len(c.record)); allow != nil {
		if err := allow(s.size+added, added); err != nil {
			return hash, err
		}
	}
	return hash, s.append(hash, c.record, s.generation)
}

func (s *Store) touch(hash Hash) bool {
	at, ok := s.index[hash]
	if ok {
		at.generation = s.generation
		s.index[hash] = at
	}
	return ok
}

// Get returns a blob, checked against its hash.
func (s *Store) Get(hash Hash) ([]byte, error) {
	s.mu.RLock()
	at, ok := s.index[hash]
	if !ok {
		s.mu.RUnlock()
		return nil, ErrMissing
	}
	record, err := s.readRecord(at)
	s.mu.RUnlock()
	if err != nil && !errors.Is(err, ErrMissing) {
		return nil, err
	}
	if err == nil {
		decoder := decoders.Get().(*zstd.Decoder)
		defer decoders.Put(decoder)
		if data, err := decoder.DecodeAll(record[headerSize:], nil); err == nil && Sum(data) == hash {
			return data, nil
		}
	}
	// Forgetting a damaged blob lets the next Put store it again.
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.index, hash)
	return nil, ErrMissing
}

// SizeOf returns the bytes that a blob takes on disk, or 0 if it is not stored.
func (s *Store) SizeOf(hash Hash) int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return int64(s.index[hash].size)
}

// Has reports whether a blob is stored.
func (s *Store) Has(hash Hash) bool { return s.SizeOf(hash) > 0 }

// Size returns the bytes of all segments.
func (s *Store) Size() int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.size
}

// Sync makes every Put so far durable. It does nothing if nothing was written.
func (s *Store) Sync() error {
	s.mu.RLock()
	file, size, unsynced := s.active, s.size, s.unsynced
	s.mu.RUnlock()
	if !unsynced {
		return nil
	}
	// A segment that was closed meanwhile was synced first.
	if err := file.Sync(); err != nil && !errors.Is(err, os.ErrClosed) {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.active == file && s.size == size {
		s.unsynced = false
	}
	return nil
}

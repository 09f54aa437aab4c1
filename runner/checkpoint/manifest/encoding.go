package manifest

import (
	"encoding/binary"
	"fmt"

	"devspace/runner/checkpoint/blob"
)

// Listings and changes have a binary form because names need not be UTF-8, which JSON requires.
// The first byte is the version of the form.
const format = 1

func appendString(data []byte, s string) []byte {
	return append(binary.AppendUvarint(data, uint64(len(s))), s...)
}

func appendState(data []byte, s State) []byte {
	return append(binary.AppendUvarint(append(data, byte(s.Kind)), uint64(s.Mode)), s.Hash[:]...)
}

func appendBool(data []byte, b bool) []byte {
	if b {
		return append(data, 1)
	}
	return append(data, 0)
}

// decoder reads values until its data runs out, and zeros after that.
type decoder struct {
	data []byte
	bad  bool
}

func newDecoder(blobs *blob.Store, hash blob.Hash) (*decoder, error) {
	data, err := blobs.Get(hash)
	if err != nil {
		return nil, err
	}
	d := &decoder{data: data}
	if version := d.number(); version != format {
		return nil, fmt.Errorf("a checkpoint has format %d, which only a newer DevSpace reads", version)
	}
	return d, nil
}

func (d *decoder) more() bool { return len(d.data) > 0 && !d.bad }

func (d *decoder) err() error {
	if d.bad {
		return blob.ErrMissing
	}
	return nil
}

func (d *decoder) number() uint64 {
	n, size := binary.Uvarint(d.data)
	d.data, d.bad = d.data[max(size, 0):], d.bad || size <= 0
	return n
}

func (d *decoder) bytes(n uint64) []byte {
	if n > uint64(len(d.data)) {
		d.bad = true
		return nil
	}
	taken := d.data[:n]
	d.data = d.data[n:]
	return taken
}

func (d *decoder) string() string { return string(d.bytes(d.number())) }

func (d *decoder) state() State {
	s := State{Kind: Kind(d.number()), Mode: uint32(d.number())}
	copy(s.Hash[:], d.bytes(uint64(len(s.Hash))))
	return s
}

func (l *listing) encode() []byte {
	data := append(make([]byte, 0, 1+96*len(l.entries)), format)
	for i := range l.entries {
		e := &l.entries[i]
		data = appendBool(appendState(appendString(data, e.name), e.State), e.settled)
		for _, n := range [...]int64{e.stamp.size, e.stamp.mtime, e.stamp.ctime, int64(e.stamp.inode)} {
			data = binary.AppendUvarint(data, uint64(n))
		}
	}
	return data
}

func readListing(blobs *blob.Store, hash blob.Hash) (*listing, error) {
	d, err := newDecoder(blobs, hash)
	if err != nil {
		return nil, err
	}
	l := &listing{}
	for d.more() {
		e := entry{name: d.string(), State: d.state(), settled: d.number() == 1}
		e.stamp = stamp{int64(d.number()), int64(d.number()), int64(d.number()), d.number()}
		l.entries = append(l.entries, e)
	}
	return l, d.err()
}

// Load reads a stored tree.
func Load(blobs *blob.Store, hash blob.Hash) (*Tree, error) {
	t := &Tree{root: entry{State: State{Kind: Folder, Hash: hash}}}
	if err := t.root.load(blobs); err != nil {
		return nil, err
	}
	return t, nil
}

func (e *entry) load(blobs *blob.Store) (err error) {
	if e.Kind != Folder || e.Hash.IsZero() {
		e.stored = blobs.Has(e.Hash)
		return nil
	}
	e.listing, err = readListing(blobs, e.Hash)
	for i := 0; err == nil && i < len(e.listing.entries); i++ {
		err = e.listing.entries[i].load(blobs)
	}
	return err
}

// Blobs calls visit for each blob that the stored tree needs.
func Blobs(blobs *blob.Store, tree blob.Hash, visit func(blob.Hash)) error {
	visit(tree)
	l, err := readListing(blobs, tree)
	for i := 0; err == nil && i < len(l.entries); i++ {
		if e := &l.entries[i]; e.Kind == Folder && !e.Hash.IsZero() {
			err = Blobs(blobs, e.Hash, visit)
		} else {
			visit(e.Hash)
		}
	}
	return err
}

// EncodeChanges returns the blob that LoadChanges reads.
func EncodeChanges(changes []Change) []byte {
	data := []byte{format}
	for _, c := range changes {
		data = appendState(appendState(appendString(data, c.Path), c.Before), c.After)
		data = appendBool(appendBool(data, c.Unlisted), c.Shared)
	}
	return data
}

// LoadChanges reads a stored list of changes.
func LoadChanges(blobs *blob.Store, hash blob.Hash) ([]Change, error) {
	d, err := newDecoder(blobs, hash)
	if err != nil {
		return nil, err
	}
	var changes []Change
	for d.more() {
		changes = append(changes, Change{d.string(), d.state(), d.state(), d.number() == 1, d.number() == 1})
	}
	return changes, d.err()
}

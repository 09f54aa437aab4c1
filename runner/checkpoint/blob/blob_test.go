package blob

import (
	"errors"
	"fmt"
	"os"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAStoreOpensAfterACrashAtAnyByte(t *testing.T) {
	dir := t.TempDir()
	s := must(Open(dir, 1<<20))
	first, whole := must(s.Put([]byte("first"), nil)), s.Size()
	second := must(s.Put([]byte("second"), nil))
	path := s.path(s.last)
	data := must(os.ReadFile(path))
	must(0, s.Close())
	for cut := whole; cut < int64(len(data)); cut++ {
		// After a power cut the file may have its full size, with zeros at the end.
		for _, zeros := range []int64{0, int64(len(data)) - cut} {
			must(0, os.WriteFile(path, append(data[:cut:cut], make([]byte, zeros)...), 0o600))
			s := must(Open(dir, 1<<20))
			if string(must(s.Get(first))) != "first" || s.Has(second) {
				t.Fatal("cut at", cut)
			}
			if string(must(s.Get(must(s.Put([]byte("second"), nil))))) != "second" {
				t.Fatal("cut at", cut)
			}
			must(0, s.active.Close())
		}
	}
}

func TestADamagedBlobIsMissingUntilItIsPutAgain(t *testing.T) {
	s := must(Open(t.TempDir(), 1<<20))
	defer s.Close()
	hash := must(s.Put([]byte("contents"), nil))
	must(s.active.WriteAt([]byte("X"), s.Size()-1))
	if _, err := s.Get(hash); !errors.Is(err, ErrMissing) {
		t.Fatal(err)
	}
	if got := must(s.Get(must(s.Put([]byte("contents"), nil)))); string(got) != "contents" {
		t.Fatal(got)
	}
}

func TestSweepKeepsWhatIsMarkedPinnedOrPutMeanwhile(t *testing.T) {
	dir := t.TempDir()
	s := must(Open(dir, 200))
	var hashes []Hash
	for i := range 20 {
		hashes = append(hashes, must(s.Put(fmt.Append(nil, i), nil)))
	}
	all := func() (map[Hash]bool, error) {
		return map[Hash]bool{hashes[0]: true, hashes[9]: true, hashes[10]: true}, nil
	}
	must(0, s.Sweep(t.Context(), 1, all))
	release := s.Pin()
	pinned, empty := must(s.Put([]byte("pinned"), nil)), must(s.Put(nil, nil))
	must(0, s.Sweep(t.Context(), 0, func() (map[Hash]bool, error) {
		must(s.Put([]byte("9"), nil))
		return map[Hash]bool{hashes[0]: true}, nil
	}))
	release()
	must(0, s.Close())
	s = must(Open(dir, 200))
	defer s.Close()
	var size int64
	for hash, want := range map[Hash]string{hashes[0]: "0", hashes[9]: "9", pinned: "pinned", empty: ""} {
		if size += s.SizeOf(hash); string(must(s.Get(hash))) != want {
			t.Error("lost", want)
		}
	}
	if s.Size() != size {
		t.Errorf("the store takes %d bytes, and its blobs %d", s.Size(), size)
	}
}

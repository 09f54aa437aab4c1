package spool

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

// kept checks every kept byte against all, and gives the spans.
func kept(t *testing.T, folder string, all []byte) []Span {
	t.Helper()
	r, err := Open(folder, int64(len(all)))
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	total := r.Dropped(0)
	for _, span := range r.Kept(0) {
		got := make([]byte, span.Len())
		if _, err := r.ReadAt(got, span.Start); err != nil || !bytes.Equal(got, all[span.Start:span.End]) {
			t.Fatalf("span %v is wrong: %v", span, err)
		}
		total += span.Len()
	}
	if total != int64(len(all)) {
		t.Fatalf("kept and dropped make %d of %d bytes", total, len(all))
	}
	return r.Kept(0)
}

func TestTheStartAndTheEndAreKeptWithinTheLimit(t *testing.T) {
	source := rand.NewChaCha8([32]byte{1})
	random := rand.New(source)
	for round := range 120 {
		limit := 8 + random.IntN(500)
		all := make([]byte, []int{limit, limit + 1, 1 + random.IntN(8*limit)}[round%3])
		_, _ = source.Read(all)
		folder := t.TempDir()
		w := NewWriter(folder, int64(limit))
		for rest := all; len(rest) > 0; {
			size := 1 + random.IntN(min(len(rest), 3*limit))
			w.Append(rest[:size])
			rest = rest[size:]
		}
		spans, size := kept(t, folder, all), 0
		for _, span := range spans {
			size += int(span.Len())
		}
		if spans[0].Start != 0 || spans[len(spans)-1].End != int64(len(all)) || len(spans) > 2 ||
			size > limit || size < min(len(all), limit*7/8) || len(all) <= limit && size != len(all) {
			t.Fatalf("%d bytes within %d: kept %v", len(all), limit, spans)
		}
	}
}

func TestWhatTheDiskRefusesIsCountedAndWritingGoesOn(t *testing.T) {
	folder, all := filepath.Join(t.TempDir(), "late"), []byte("refused, then stored")
	w := NewWriter(folder, 100)
	w.Append(all[:9])
	if err := os.Mkdir(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	w.Append(all[9:])
	if spans := kept(t, folder, all); len(spans) != 1 || spans[0] != (Span{9, 20}) {
		t.Fatal(spans)
	}
}

func TestAReaderKeepsItsViewWhileFilesGo(t *testing.T) {
	folder, all := t.TempDir(), bytes.Repeat([]byte("0123456789"), 8)
	NewWriter(folder, 80).Append(all)
	r, err := Open(folder, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if size, err := DropMiddle(folder); err != nil || size != 40 || len(kept(t, folder, all)) != 2 {
		t.Fatal(size, err)
	}
	if err := Remove(folder); err != nil || len(kept(t, folder, all)) != 0 {
		t.Fatal(err)
	}
	got := make([]byte, len(all))
	if _, err := r.ReadAt(got, 0); err != nil || !bytes.Equal(got, all) {
		t.Fatal(string(got), err)
	}
}

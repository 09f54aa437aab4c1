package review

import "testing"

func TestASpoolHolds64MiB(t *testing.T) {
	t.Parallel()
	text, piece := spool{dir: t.TempDir()}, make([]byte, 1<<20)
	defer text.close()
	for range 64 {
		text.add(piece)
	}
	if text.cut {
		t.Fatal("64 MiB were cut")
	}
	if text.add([]byte("x")); !text.cut {
		t.Fatal("a byte past 64 MiB was not cut")
	}
	kept, err := text.finish()
	if err != nil {
		t.Fatal(err)
	}
	if n, _ := kept.ReadAt(piece, 64<<20-1); n != 1 {
		t.Fatalf("%d bytes follow 64 MiB - 1, want 1", n)
	}
}

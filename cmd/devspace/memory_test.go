package main

import (
	"runtime/debug"
	"testing"
	"testing/fstest"
)

func TestAContainersMemoryCapBecomesGosLimit(t *testing.T) {
	const before = 6 << 30
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	for _, c := range []struct {
		name, text string
		want       int64
	}{
		{"memory.max", "4294967296\n", 3 << 30},
		{"memory/memory.limit_in_bytes", "4294967296\n", 3 << 30},
		{"memory.max", "max\n", before},
		{"memory/memory.limit_in_bytes", "9223372036854771712\n", before},
		{"other", "1\n", before},
	} {
		debug.SetMemoryLimit(before)
		respectMemoryCap(fstest.MapFS{c.name: {Data: []byte(c.text)}})
		if got := debug.SetMemoryLimit(-1); got != c.want {
			t.Errorf("%s of %q gave %d, want %d", c.name, c.text, got, c.want)
		}
	}
}

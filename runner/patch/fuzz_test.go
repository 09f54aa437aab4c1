package patch

import (
	"bytes"
	"strings"
	"testing"

	"devspace/runner/api"
)

// survives checks what must hold for any text and file: no panic, only invalid_patch, and no lost BOM.
func survives(t *testing.T, text string, before []byte) {
	p, err := Parse(text)
	if err != nil {
		if api.CodeOf(err) != api.InvalidPatch {
			t.Fatal(err)
		}
		return
	}
	if len(p.Paths()) == 0 {
		t.Fatal("a patch of no path was accepted")
	}
	doc := decode(before, nil)
	if again := doc.encode(doc.text); !bytes.Equal(again, before) {
		t.Fatalf("%q came back as %q", before, again)
	}
	for _, f := range p.Files {
		_, _, _ = f.Content(before)
		after, _, err := f.Edit(before, Options{})
		switch {
		case err != nil && api.CodeOf(err) != api.InvalidPatch:
			t.Fatal(err)
		case err != nil:
		case !bytes.HasPrefix(after, []byte(doc.bom)):
			t.Fatalf("the BOM is gone from %q", after)
		case !f.HasHunks() && !bytes.Equal(after, before):
			t.Fatalf("no hunks turned %q into %q", before, after)
		}
	}
}

func fuzz(f *testing.F, envelopes bool) {
	add := func(text, before string) {
		if strings.Contains(text, beginMarker) == envelopes {
			f.Add(text, []byte(before))
		}
	}
	for _, c := range edits {
		add(c.patch, c.before)
	}
	for _, table := range []map[string]string{outlines, malformed} {
		for text := range table {
			add(text, "a\nb\n")
		}
	}
	f.Fuzz(survives)
}

func FuzzEnvelope(f *testing.F) { fuzz(f, true) }

func FuzzUnified(f *testing.F) { fuzz(f, false) }

package document

import (
	"errors"
	"strings"
	"testing"
)

func TestExtractedTextIsLimited(t *testing.T) {
	out := output{wantedLines: AllLines}
	if err := out.write(strings.Repeat("x", maxTextBytes)); err != nil {
		t.Error(err)
	}
	if err := out.write("x"); !errors.Is(err, errLongText) {
		t.Error(err)
	}
	if _, err := copyPages(new(output), strings.NewReader(strings.Repeat("x", maxTextBytes+1))); !errors.Is(err, errLongText) {
		t.Errorf("a page without end: %v", err)
	}
}

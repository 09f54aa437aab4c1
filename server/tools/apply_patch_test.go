package tools

import (
	"strings"
	"testing"

	"devspace/runner/api"
)

func TestPatchSentenceCountsFilesAndWarnsOfALooseMatch(t *testing.T) {
	if got := patchSentence(api.PatchResult{Files: []api.FileEffect{{Path: "a"}, {Path: "a"}}}); got != "Patched 1 file." {
		t.Error(got)
	}
	got := patchSentence(api.PatchResult{Files: []api.FileEffect{{Path: "a", FuzzyMatch: true}, {Path: "b"}}})
	if !strings.HasPrefix(got, "Patched 2 files;") || !strings.Contains(got, "indentation") {
		t.Error(got)
	}
}

func TestPatchSentenceHoldsTheWarnings(t *testing.T) {
	got := patchSentence(api.PatchResult{Files: []api.FileEffect{{Path: "a"}}, Warnings: []string{"One.", "Two."}})
	if !strings.HasPrefix(got, "Patched 1 file. Warnings") || !strings.HasSuffix(got, ": One. Two.") {
		t.Error(got)
	}
}

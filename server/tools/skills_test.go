package tools

import (
	"strings"
	"testing"

	"devspace/runner/api"
)

func TestALoadedSkillNamesTheFileToRead(t *testing.T) {
	for nextOffset, want := range map[int]string{
		0: "arrives cut, read skill://id/SKILL.md.", 700: "rest of skill://id/SKILL.md from offset 700.",
	} {
		if got := loadedSentence(api.Skill{ResourceRoot: "skill://id/", NextOffset: nextOffset}); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}

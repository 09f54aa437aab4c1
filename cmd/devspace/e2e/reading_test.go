package e2e

import (
	"fmt"
	"strings"
	"testing"

	"devspace/runner/api/clip"
)

// wantUncut fails unless a result fits the default limit by its own paging, without the server's last resort.
func wantUncut(t *testing.T, what string, r result) result {
	t.Helper()
	if size := clip.JSONSize(r.data); size < 10_000 || size > 32_000 || r.get("cutToFit") != nil {
		t.Fatalf("%s: %d bytes, cutToFit: %v", what, size, r.get("cutToFit"))
	}
	return r
}

func TestReadsAndSearchesLeaveRoomForNewInstructions(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	for _, dir := range []string{"read", "grep"} {
		s.alpha.write(dir+"/AGENTS.md", strings.Repeat("A \"rule\".\n", 800))
		s.alpha.write(dir+"/f", strings.Repeat("hit \"\t\\\n", 8000))
	}
	c := s.approve(t, []string{"alpha"}).chat()
	c.open("alpha")
	window := args{"path": "read/f", "limit": 2000}
	read := wantUncut(t, "read", c.ok("read_files", args{"files": []args{window, window}}))
	grep := args{"operation": "grep", "pattern": "hit", "path": "grep", "limit": 5000}
	found := wantUncut(t, "grep", c.ok("inspect", args{"operations": []args{grep}}))
	if read.get("instructionsDelta") == nil || read.number("items.1.nextOffset") < 500 {
		t.Errorf("read: %.300s", read)
	}
	if found.get("instructionsDelta") == nil || found.get("items.0.truncated") != true {
		t.Errorf("grep: %.300s", found)
	}
}

func TestSkillsArePagedButALoadedOneStaysWhole(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	for n := range 30 {
		s.alpha.write(fmt.Sprintf(".agents/skills/%d/SKILL.md", n),
			fmt.Sprintf("---\nname: s%d\ndescription: zebra %s\n---\n", n, strings.Repeat(`\`, 1000)))
	}
	whole := "---\nname: whole\ndescription: d\n---\n" + strings.Repeat("A line.\n", 8000)
	s.alpha.write(".agents/skills/whole/SKILL.md", whole)
	c := s.approve(t, []string{"alpha"}).chat()
	c.open("alpha")

	page := wantUncut(t, "search", c.ok("skills", args{"query": "zebra" + strings.Repeat(`"`, 1000), "limit": 50}))
	listed := len(page.list("skills"))
	for page.get("nextCursor") != nil {
		page = c.ok("skills", args{"cursor": page.text("nextCursor")})
		listed += len(page.list("skills"))
	}
	if listed != 30 {
		t.Errorf("the pages list %d Skills", listed)
	}
	id := c.ok("skills", args{"query": "whole"}).text("skills.0.skillId")
	if got := c.ok("skills", args{"skillId": id}).text("skill.content"); got != whole {
		t.Errorf("loaded %d of %d bytes", len(got), len(whole))
	}
}

func TestAReviewFindsItsSourceAndAFirstPageHasAnOverview(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.alpha.write("CLAUDE.md", "For another assistant.\n")
	c := s.openAlpha()
	for _, name := range []string{"a", "b", "c"} {
		c.ok("apply_patch", addArgs(name, "new"))
	}
	if r := c.ok("show_changes", args{"paths": []string{"a", "c"}, "summaryOnly": true}); r.text("source") == "repository" ||
		r.number("summary.files") != 2 || r.text("diff.patch") != "" {
		t.Errorf("without Git: %s", r)
	}
	c.fails("repository_review_unavailable", "show_changes", args{"base": "main"})
	s.alpha.commitAll()
	s.alpha.write("b", "changed\n")
	if r := c.ok("show_changes", args{"base": "main"}); r.text("source") != "repository" || r.text("files.0.path") != "b" {
		t.Errorf("with Git: %s", r)
	}
	if r := c.fails("invalid_tool_input", "show_changes", args{"base": "master"}); !strings.Contains(r.String(), `["main"]`) {
		t.Errorf("a wrong base: %s", r)
	}
	if page := c.open("alpha"); page.text("overview.otherInstructions.0") != "CLAUDE.md" || len(page.list("overview.entries")) != 4 {
		t.Errorf("the first page: %s", page)
	}
}

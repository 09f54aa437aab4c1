package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"devspace/server/browsertest"
)

// diffOf opens a file's row, and returns its lines with "|" between their parts.
func (card shownCard) diffOf(name string) string {
	card.t.Helper()
	file := browsertest.Find("summary", name) + ".parentNode"
	if card.Eval(file+".open") == "false" {
		card.Click("summary", name)
	}
	card.Wait(file + ".querySelector('.lines')")
	return card.Eval("[..." + file + ".querySelectorAll('.line')]" +
		".map(line => [...line.children].map(part => part.textContent).join('|')).join('\\n')")
}

func cardLines(name string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "%s line %d of a file that is long enough to fill pages\n", name, i+1)
	}
	return text.String()
}

func TestChangeCardShowsTheRepository(t *testing.T) {
	browsertest.Parallel(t)
	s := startServer(t)
	const code = "package shop\n\nfunc Total(items []Item) (sum int) {\n\tfor _, item := range items {\n\t\tsum += item.Price\n\t}\n\treturn sum\n}\n"
	s.alpha.write("shop/total.go", code)
	s.alpha.write("query.sql", "-- a/x\n")
	s.alpha.write("old name.txt", cardLines("moved", 5))
	s.alpha.write("gone.txt", "bye\n")
	s.alpha.write("ends.txt", "same\n")
	s.alpha.commitAll()
	c := s.openAlpha()
	tab := browsertest.Open(t)
	card := c.showCard(tab, c, "show_changes", args{"source": "repository"})
	card.See(".empty", "No changes")
	card.Look("card-changes-empty")

	s.alpha.write("shop/total.go", strings.Replace(code, "item.Price", "item.Price * item.Count", 1))
	s.alpha.write("query.sql", "++ b/x\n")
	s.alpha.git("mv", "old name.txt", "新しい name.txt")
	must(t, os.Remove(s.alpha.path("gone.txt")))
	s.alpha.write("ends.txt", "same\r\n")
	s.alpha.write(markup+"\"\n", "</script>"+markup+"\u202e")
	s.alpha.write("logo.png", "\x00\x01")
	fullLine := strings.Repeat("y", 999) + "🙂"
	s.alpha.write("minified.js", strings.Repeat("x", 1001)+"\n"+fullLine+"\n"+fullLine+"🙂\n"+cardLines("filler", 68))
	card = c.showCard(tab, c, "show_changes", args{"source": "repository"})
	card.See("header", "8 files +75 −4")
	card.want(card.count(".file"), "8")
	card.want(card.count("details:not([open]) .line"), "0")
	card.Look("card-changes")

	card.want(card.diffOf("query.sql"), "@@ -1 +1 @@\n1||−|-- a/x\n|1|+|++ b/x")
	card.want(card.diffOf("ends.txt"), "@@ -1 +1 @@\n1||−|same\n|1|+|same CRLF")
	card.want(card.diffOf("gone.txt"), "@@ -1 +0,0 @@\n1||−|bye")
	card.want(card.diffOf(markup+`"‹U+000A›`), "@@ -0,0 +1 @@\n|1|+|</script>"+markup+"‹U+202E›\nNo newline at end of file")
	card.want(card.diffOf("old name.txt → 新しい name.txt"), "")
	card.See(".note", "Binary files")
	card.want(card.Text("mark"), "-- a\n++ b\n * item.Count")
	drawn, _, _ := strings.Cut(card.diffOf("minified.js"), "\n|4|")
	card.want(drawn, fmt.Sprintf("@@ -0,0 +1,71 @@\n|1|+|%s … 1 more character\n|2|+|%s\n|3|+|%[2]s … 1 more character",
		strings.Repeat("x", 1000), fullLine))
	card.Keys("\r")
	card.Wait("document.querySelectorAll('.line').length < 70")
	card.want(card.count("img"), "0")
	card.want(card.calls(), "0")

	c.open("beta")
	c.showCard(tab, c, "show_changes", args{"source": "repository"}).See("[role=alert]", "Git")
}

func TestChangeCardReachesTheChatsNetDiff(t *testing.T) {
	browsertest.Parallel(t)
	s := startServer(t)
	s.alpha.write("kept", "text\n")
	s.alpha.commitAll()
	s.alpha.write("mine", "the user's\n")
	c := s.openAlpha()
	c.ok("apply_patch", addArgs("theirs", "the chat's"))
	tab := browsertest.Open(t)
	card := c.showCard(tab, c, "show_changes", args{})
	card.See("header", "Uncommitted changes", "2 files")
	s.cli("chats", "pause", "1")
	card.Click("button", "only this chat's")
	card.See("header", "Changes by this chat", "1 file")
	card.want(card.diffOf("theirs"), "@@ -0,0 +1,1 @@\n|1|+|the chat's")
	card.Look("card-changes-chat")
	card.Click("button", "Back")
	card.See("header", "Uncommitted changes", "2 files")
	if told := c.ok("list_projects", nil).text("notices.0"); !strings.Contains(told, "paused") {
		t.Errorf("the card took the model's notice, which got %q", told)
	}

	card = c.showCard(tab, c.withoutSession(), "show_changes", args{})
	card.Click("button", "only this chat's")
	_, input := card.lastSaid(1)
	card.want(fmt.Sprint(input), "map[source:chat]")
}

func TestChangeCardShowsPatchesAsSent(t *testing.T) {
	browsertest.Parallel(t)
	s := startServer(t)
	s.alpha.write("a.txt", "one\ntwo\n")
	s.alpha.write("b.txt", "keep\n")
	s.alpha.write("c.txt", "bye\n")
	c := s.openAlpha()
	apply := func(patch string, paths ...string) {
		t.Helper()
		ifMatch := args{}
		for _, path := range paths {
			if ifMatch[path] = nil; s.alpha.exists(path) {
				ifMatch[path] = hashOf(s.alpha.read(path))
			}
		}
		c.ok("apply_patch", args{"operationId": newID(), "patch": patch, "ifMatch": ifMatch})
	}
	apply("*** Begin Patch\n*** Update File: ./a.txt\n@@ one\n-two\n+"+markup+"\n*** Delete File: c.txt\n"+
		"*** Update File: b.txt\n*** Move to: docs/b.txt\n*** End Patch", "a.txt", "b.txt", "c.txt", "docs/b.txt")
	apply("```diff\n--- a/a.txt\n+++ b/a.txt\n@@ -1,9 +1,9 @@\n-one\n+uno\n```", "a.txt")
	apply("*** Begin Patch\r\n*** Add File: "+s.alpha.path("new.txt")+"\r\n+fresh\r\n*** End Patch", "new.txt")

	card := c.showCard(browsertest.Open(t), c, "show_changes", args{"source": "apply_patch_history"})
	card.want(card.count(".file"), "4")
	card.See("summary", "b.txt → docs/b.txt\nrenamed")
	card.want(card.diffOf("a.txt"), "@@ one\n−|two\n+|"+markup+"\nA later patch\n@@ -1,9 +1,9 @@\n1||−|one\n|1|+|uno")
	card.want(card.diffOf("new.txt"), "+|fresh")
	card.want(card.diffOf("c.txt"), "")
	card.Look("card-history")
}

func TestChangeCardReadsALargeDiffOnDemand(t *testing.T) {
	browsertest.Parallel(t)
	s := startServer(t)
	s.alpha.git("init", "-q")
	s.alpha.write("a-long.txt", cardLines("long", 600))
	for i := range 60 {
		s.alpha.write(fmt.Sprintf("file-%02d.txt", i), cardLines(fmt.Sprint("file ", i), 20))
	}
	c := s.openAlpha()
	tab := browsertest.Open(t)
	input := args{"source": "repository"}
	card := c.showCard(tab, c, "show_changes", input)
	card.want(card.count(".file")+" "+card.count(".line")+" "+card.calls(), "10 0 0")

	card.diffOf("a-long.txt")
	card.want(card.count(".line"), "200")
	card.Click(".body button", "Show 200 more lines")
	card.Click(".body button", "more lines")
	card.want(card.calls(), "0")
	card.Look("card-changes-large")
	card.Click(".body button", "Load more")
	card.See(".line", "long line 600 ")
	card.want(card.count(".line")+" "+card.calls(), "601 1")
	card.Click("summary", "a-long.txt")

	card.Click("button", "Show 40 more files")
	card.diffOf("file-48.txt")
	card.Click(".body button", "Load more")
	card.See(".line", "file 48 line 20 ")
	for card.Text("footer") != "" {
		card.Click("footer button", "Load more files")
		card.Wait("!document.querySelector('[aria-disabled]')")
	}
	card.Click("button", "Show 11 more files")
	card.See("summary", "file-59.txt\nadded\n+20 −0")
	card.want(fmt.Sprint(strings.Count(card.diffOf("file-59.txt"), "|+|")), "20")

	// Without the chat's session the card cannot page, but the model can, and gets a card for it.
	card = c.showCard(tab, c.withoutSession(), "show_changes", input)
	card.Click("footer button", "Load more files")
	card.See(".notice", "not tied to this chat")
	card.Look("card-changes-no-session")
	card.Click("button", "Ask ChatGPT")
	_, next := card.lastSaid(1)
	card = c.showCard(tab, c, "show_changes", next)
	card.diffOf("Continued from the page before")
	card.See(".line", "long line 600 ")
	card.See("summary", "file-00.txt")
	card.Look("card-changes-continued")

	c.open("alpha")
	card.Click("footer button", "Load more files")
	card.See(".notice", "no longer kept")
}

func TestChangeCardShowsTheChatsNetDiff(t *testing.T) {
	browsertest.Parallel(t)
	s := startServer(t)
	s.alpha.write("notes", "mine\n")
	c := s.openAlpha()
	c.ok("apply_patch", addArgs("new", "draft"))
	c.run("rm notes; echo final > new")
	tab := browsertest.Open(t)
	card := c.showCard(tab, c, "show_changes", args{"source": "chat"})
	card.See("header", "Changes by this chat", "2 files +1 −1")
	if diff := card.diffOf("new"); !strings.Contains(diff, "+|final") || strings.Contains(diff, "draft") {
		t.Errorf("the card shows:\n%s", diff)
	}
	card = c.showCard(tab, c, "show_changes", args{"source": "chat", "summaryOnly": true})
	card.See(".file", "notes", "deleted")
	card.want(card.count("details"), "0")
	card.Look("card-changes-summary")
}

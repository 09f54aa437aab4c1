package widgets

import (
	"fmt"
	"regexp"
	"testing"

	"devspace/server/browsertest"
)

func TestCardsAreSmallAndUseNoNetworkTimersOrRawHTML(t *testing.T) {
	banned := regexp.MustCompile(`\b(src|href)=|url\(|@import|fetch\(|setTimeout|setInterval|requestAnimationFrame|animation|` +
		`innerHTML|outerHTML|insertAdjacentHTML|eval\(|<!--`)
	for _, card := range []Card{Projects, Changes} {
		if len(card.HTML) > 60_000 {
			t.Errorf("%s has %d bytes", card.Name, len(card.HTML))
		}
		if found := banned.FindAllString(card.HTML, -1); found != nil {
			t.Errorf("%s uses %q", card.Name, found)
		}
	}
}

func TestURIChangesWithTheContent(t *testing.T) {
	withScript := func(name string) Card { return build("changes", "", "", name) }
	one, same, other := withScript("diff.js"), withScript("diff.js"), withScript("lines.js")
	if one.URI != same.URI || one.URI == other.URI {
		t.Errorf("the URIs are %s, %s and %s", one.URI, same.URI, other.URI)
	}
}

// outlineScript outlines a diff, and throws if a page break at any place would change the outline.
const outlineScript = `
const outline = (exact, ...pages) => {
	const reader = new DiffReader({exact});
	pages.forEach((page, i) => reader.feed(page, i === pages.length - 1));
	const signs = {added: "+", removed: "-", context: "=", hunk: "", note: "!"};
	return reader.sections.map(({change, previousPath, path, rows}) => [
		change + " " + (previousPath ? previousPath + ">" : "") + path,
		...rows.map(row => signs[row.kind] + row.text),
	].join("|")).join("\n");
};
const whole = outline(exact, text);
for (let at = 0; at <= text.length; at++) {
	if (outline(exact, text.slice(0, at), text.slice(at)) !== whole) throw new Error("a page break at " + at + " matters");
}
return whole;`

func TestDiffReader(t *testing.T) {
	tab := browsertest.Open(t)
	for _, test := range []struct {
		name       string
		exact      bool
		text, want string
	}{
		{"lines that look like headers", true,
			"diff --git a/q b/q\n--- a/q\n+++ b/q\n@@ -1,2 +1,2 @@\n *** Update File: x\n--- a/x\n+++ b/x\n",
			"modified q|@@ -1,2 +1,2 @@|=*** Update File: x|--- a/x|+++ b/x"},
		{"quoted names", true,
			`diff --git "a/\303\251\t\"" "b/\303\251\t\""` + "\nnew file mode 100644\ndiff --git a/x b/y b/x b/y\ndeleted file mode 100644\n",
			"added é\t\"\ndeleted x b/y"},
		{"a rename with changes, and a mode", true,
			"diff --git a/a b/long name\nsimilarity index 90%\nrename from a\nrename to long name\n--- a/a\n+++ b/long name\t\n@@ -1 +1 @@\n-x\n+y\n" +
				"diff --git a/run b/run\nold mode 100644\nnew mode 100755\n",
			"renamed a>long name|@@ -1 +1 @@|-x|+y\nmodified run|!The mode is now 100755."},
		{"notes", true,
			"diff --git a/big b/big\nNot shown: too large.\n\n[This diff is cut.]\n",
			"modified big|!Not shown: too large.|![This diff is cut.]"},
		{"the patch language in a heredoc", false,
			"apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: a\n*** Move to: b\n x\n\n-y\n\n@@ func\n+z\n*** End of File\n*** Delete File: c\n*** End Patch\nEOF\n",
			"renamed a>b|=x|=|-y|@@ func|+z\ndeleted c"},
		{"context that quotes a marker", false,
			"*** Begin Patch\n*** Update File: doc\n@@\n *** Delete File: x\n *** End Patch\n-a\n--- b\n+++ b\n*** End Patch\n",
			"modified doc|=*** Delete File: x|=*** End Patch|-a|--- b|+++ b"},
		{"an indented patch, then a plain one", false,
			"  *** Begin Patch\n  *** Add File: a\n  +x\n  *** End Patch\n*** Begin Patch\n*** Update File: b\n   y\n+z\n*** End Patch\n",
			"added a|+x\nmodified b|=  y|+z"},
		{"unified diffs with wrong counts, end to end", false,
			"--- a/a\n+++ b/a\n@@ -1,7 +1,7 @@\n-x\n+y\n--- /dev/null\n+++ b/n\n@@ -0,0 +1 @@\n+z\n--- m.orig\t2026\n+++ m\t2026\n@@ -1 +1 @@\n-p\n+q",
			"modified a|@@ -1,7 +1,7 @@|-x|+y\nadded n|@@ -0,0 +1 @@|+z\nmodified m|@@ -1 +1 @@|-p|+q"},
		{"a mailed patch", false,
			"Subject: x\n---\n a | 2 +-\n\ndiff --git a/a b/a\nindex 1..2 100644\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-x\n+y\n-- \n2.39.0\n",
			"modified a|@@ -1 +1 @@|-x|+y"},
	} {
		got := tab.Eval(fmt.Sprintf("((exact, text) => {%s%s})(%t, %s)",
			read("diff.js"), outlineScript, test.exact, browsertest.Quote(test.text)))
		if got != test.want {
			t.Errorf("%s:\n got %q\nwant %q", test.name, got, test.want)
		}
	}
}

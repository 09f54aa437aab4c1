package patch

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"devspace/runner/api"
)

func outline(p Patch) string {
	var parts []string
	for _, f := range p.Files {
		part := fmt.Sprintf("%s %s", f.Operation, f.Path)
		if f.MoveTo != "" {
			part += " > " + f.MoveTo
		}
		if f.Operation == Add {
			part += fmt.Sprintf(" %q", f.content)
		}
		if f.Executable != nil && *f.Executable {
			part += " +x"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}

var outlines = map[string]string{
	envelope("*** Add File: a b\n+1\n\n+2\n\n*** Add File: e\n*** Delete File: d\n*** Update File: m\n*** Move to: n"): `add a b "1\n\n2\n"; add e ""; delete d; move m > n`,
	envelope("*** Add File: a.bat\n+x\r"):                                  `add a.bat "x\r\n"`,
	strings.ReplaceAll(envelope("*** Add File: a\n+x"), "\n", "\r\n"):      `add a "x\n"`,
	envelope("*** Delete File: a") + envelope("*** Delete File: b"):        `delete a; delete b`,
	update("-a\n  *** Update File: g\n@@\n-b\n *** Delete File: h"):        `update f; update g; delete h`,
	"--- /dev/null\n+++ b/n\n@@ -0,0 +1 @@\n+x\n\\ No newline at end\n":    `add n "x"`,
	"--- a/d\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n" + unified("@@\n-a"):      `delete d; update f`,
	"--- f.orig\t2026-01-01\n+++ f\t2026-01-02\n@@ -1 +1 @@\n-a\n+b\n":     `update f`,
	"--- a/f\n+++ a/f\n@@ -1 +1 @@\n-a\n+b\n":                              `update a/f`,
	"--- \"a/\\303\\251\"\n+++ \"b/\\303\\251\"\n@@ -1 +1 @@\n-a\n+b\n":    `update é`,
	"diff --git a/x y b/x y\nnew file mode 100755\nindex 0000..e69d\n":     `add x y "" +x`,
	"diff --git a/s b/s\nold mode 100644\nnew mode 100755\n":               `update s +x`,
	"diff --git a/o b/long\nrename from o\nrename to long\n":               `move o > long`,
	"diff --git a/i b/i\ndeleted file mode 100644\nBinary files a/i and\n": `delete i`,
}

func TestParse(t *testing.T) {
	for text, want := range outlines {
		if p, err := Parse(text); err != nil || outline(p) != want {
			t.Errorf("%q: got %s, %v; want %s", text, outline(p), err, want)
		}
	}
}

var malformed = map[string]string{
	"":                                         "names no file",
	"hello":                                    "names no file",
	envelope(""):                               "names no file",
	"*** Begin Patch\n*** Delete File: a":      "cut short",
	"*** Delete File: a\n*** End Patch":        `must be "*** Begin Patch"`,
	"Here it is:\n" + update("-a"):             "remove what comes before",
	envelope("*** Rename File: a"):             "Line 2",
	envelope("*** Add File:"):                  "no path",
	envelope("*** Add File: a/"):               "not folders",
	envelope("*** Add File: a\n+x\ny"):         `Line 4 of the patch is "y"`,
	envelope("*** Update File: a"):             "changes nothing",
	update("@@\n a"):                           "changes nothing",
	update("-a\nb"):                            "starts with a space",
	update("-a\n@@ b"):                         "no lines",
	"@@ -1 +1 @@\n-a\n+b":                      "hunk of no file",
	"diff --git a/i b/i\nGIT binary patch":     "binary",
	"diff --git a/l b/l\nnew file mode 120000": "link",
	"diff --git a/a b/b\ncopy from a":          "copies",
	"--- /dev/null\n+++ b/n\n@@\n x\n+y":       `starts with "+"`,
}

func TestMalformed(t *testing.T) {
	for text, words := range malformed {
		t.Run(words, func(t *testing.T) {
			_, err := Parse(text)
			_ = refusal(t, err, words)
		})
	}
}

func TestSizeLimit(t *testing.T) {
	sized := func(size int) string {
		return envelope("*** Add File: a\n+" + strings.Repeat("x", size-len(envelope("*** Add File: a\n+"))))
	}
	if _, err := Parse(sized(api.MaxPatchBytes)); err != nil {
		t.Error(err)
	}
	_, err := Parse(sized(api.MaxPatchBytes + 1))
	_ = refusal(t, err, "4 MiB")
}

func TestPaths(t *testing.T) {
	p, err := Parse(envelope("*** Update File: a\n*** Move to: b\n*** Add File: a"))
	if err != nil || !slices.Equal(p.Paths(), []string{"a", "b"}) {
		t.Errorf("got %v, %v", p.Paths(), err)
	}
}

func TestMessagesHoldNoHostPath(t *testing.T) {
	_, err := Parse(envelope("*** Update File: /home/me/project/a"))
	if message := refusal(t, err, "/a").Message; strings.Contains(message, "home") {
		t.Error(message)
	}
}

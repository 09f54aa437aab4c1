package patch

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// outcome is an edit with its expected text, or with words of its refusal or warning.
type outcome struct{ name, before, patch, after, says string }

func checkOutcomes(t *testing.T, cases []outcome) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			after, report, err := edit(t, c.patch, c.before, Options{})
			if c.after == "" {
				_ = refusal(t, err, c.says)
			} else if said := strings.Join(report.Warnings, " "); err != nil || after != c.after ||
				!strings.Contains(said, c.says) || c.says == "" && said != "" {
				t.Errorf("got %q, %q, %v; want %q, %q", after, said, err, c.after, c.says)
			}
		})
	}
}

func TestNoFileEndsUpInTwoEncodings(t *testing.T) {
	checkOutcomes(t, []outcome{
		{"Shift-JIS", "\x90\xda\x91\xb1\na\n", update(" a\n+待"), "", "U+5F85"},
		{"Latin-1", "caf\xe9\na\n", update("+é"), "", "another encoding"},
		{"GBK that partly passes for UTF-8", "\xc1\xaa\xd6\xd0\na\n", update("-a\n+中"), "", "another encoding"},
		{"ISO-2022-JP", "\x1b$B@\\\x1b(B\na\n", update("-a\n+待"), "", "another encoding"},
		{"ASCII", "caf\xe9\na\n", update("-a\n+b"), "caf\xe9\nb\n", ""},
		{"copied from a read", "\xc1\xff \xc4\xa3=1\n", update("-\uFFFD ģ=1\n+\uFFFD ģ=2"), "\xc1\xff \xc4\xa3=2\n", ""},
		{"all of it converted", "caf\xe9\n", update("-caf\uFFFD\n+café"), "café\n", ""},
		{"UTF-8 with a damaged byte", "né ü\xff\n", update("+é"), "né ü\xff\né\n", ""},
	})
	if _, report, _ := (File{Path: "f", content: "café\n"}).Content([]byte("caf\xe9\n")); len(report.Warnings) != 1 {
		t.Errorf("adding over Latin-1 gave %+v", report)
	}
}

func TestALooseMatchMixesNoTabsAndSpaces(t *testing.T) {
	checkOutcomes(t, []outcome{
		{"recipe", "all:\n\tcc\n", update(" all:\n     cc\n+    strip"), "all:\n\tcc\n\tstrip\n", ""},
		{"deeper", "\ta\n", update("-    a\n+    if b {\n+        a\n+    }"), "\tif b {\n\t\ta\n\t}\n", ""},
		{"shallower", "\t\ta\n", update("     a\n+  }"), "\t\ta\n\t}\n", ""},
		{"a level too little", "\ta\n\t\tb\n", update(" a\n     b\n+        c"), "\ta\n\t\tb\n\t\t\tc\n", ""},
		{"tabs for spaces", "f:\n    a\n", update(" f:\n \ta\n+\tif b:\n+\t\tc"), "f:\n    a\n    if b:\n        c\n", ""},
		{"block comment", "\ta\n", update("     a\n+    /*\n+     */"), "\ta\n\t/*\n\t */\n", ""},
		{"new lines that are right", "\ta\n", update("     a\n+\tb\n+\t  c"), "\ta\n\tb\n\t  c\n", ""},
		{"a file that has both", "  a\n\tb\n", update("   a\n         b\n+        c"), "  a\n\tb\n\tc\n", ""},
		{"an exact match", "\ta\n", update(" \ta\n+  b"), "\ta\n  b\n", ""},
		{"half a tab", "\ta\n", update("     a\n+      b"), "", "mix tabs and spaces"},
		{"no width to go by", "\ta\n", update("-a\n+a\n+    b"), "", "mix tabs and spaces"},
	})
}

func TestAPatchOfLineEnds(t *testing.T) {
	checkOutcomes(t, []outcome{
		{"to LF", "a\r\nb\r\n", unified("@@ -1,2 +1,2 @@\n-a\r\n-b\r\n+a\n+b"), "a\nb\n", ""},
		{"to CRLF", "a\nb\n", unified("@@ -1,2 +1,2 @@\n-a\n-b\n+a\r\n+b\r"), "a\r\nb\r\n", ""},
		{"one line", "a\nb\r\n", update(" a\n-b\r\n+b"), "a\nb\n", ""},
		{"with no CR in the patch", "a\r\n", update("-a\n+a"), "", "as it is"},
		{"CR alone", "a\r", update("-a\r\n+a"), "", "as it is"},
		{"among other changes", "a\r\nb\r\n", update("-a\r\n-b\r\n+a\n+c"), "a\r\nc\r\n", "kept its line ends"},
		{"a CR copied on one side", "a\r\n", update("-a\r\n+b"), "b\r\n", ""},
		{"nothing at all", "a\n", update("-a\n+a"), "a\n", "as it was"},
		{"a CR elsewhere in the file", "a\nb\rc\n", update("-a\n+a"), "a\nb\rc\n", "as it was"},
		{"a space that is already gone", "a\r\n", update("-a \n+a"), "a\r\n", "as it was"},
		{"beside a move", "a\r\n", update("*** Move to: g\n-a\n+a"), "a\r\n", ""},
	})
}

func TestEveryPrefixThatGitWrites(t *testing.T) {
	dir := t.TempDir()
	git := func(command string) string {
		cmd := exec.CommandContext(t.Context(), "git", strings.Fields("-c user.name=t -c user.email=t@example.com "+command)...)
		cmd.Dir, cmd.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.Output()
		if err != nil && len(out) == 0 { // diff --no-index exits 1 if it finds a difference
			t.Fatalf("git %s: %v", command, err)
		}
		return string(out)
	}
	write := func(files map[string]string) {
		for name, text := range files {
			path := filepath.Join(dir, name)
			_ = os.MkdirAll(filepath.Dir(path), 0o700) // the write tells of a failure
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	write(map[string]string{"a/gone": "gone\n", "b/é f": "1\n", "old": "moved\n"})
	for _, command := range []string{"init", "add .", "commit -m start", "rm a/gone", "mv old new"} {
		git(command)
	}
	write(map[string]string{"b/é f": "2\n", "b/empty one": "", "w/added": "added\n"})
	git("add .")
	const (
		forward  = `delete a/gone; add b/empty one ""; update b/é f; move old > new; add w/added "added\n"`
		backward = `add a/gone "gone\n"; delete b/empty one; update b/é f; move new > old; delete w/added`
		mnemonic = "-c diff.mnemonicPrefix=true diff "
	)
	for command, want := range map[string]string{
		"diff HEAD":                           forward,
		"diff -R HEAD":                        backward,
		"diff --no-prefix HEAD":               forward,
		mnemonic + "HEAD":                     forward,
		mnemonic + "--cached":                 forward,
		mnemonic + "-R --cached":              backward,
		mnemonic + "--no-index /dev/null new": `add new "moved\n"`,
		"diff --src-prefix=before/ --dst-prefix=after/ HEAD": forward,
	} {
		if p, err := Parse(git(command)); err != nil || outline(p) != want {
			t.Errorf("git %s: got %s, %v", command, outline(p), err)
		}
	}
	for names, want := range map[string]string{"i/f w/f": "f", "b/f a/f": "f", "old/f new/f": "new/f", "1/f 2/f": "2/f"} {
		from, to, _ := strings.Cut(names, " ")
		if p, err := Parse("--- " + from + "\n+++ " + to + "\n@@\n-a\n"); err != nil || outline(p) != "update "+want {
			t.Errorf("%s without a Git header: got %s, %v", names, outline(p), err)
		}
	}
}

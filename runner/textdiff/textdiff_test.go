package textdiff

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestText(t *testing.T) {
	const nine = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"
	changed := Header{Path: "f", OldMode: Plain, NewMode: Plain}
	for _, c := range []struct {
		header        Header
		before, after string
		context       int
		want          string
	}{
		{changed, nine, strings.Replace(nine, "5", "five", 1), 1, "--- a/f\n+++ b/f\n@@ -4,3 +4,3 @@\n 4\n-5\n+five\n 6\n"},
		{changed, "a\nb\n", "a\nnew\nb\n", 0, "--- a/f\n+++ b/f\n@@ -1,0 +2,1 @@\n+new\n"},
		{changed, "\xff\xfea\x00\n\x00", "\xff\xfe\xe9\x00\n\x00", 3, "--- a/f\n+++ b/f\n@@ -1,1 +1,1 @@\n-a\n+é\n"},
		{Header{Path: "f", OldMode: Plain}, "\x00", "", 3, "deleted file mode 100644\nBinary files a/f and /dev/null differ\n"},
		{Header{Path: "f", OldMode: Plain, NewMode: Executable}, "\x00", "\x00", 3, "old mode 100644\nnew mode 100755\n"},
		{changed, "", strings.Repeat("\n", maxLines+1), 3, "Files a/f and b/f differ in too many lines to show\n"},
	} {
		got := Compare([]byte(c.before), []byte(c.after)).Text(c.header, c.context)
		if want := "diff --git a/f b/f\n" + c.want; got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
	if got := (Header{Path: "a\n+b"}).String(); strings.Count(got, "\n") != 1 {
		t.Errorf("a name broke its line: %q", got)
	}
}

// Git applies our diffs of random changes forwards and backwards, and counts the same lines in them.
func TestDiffsAgreeWithGit(t *testing.T) {
	r, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	var before, after [80]string
	for i := range before {
		for range r.IntN(40) {
			line := []string{"}\n", "\n", "-- x\r\n", fmt.Sprintln(r.IntN(20)), fmt.Sprintln(r.Int())}[r.IntN(5)]
			if r.IntN(12) > 0 {
				before[i] += line
			}
			if r.IntN(12) > 0 {
				after[i] += line
			}
		}
		before[i], after[i] = before[i]+[]string{"", "end", "nd"}[r.IntN(3)], after[i]+[]string{"", "end"}[r.IntN(2)]
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), []byte(before[i]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	apply := func(diff string, want [80]string, args ...string) string {
		cmd := exec.Command("git", append([]string{"apply", "--unidiff-zero", "--whitespace=nowarn"}, args...)...)
		cmd.Dir, cmd.Stdin, cmd.Env = dir, strings.NewReader(diff), []string{"GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("git apply %v: %v\n%s", args, err, out)
		}
		for i := range want {
			if got, _ := os.ReadFile(filepath.Join(dir, fmt.Sprint(i))); string(got) != want[i] {
				t.Fatalf("file %d after %v: got %q, want %q", i, args, got, want[i])
			}
		}
		return string(out)
	}
	for _, context := range []int{1, 3, 10} {
		var diff, counts string
		for i := range before {
			if c := Compare([]byte(before[i]), []byte(after[i])); before[i] != after[i] {
				diff += c.Text(Header{Path: fmt.Sprint(i), OldMode: Plain, NewMode: Plain}, context)
				counts += fmt.Sprintf("%d\t%d\t%d\n", c.Additions, c.Removals, i)
			}
		}
		if got := apply(diff, before, "--numstat"); got != counts {
			t.Errorf("Git counts\n%s\nand we\n%s", got, counts)
		}
		apply(diff, after)
		apply(diff, before, "--reverse")
	}
}

package ignore

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestEveryIndexFormatAgreesWithGit(t *testing.T) {
	var entries strings.Builder
	for _, format := range []string{"sha1", "sha256"} {
		dir := t.TempDir()
		git := func(stdin string, args ...string) string {
			t.Helper()
			cmd := exec.Command("git", append([]string{"-c", "splitIndex.maxPercentChange=100"}, args...)...)
			cmd.Dir, cmd.Stdin = dir, strings.NewReader(stdin)
			cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
			out, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("git %v: %v: %s", args, err, out)
			}
			return string(out)
		}
		git("", "init", "--object-format="+format)
		blob := strings.TrimSpace(git("", "hash-object", "-w", "--stdin"))
		entries.Reset()
		for n := range 400 {
			fmt.Fprintf(&entries, "100644 %s\td%d/%s%d\n", blob, n/100, strings.Repeat("é", n%101), n)
		}
		git(entries.String(), "update-index", "--index-info")
		for _, step := range []string{
			"update-index --index-version 2", "update-index --skip-worktree d0/0", "update-index --index-version 4",
			"update-index --split-index", "rm -qrf --cached d1 d2", "update-index --add --cacheinfo 100644," + blob + ",a",
			"update-index --cacheinfo 100755," + blob + ",d0/é1", "update-index --index-version 3",
		} {
			git("", strings.Fields(step)...)
			want := strings.Split(strings.TrimSuffix(git("", "ls-files", "-z"), "\x00"), "\x00")
			if got, err := TrackedPaths(dir+"/.git", dir+"/.git"); err != nil || !slices.Equal(got, want) {
				t.Fatalf("%s, after %s: %d paths, want %d: %v", format, step, len(got), len(want), err)
			}
			survivesDamage(read(dir+"/.git/index", 0))
		}
	}
}

// survivesDamage fails by a panic if a damaged copy of index is read out of bounds.
func survivesDamage(index string) {
	random := rand.New(rand.NewPCG(6, 6))
	for range 100 {
		damaged := []byte(index[:1+random.IntN(len(index))])
		damaged[random.IntN(len(damaged))] ^= 0xFF
		_, _, _ = parseIndex(string(damaged), 20)
		clearDeleted(make([]string, 100), &cursor{rest: string(damaged)})
	}
}

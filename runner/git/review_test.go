package git_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
)

func (f folder) touch(names ...string) {
	for _, name := range names {
		must(f.t, os.Chtimes(f.path(name), time.Now(), time.Now().Add(-time.Hour)))
	}
}

func TestReviewShowsEveryKindOfChangeAndWritesNothing(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, "staged", "1\n", "unstaged", "1\n", "gone", "x\ny\n", "touched", "same\n", "mode", "m\n", "pic", "\x00a",
		"moved", numbered("moved", 20), "git-moved", numbered("other", 20), "kind", "file\n",
		"测试 .txt", "1\n", ".gitignore", "*.log\n")
	repo.write("staged", "2\n")
	repo.git("add", "staged")
	repo.git("mv", "git-moved", "git-moved-here")
	repo.remove("gone")
	repo.remove("moved")
	repo.remove("kind")
	repo.link("kind", "staged")
	repo.write("unstaged", "1\n++ b\n", "new", "no end", "a.log", "x", "pic", "\x00b",
		"测试 .txt", "1\n2\n", "dir/moved", numbered("moved", 21))
	repo.touch("touched")
	must(t, os.Chmod(repo.path("mode"), 0o755))
	must(t, unix.Mkfifo(repo.path("pipe"), 0o644))
	before := repo.sub(".git").snapshot()
	text := repo.wantChanges("renamed dir/moved +1 -0 moved", "renamed git-moved-here +0 -0 git-moved", "deleted gone +0 -2",
		"modified kind +1 -1", "modified mode +0 -0", "added new +1 -0", "modified pic +0 -0", "modified staged +1 -1",
		"modified unstaged +1 -0", "modified 测试 .txt +1 -0")
	contains(t, text, "+no end\n\\ No newline", "Binary files a/pic and b/pic differ", "new mode 100755", "b/测试 .txt")
	equal(t, repo.sub(".git").snapshot(), before)
}

// Git itself is the judge: applying the review to HEAD must give the checkout.
func TestReviewAppliesToHead(t *testing.T) {
	parallelUnlessShort(t)
	names := []string{"a", "b c", "d/e", "d/é\"q", "d/f/tab\t", "-x", "new\nline", "*", ":(top)z"}
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 1))
		content := func() string {
			var text strings.Builder
			for range random.IntN(12) {
				text.WriteString([]string{"one\n", "two\r\n", "diff --git a/x b/x\n", "-- a\n", "@@ x\n", "\n", "é"}[random.IntN(7)])
			}
			return text.String()
		}
		repo := newRepo(t)
		for _, name := range names[random.IntN(5):] {
			repo.write(name, content())
		}
		repo.commit()
		for _, name := range names {
			switch random.IntN(6) {
			case 0:
				if seed%2 == 0 {
					repo.remove(name)
				}
			case 1:
				repo.git("add", "-A")
			default:
				repo.write(name, content())
			}
		}
		page, _ := repo.review(api.ReviewRequest{})
		clone := newFolder(t)
		clone.git("clone", "-q", repo.dir, ".")
		clone.write(".git/review", page.Patch)
		clone.git("apply", "--index", ".git/review")
		repo.git("add", "-A")
		equal(t, clone.git("write-tree"), repo.git("write-tree"))
	}
}

func TestARenameIsNotTakenForTheFileBeforeIt(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, "ab", "gone\n", "abc", "moved\n")
	repo.remove("ab")
	repo.move("abc", "x")
	repo.wantChanges("deleted ab +0 -1", "renamed x +0 -0 abc")
}

func TestReviewBeforeTheFirstCommit(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"sha1", "sha256"} {
		repo := newFolder(t)
		repo.git("init", "--object-format="+format)
		repo.wantChanges()
		repo.write("staged", "1\n", "loose", "1\n2\n", "empty", "", "binary", "\x00")
		repo.git("add", "staged")
		repo.wantChanges("added binary +0 -0", "added empty +0 -0", "added loose +2 -0", "added staged +1 -0")
		repo.commit()
		repo.move("loose", "tight")
		repo.wantChanges("renamed tight +0 -0 loose")
	}
}

func TestReviewOfUnusualIndexes(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, "a", "base\n", "untracked", "u\n", "swap", "file\n")
	repo.git("update-index", "--split-index")
	repo.git("switch", "-c", "other")
	repo.commit("a", "theirs\n")
	repo.git("switch", "main")
	repo.commit("a", "ours\n")
	if _, err := repo.try("merge", "other"); err == nil {
		t.Fatal("no conflict")
	}
	repo.git("rm", "--cached", "untracked")
	repo.remove("swap")
	repo.write("swap/inner", "in a folder\n", "intended", "i\n")
	repo.git("add", "-N", "intended")
	contains(t, repo.wantChanges("modified a +4 -0", "added intended +1 -0", "deleted swap +0 -1", "added swap/inner +1 -0"), "+<<<<<<<")
}

func TestReviewOfEncodingsAndLineEnds(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, "w/.gitattributes", "*.txt text eol=crlf\n*.lock -diff\n",
		"w/same.txt", "a\r\nb\r\n", "w/edit.txt", "a\r\nb\r\n", "w/x.lock", "1\n",
		"crlf", "a\r\nb\r\n", "wide", inUTF16("a\r\nü\r\n"), "latin", "caf\xe9\n", "wide-gone", inUTF16("bye\n"))
	repo.touch("w/same.txt")
	repo.write("w/edit.txt", "a\r\nc\r\n", "w/x.lock", "2\n", "crlf", "a\r\nc\r\n", "wide", inUTF16("a\r\nö\r\n"),
		"latin", "caf\xe9s\n", "wide-new", inUTF16("новый\n"))
	want := []string{"modified crlf +1 -1", "modified latin +1 -1", "modified w/edit.txt +1 -1",
		"modified w/x.lock +0 -0", "modified wide +1 -1"}
	contains(t, repo.wantChanges(append(want, "added wide-new +1 -0")...), "-ü\r\n+ö\r\n", "+caf\uFFFDs", "+новый\n")
	repo.remove("wide-gone")
	contains(t, repo.wantChanges(append(want, "deleted wide-gone +0 -1", "added wide-new +1 -0")...), "-bye\n", "+новый\n")
}

func TestScatteredEditsToUTF16StaySmall(t *testing.T) {
	t.Parallel()
	text := numbered("row", 5000)
	repo := newRepo(t, "wide", inUTF16(text))
	repo.write("wide", inUTF16(strings.ReplaceAll(text, "0\n", "0!\n")))
	repo.wantChanges("modified wide +500 -500")
}

func TestReviewOfLFS(t *testing.T) {
	t.Parallel()
	repo := newRepo(t)
	repo.git("lfs", "install", "--local")
	repo.commit(".gitattributes", "*.big filter=lfs diff=lfs -text\n",
		"same.big", "\x00same", "text.big", "text\n", "edit.big", "old\n", "empty.big", "")
	contains(t, repo.git("show", "HEAD:same.big"), "oid sha256:")
	repo.touch("same.big", "text.big", "empty.big")
	repo.wantChanges()
	repo.write("edit.big", "newer\n")
	repo.move("same.big", "there.big")
	contains(t, repo.wantChanges("modified edit.big +2 -2", "renamed there.big +0 -0 same.big"), "-size 4\n", "+size 6\n")
}

func TestReviewOfSubmodulesRunsNothingThatTheyName(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, "top", "1\n")
	repo.git("submodule", "add", newRepo(t, "inner", "1\n", "old", numbered("old", 9)).dir, "libs/sub")
	repo.commit()
	repo.wantChanges()
	sub := repo.sub("libs/sub")
	commit := sub.commit()
	sub.write("inner", "2\n")
	sub.move("old", "new")
	repo.write("top", "2\n", "nested/file", "x")
	repo.sub("nested").git("init")
	markers := []string{sub.plantPrograms(), repo.plantPrograms()}
	text := repo.wantChanges("modified libs/sub +1 -1", "modified libs/sub/inner +1 -1", "renamed libs/sub/new +0 -0 libs/sub/old",
		"added nested +0 -0", "modified top +1 -1")
	contains(t, text, "+Subproject commit "+commit, "+++ b/libs/sub/inner")
	_, got := repo.review(api.ReviewRequest{Path: "libs/sub/inner"})
	equal(t, got, "modified libs/sub/inner +1 -1")
	sub.wantChanges("modified inner +1 -1", "renamed new +0 -0 old")
	for _, ran := range markers {
		equal(t, exists(ran), false)
	}
	_, _ = repo.try("diff", "HEAD")
	equal(t, exists(markers[1]), true)
}

func TestReviewFetchesNothing(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, "a", "1\n")
	blob, ran := repo.git("rev-parse", "HEAD:a"), newFolder(t).path("ran")
	repo.remove(".git/objects/" + blob[:2] + "/" + blob[2:])
	repo.git("config", "remote.origin.url", newRepo(t).dir)
	repo.git("config", "remote.origin.promisor", "true")
	repo.git("config", "remote.origin.uploadpack", "touch "+ran+"; false")
	repo.write("a", "2\n")
	_, err := repo.page(newReviews(t), api.ReviewRequest{})
	wantRefusal(t, err, api.ReviewUnavailable, "partly downloaded")
	equal(t, exists(ran), false)
}

func TestReviewTakesPathsLiterallyAndLeavesOutHiddenOnes(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, "a*", "1\n", "ab", "1\n", "d/x", "1\n", "stack/.env", "SECRET=1\n", "stack/old", numbered("SECRET", 9))
	repo.write("a*", "2\n", "ab", "2\n", "d/x", "2\n", "stack/.env", "SECRET=2\n", "stack/new", "SECRET\n", "stacks", "1\n")
	repo.remove("stack/old")
	for path, want := range map[string]string{
		"a*": "modified a* +1 -1", "./d/": "modified d/x +1 -1", repo.path("ab"): "modified ab +1 -1", ":(glob)*": "", "missing": "",
		"": "modified a* +1 -1\nmodified ab +1 -1\nmodified d/x +1 -1\nadded stacks +1 -0",
	} {
		page, got := repo.review(api.ReviewRequest{Path: path}, repo.path("stack"))
		equal(t, got, want)
		lacks(t, page.Patch, "SECRET")
	}
	for _, path := range []string{"..", "stack/.env"} {
		_, err := repo.page(newReviews(t), api.ReviewRequest{Path: path}, repo.path("stack"))
		equal(t, api.CodeOf(err), api.PathDenied)
	}
}

func TestReviewShowsNothingOutsideTheProject(t *testing.T) {
	t.Parallel()
	other := newRepo(t, "file", "SECRET\n")
	for name, arrange := range map[string]func(folder){
		"file": func(f folder) { f.write(".git", "gitdir: "+other.path(".git")) },
		"link": func(f folder) { f.link(".git", other.path(".git")) },
		"commondir": func(f folder) {
			f.write(".git/HEAD", "ref: refs/heads/main\n", ".git/commondir", other.path(".git"), ".git/gitdir", f.path(".git"))
		},
		"objects": func(f folder) {
			f.git("init")
			f.remove(".git/objects")
			f.link(".git/objects", other.path(".git/objects"))
		},
	} {
		t.Log(name)
		project := newFolder(t)
		arrange(project)
		_, err := project.page(newReviews(t), api.ReviewRequest{})
		wantRefusal(t, err, api.ReviewUnavailable, "does not belong")
	}
	repo := newRepo(t, "file", "mine\n", "dir/file", "mine too\n")
	repo.git("config", "core.worktree", other.dir)
	repo.link("out", other.path("file"))
	repo.remove("dir")
	repo.link("dir", other.dir)
	lacks(t, repo.wantChanges("added dir +1 -0", "deleted dir/file +0 -1", "added out +1 -0"), "SECRET")

	linked := newFolder(t).sub("linked")
	other.git("worktree", "add", linked.dir)
	linked.write("file", "edited\n")
	linked.wantChanges("modified file +1 -1")
}

func TestReviewWhileAFolderIsSwappedForALink(t *testing.T) {
	t.Parallel()
	outside, repo := newFolder(t), newRepo(t, "dir/file", "old\n")
	outside.write("file", "SECRET\n")
	repo.write("dir/file", "new\n")
	repo.link(".git/link", outside.dir)
	stop, stopped := make(chan bool), make(chan bool)
	defer func() { close(stop); <-stopped }()
	go func() {
		defer close(stopped)
		for {
			for _, move := range [][2]string{{"dir", ".git/real"}, {".git/link", "dir"}, {"dir", ".git/link"}, {".git/real", "dir"}} {
				_ = os.Rename(repo.path(move[0]), repo.path(move[1]))
			}
			select {
			case <-stop:
				return
			case <-time.After(50 * time.Microsecond):
			}
		}
	}()
	for range 40 {
		page, _ := repo.review(api.ReviewRequest{})
		lacks(t, page.Patch, "SECRET")
	}
}

func TestPagesComeFromOneSnapshot(t *testing.T) {
	t.Parallel()
	repo, reviews := newRepo(t, "a", "1\n"), newReviews(t)
	next := func(page api.ReviewPage) (api.ReviewPage, error) {
		return repo.page(reviews, api.ReviewRequest{Snapshot: page.Snapshot, Offset: page.NextOffset})
	}
	start := func() api.ReviewPage {
		page, err := repo.page(reviews, api.ReviewRequest{})
		must(t, err)
		return page
	}
	repo.write("b", "x\n")
	contains(t, start().Patch, "+x\n")
	equal(t, len(reviews.Executions()), 0)
	fits := strings.Repeat("x", api.Workspace{}.Room()) + "\n"
	repo.write("b", "x"+fits)
	first := start()
	repo.write("a", numbered("row", 40_000), "b", strings.Repeat("語", 100_000))
	second, err := next(first)
	must(t, err)
	contains(t, first.Patch+second.Patch, "+x"+fits)

	whole := repo.wantChanges("modified a +40000 -1", "added b +1 -0")
	equal(t, strings.Count(whole, "\n+row "), 40_000)
	equal(t, strings.Count(whole, "語"), 100_000)

	must(t, os.Chtimes(reviews.Dir+"/"+execution+"/"+first.Snapshot, time.Now(), time.Now().Add(-time.Minute)))
	for range keptSnapshots - 1 {
		start()
	}
	_, err = next(first)
	must(t, err)
	last := start()
	_, err = next(first)
	wantRefusal(t, err, api.InvalidCursor, "expired")
	must(t, os.Chtimes(reviews.Dir+"/"+execution+"/"+last.Snapshot, time.Now(), time.Now().Add(-55*time.Minute)))
	reviews.Sweep()
	_, err = next(last)
	must(t, err)
	must(t, os.Chtimes(reviews.Dir+"/"+execution+"/"+last.Snapshot, time.Now(), time.Now().Add(-61*time.Minute)))
	reviews.Sweep()
	_, err = next(last)
	wantRefusal(t, err, api.InvalidCursor, "expired")
	equal(t, fmt.Sprint(reviews.Executions()), "["+execution+"]")
	must(t, reviews.Drop(execution))
	equal(t, len(reviews.Executions()), 0)
}

func TestReviewLimits(t *testing.T) {
	parallelUnlessShort(t)
	repo := newRepo(t)
	full := strings.Repeat(strings.Repeat("x", 16383)+"\n", maxFileBytes>>14)
	repo.write("at", full, "over", full+"x")
	contains(t, repo.wantChanges("added at +1024 -0", "added over +0 -0"), "Not shown: the file is larger than 16 MiB")
	for n := range 60 {
		repo.write(fmt.Sprint("small", n), "1\n")
	}
	for _, name := range []string{"b", "c", "d"} {
		must(t, os.Link(repo.path("at"), repo.path(name)))
	}
	page, _ := repo.review(api.ReviewRequest{})
	equal(t, page.Summary, api.ChangeSummary{Files: 65, Additions: 4*1024 + 60})
	equal(t, len(page.Files), api.ReviewFiles)
	const cutNotice = "\n[This diff is cut at 64 MiB, so some of its files are counted but not shown. Review them by path.]\n"
	equal(t, strings.HasSuffix(page.Patch, cutNotice) && len(page.Patch) <= maxDiffBytes+len(cutNotice), true)
	equal(t, len(page.Patch) > maxDiffBytes-16384, true)
}

func BenchmarkReview(b *testing.B) {
	repo, reviews := newRepo(b), newReviews(b)
	for n := range 10_000 {
		repo.write(fmt.Sprintf("d%d/f%d", n/10, n), numbered("line", 100))
		repo.touch(fmt.Sprintf("d%d/f%d", n/10, n))
	}
	repo.commit()
	for n := range 10 {
		repo.write(fmt.Sprint("d0/f", n), numbered("line", 101))
	}
	b.Run("devspace", func(b *testing.B) {
		for b.Loop() {
			_, err := repo.page(reviews, api.ReviewRequest{})
			must(b, err)
		}
	})
	b.Run("git", func(b *testing.B) {
		for b.Loop() {
			repo.git("diff", "HEAD")
			repo.git("ls-files", "-o", "--exclude-standard")
		}
	})
}

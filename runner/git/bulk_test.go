package git_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"devspace/runner/api"
)

// fill adds one-line files to a folder. They are hard links, which are quick to make.
func (f folder) fill(name string, count int) {
	f.write(name+"/0.js", name+"\n")
	for n := 1; n < count; n++ {
		must(f.t, os.Link(f.path(name+"/0.js"), f.path(fmt.Sprintf("%s/%d.js", name, n))))
	}
}

func TestLargeFoldersComeLastOrAreOnlyCounted(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, "app/gone", "1\n", "app/src/main", "1\n")
	project := repo.sub("app")
	project.remove("gone")
	project.write("zz", "mine\n")
	project.fill("b", largeGroup)
	project.fill("a/x", largeGroup)
	project.fill("a/y", 1)
	project.fill("src", maxGroup+1)
	project.git("add", "a/x")
	page, _ := project.review(api.ReviewRequest{})
	equal(t, fmt.Sprint(page.LargeFolders, page.FilesLeftOut), "[{src/ 5001} {a/ 501}] 5001")
	equal(t, page.Summary, api.ChangeSummary{Files: 6004, Additions: 1002, Removals: 1})
	var places []int
	for _, part := range []string{"+b\n", "a/gone", "+mine", "+a/x\n", `[5001 new files are counted but not shown: 5001 in "src/".`} {
		places = append(places, strings.Index(page.Patch, part))
	}
	equal(t, slices.IsSorted(places) && places[0] > 0, true)
	project.wantChangesAt("src/7.js", "added src/7.js +1 -0")

	// Inside the folder that path names, each subfolder counts by itself.
	page, _ = project.review(api.ReviewRequest{Path: "a"})
	equal(t, fmt.Sprint(page.LargeFolders, page.Summary.Additions), "[] 501")

	project.remove("src/0.js")
	page, _ = project.review(api.ReviewRequest{Path: "src"})
	equal(t, fmt.Sprint(page.LargeFolders, page.FilesLeftOut, page.Summary.Additions), "[{src/ 5000}] 0 5000")
}

func TestManySmallFoldersAreBoundedToo(t *testing.T) {
	t.Parallel()
	repo := newFolder(t)
	repo.git("init")
	repo.write("zz", "mine\n")
	for n := range 22 {
		repo.fill(fmt.Sprintf("d%02d", n), largeGroup)
	}
	page, _ := repo.review(api.ReviewRequest{})
	equal(t, fmt.Sprint(page.LargeFolders, page.FilesLeftOut), "[] 1500")
	equal(t, page.Summary, api.ChangeSummary{Files: 11_001, Additions: 9_501})
	contains(t, page.Patch, "+mine\ndiff --git a/d01/", `500 in "d19/", 500 in "d20/", 500 in "d21/".`)
}

func TestALargeFolderThatMovedShowsAsRenames(t *testing.T) {
	t.Parallel()
	repo := newRepo(t)
	repo.fill("old", largeGroup+1)
	repo.commit("old/edited", numbered("row", 20))
	repo.move("old", "new")
	repo.write("new/edited", numbered("row", 21))
	page, _ := repo.review(api.ReviewRequest{})
	equal(t, page.Summary, api.ChangeSummary{Files: largeGroup + 2, Additions: 1})

	repo.move("new", "old")
	repo.git("rm", "-r", "--cached", "old")
	repo.wantChanges("modified old/edited +1 -0")
}

func BenchmarkReviewOfUnignoredFiles(b *testing.B) {
	repo, reviews := newRepo(b, "gone", "1\n"), newReviews(b)
	repo.remove("gone")
	for n := range 1_000 {
		repo.fill(fmt.Sprint("d", n), 100)
	}
	for b.Loop() {
		_, err := repo.page(reviews, api.ReviewRequest{})
		must(b, err)
	}
}

package git_test

import (
	"fmt"
	"strings"
	"testing"

	"devspace/runner/api"
	"devspace/runner/files"
)

func TestReviewAgainstABase(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, "app/a", "1\n", "app/b", "1\n", "OUTSIDE", "1\n")
	repo.git("branch", "féature")
	repo.commit("app/later-on-main", "1\n")
	repo.git("checkout", "-q", "féature")
	repo.commit("app/a", "2\n", "OUTSIDE", "2\n")
	repo.write("app/b", "2\n", "app/new", "1\n")
	repo.git("tag", "unrelated", repo.git("commit-tree", "-m", "Alone", "HEAD^{tree}"))
	project, ran := repo.sub("app"), repo.plantPrograms()
	for _, base := range []string{"main", "HEAD~1", "féature^"} {
		page, got := project.review(api.ReviewRequest{Base: base})
		equal(t, got, "modified a +1 -1\nmodified b +1 -1\nadded new +1 -0")
		lacks(t, page.Patch, "OUTSIDE")
	}
	for base, cause := range map[string]string{
		"mian": "is no branch", "HEAD~9": "is no branch", "unrelated": "shares no commit",
		"--output=" + repo.path("written"): "is not the name", "main..HEAD": "is not the name",
		"HEAD:OUTSIDE": "is not the name", ":/Commit": "is not the name", "a\nb": "is not the name",
	} {
		_, err := project.page(newReviews(t), api.ReviewRequest{Base: base})
		wantRefusal(t, err, api.InvalidInput, fmt.Sprintf("The base %q %s", base, cause))
	}
	equal(t, exists(ran) || exists(repo.path("written")), false)
}

func TestReviewOfSeveralPaths(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, "src/a", "1\n", "src/b", "1\n", "gone", "1\n", "other", "1\n", "same", "1\n")
	repo.newRepoAt("nested", "n", "1\n").write("n", "2\n")
	repo.write("src/a", "2\n", "src/b", "2\n", "other", "2\n")
	repo.remove("gone")
	page, got := repo.review(api.ReviewRequest{
		Paths: []string{"src/a", "nested/n", "src", "gone", "same", "./sorce", "*.go", "src"},
	})
	equal(t, got, "deleted gone +0 -1\nmodified nested/n +1 -1\nmodified src/a +1 -1\nmodified src/b +1 -1")
	equal(t, fmt.Sprint(page.MissingPaths), "[./sorce *.go]")
	_, err := repo.page(newReviews(t), api.ReviewRequest{Paths: []string{"src", "../up"}})
	wantRefusal(t, err, api.PathDenied, `"../up"`)
}

func TestReviewWithMoreOrLessText(t *testing.T) {
	t.Parallel()
	old := numbered("line", 21)
	repo := newRepo(t, "narrow", old, "wide", inUTF16(old))
	changed := strings.Replace(old, "line 10\n", "changed\n", 1)
	repo.write("narrow", changed, "wide", inUTF16(changed))
	for _, lines := range []int{0, 7} {
		page, _ := repo.review(api.ReviewRequest{Context: &lines})
		equal(t, strings.Count(page.Patch, "\n line "), 4*lines)
	}
	for n := range api.ReviewFiles {
		repo.write(fmt.Sprint("new", n), "1\n")
	}
	page, _ := repo.review(api.ReviewRequest{SummaryOnly: true})
	equal(t, page.Summary, api.ChangeSummary{Files: 52, Additions: 52, Removals: 2})
	equal(t, len(page.Files), 52)
	equal(t, page.Patch, "")
}

func TestTheStateOfASubfolder(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, "app/a", "1\n", "app/touched", "1\n", "OUTSIDE", "1\n")
	repo.write("app/a", "2\n")
	repo.git("commit", "-qam", "Change the app "+strings.Repeat("é", 500))
	repo.write("OUTSIDE", "2\n")
	repo.git("commit", "-qam", "OUTSIDE")
	project := repo.sub("app")
	project.touch("touched")
	repo.write("app/a", "3\n", "app/new", "1\n", "OUTSIDE", "3\n")
	for n := range largeGroup + 1 {
		project.write(fmt.Sprint("build/", n), "")
	}
	ran := repo.plantPrograms()
	root, err := files.Open(project.dir, nil)
	must(t, err)
	defer root.Close()
	reviews, ws := newReviews(t), api.Workspace{Project: project.dir}

	changed, err := reviews.Uncommitted(t.Context(), root, ws)
	must(t, err)
	equal(t, fmt.Sprint(changed), "[a new build/]")
	commits, err := reviews.Commits(t.Context(), root, ws, 5)
	must(t, err)
	equal(t, len(commits), 2)
	contains(t, commits[0], " Change the app é", "é..")
	equal(t, commits[1], repo.git("rev-parse", "--short", "HEAD~2")+" Commit")
	equal(t, exists(ran), false)
}

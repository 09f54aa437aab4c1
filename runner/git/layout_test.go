package git_test

import (
	"fmt"
	"testing"

	"devspace/runner/api"
	"devspace/runner/git"
)

// wantChangesAt checks the files of the review of one path.
func (f folder) wantChangesAt(path, want string) api.ReviewPage {
	f.t.Helper()
	page, got := f.review(api.ReviewRequest{Path: path})
	equal(f.t, got, want)
	return page
}

func (f folder) newRepoAt(name string, pairs ...string) folder {
	f.git("init", "-q", name)
	f.sub(name).commit(pairs...)
	return f.sub(name)
}

func TestReviewOfASubfolderShowsNothingOutsideIt(t *testing.T) {
	t.Parallel()
	const dir = "pkgs/wéb *"
	repo := newRepo(t, ".gitattributes", "/pkgs/*/*.txt text eol=crlf\n", ".gitignore", "*.log\n",
		dir+"/a", "1\n", dir+"/same.txt", "a\r\n", dir+"/wide", inUTF16("a\n"), dir+"/old", numbered("old", 9),
		dir+"/leaves", numbered("leaves", 9), "OUTSIDE/comes", numbered("comes", 9), dir+"2/OUTSIDE", "1\n")
	repo.git("submodule", "add", newRepo(t, "x", "1\n").dir, dir+"/sub")
	repo.git("submodule", "add", newRepo(t, "x", "1\n").dir, "OUTSIDE/sub")
	repo.commit()
	project := repo.sub(dir)
	project.wantChanges()

	repo.git("mv", "OUTSIDE/comes", dir+"/came")
	repo.move(dir+"/leaves", "OUTSIDE/left")
	repo.write(dir+"2/OUTSIDE", "2\n", "OUTSIDE/sub/x", "2\n")
	project.move("old", "renamed")
	project.touch("same.txt")
	project.write("a", "2\n", "wide", inUTF16("b\n"), "new/file", "n\n", "a.log", "x", "sub/x", "2\n", "own/.env", "OUTSIDE\n")
	ran, before := repo.plantPrograms(), repo.sub(".git").snapshot()
	page, got := project.review(api.ReviewRequest{}, project.path("own"))
	equal(t, got, "modified a +1 -1\nadded came +9 -0\ndeleted leaves +0 -9\nadded new/file +1 -0\n"+
		"renamed renamed +0 -0 old\nmodified sub/x +1 -1\nmodified wide +1 -1")
	lacks(t, page.Patch, "OUTSIDE")
	lacks(t, page.Patch, "pkgs")
	equal(t, len(page.NestedRepositories), 0)
	project.wantChangesAt("new", "added new/file +1 -0")
	equal(t, repo.sub(".git").snapshot(), before)
	equal(t, exists(ran), false)

	// What Locate finds is mounted in a container.
	_, err := git.Locate(t.Context(), project.dir, "")
	equal[error](t, err, git.ErrNoRepository)
}

func TestReviewOfASubfolderThatIsNotTracked(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, ".gitignore", "/ignored\n", "was-a-file", "OUTSIDE\n")
	repo.remove("was-a-file")
	repo.write("ignored/deep/a", "1\n", "was-a-file/a", "1\n", "broken/a", "1\n", "broken/.git", "gitdir: /nowhere\n")
	repo.sub("was-a-file").wantChanges("added a +1 -0")
	for name, cause := range map[string]string{"ignored": "tracks none", "ignored/deep": "tracks none", "broken": "cannot find"} {
		_, err := repo.sub(name).page(newReviews(t), api.ReviewRequest{})
		wantRefusal(t, err, api.ReviewUnavailable, cause)
	}
}

func TestReviewOfNestedRepositories(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, "top", "1\n", ".gitignore", "/clones\n")
	repo.git("submodule", "add", newRepo(t, "x", "1\n").dir, "sub")
	repo.commit()
	plugin := repo.newRepoAt("a/b/c/plugin", "src/main", "1\n", "other", "1\n")
	plugin.newRepoAt("inner", "i", "1\n").write("i", "2\n")
	plugin.write("src/main", "2\n", "other", "2\n")
	repo.newRepoAt("clones/one", "x", "1\n").remove("x")
	repo.sub("sub").commit()
	repo.write("top", "2\n", "sub/x", "2\n")
	ran := plugin.plantPrograms()

	page := repo.wantChangesAt("", "added a/b/c/plugin +0 -0\nmodified sub +1 -1\nmodified sub/x +1 -1\nmodified top +1 -1")
	equal(t, fmt.Sprint(page.NestedRepositories), "[a/b/c/plugin clones/one]")
	page = repo.wantChangesAt("a/b/c/plugin/",
		"added a/b/c/plugin/inner +0 -0\nmodified a/b/c/plugin/other +1 -1\nmodified a/b/c/plugin/src/main +1 -1")
	equal(t, fmt.Sprint(page.NestedRepositories), "[a/b/c/plugin/inner]")
	repo.wantChangesAt("a/b/c/plugin/src", "modified a/b/c/plugin/src/main +1 -1")
	repo.wantChangesAt("a/b/c/plugin/inner/i", "modified a/b/c/plugin/inner/i +1 -1")
	repo.wantChangesAt("clones/one/x", "deleted clones/one/x +0 -1")
	repo.wantChangesAt("sub", "modified sub +1 -1\nmodified sub/x +1 -1")
	equal(t, exists(ran), false)

	repo.write("foreign/.git", "gitdir: "+newRepo(t, "x", "SECRET\n").path(".git"))
	_, err := repo.page(newReviews(t), api.ReviewRequest{Path: "foreign"})
	wantRefusal(t, err, api.ReviewUnavailable, "does not belong")
}

func TestAProjectThatOnlyHoldsRepositoriesNamesThem(t *testing.T) {
	t.Parallel()
	project := newFolder(t)
	project.newRepoAt("api", "a", "1\n").write("a", "2\n")
	project.newRepoAt("apps/web")
	project.newRepoAt("hidden")
	project.link("link", newRepo(t).dir)
	_, err := project.page(newReviews(t), api.ReviewRequest{}, project.path("hidden"))
	wantRefusal(t, err, api.ReviewUnavailable, "not in a Git repository")
	contains(t, err.(*api.Error).Recovery(), `as path: "api", "apps/web".`) //nolint:errorlint // not wrapped
	project.wantChangesAt("api", "modified api/a +1 -1")
}

package runner

import (
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"devspace/runner/api"
	"devspace/runner/files"
	"devspace/runner/undo"
)

const nineLines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"

func newChat(t *testing.T, files map[string]string) editor {
	e := newEditor(t, files)
	e.ws.Chat = "chat"
	for name := range files {
		e.read(name)
	}
	return e
}

func (e editor) attempt(operation string) api.Attempt {
	return api.Attempt{ID: uuid.NewString(), Store: e.runner.journal.Store(), IssuedAt: time.Now(), Operation: operation}
}

func (e editor) step(operation string) string { return api.StepID(e.ws.Execution, operation) }

// patchAs applies a patch under an operationId, and returns its attempt's id.
func (e editor) patchAs(operation, body string) string {
	e.Helper()
	a := e.attempt(operation)
	_, err := e.runner.applyPatch(e.Context(), api.PatchRequest{Workspace: e.ws, Attempt: a, Patch: envelope(body)})
	e.must(err)
	return a.ID
}

// commandAs makes a command's step of what act does.
func (e editor) commandAs(operation string, act func()) {
	origin := undo.Origin(e.ws, e.attempt(operation), api.CommandStep)
	_, err := inCheckout(e.runner, e.ws, func(c checkout) (api.None, error) {
		e.runner.checkpoints.Begin(e.Context(), c.Root, origin)
		return api.None{}, nil
	})
	e.must(err)
	act()
	for e.runner.checkpoints.End(e.Context(), e.ws.Project, origin.Chat, origin.ID); len(e.runner.checkpoints.Running()) > 0; {
		time.Sleep(10 * time.Millisecond) // on a busy machine, End leaves the checkpoint to the background
	}
}

func (e editor) undoAs(operation string, request api.UndoRequest) (api.UndoResult, error) {
	request.Workspace, request.Attempt = e.ws, e.attempt(operation)
	return e.runner.undoSteps(e.Context(), request)
}

func (e editor) undone(operation string, which api.Selection) api.UndoResult {
	e.Helper()
	result, err := e.undoAs(operation, api.UndoRequest{Selection: which})
	e.must(err)
	return result
}

func (e editor) netDiff(request api.DiffRequest) api.DiffPage {
	e.Helper()
	request.Workspace = e.ws
	page, err := e.runner.diffSteps(e.Context(), request)
	e.must(err)
	return page
}

func (e editor) preview(which api.Selection) api.UndoPreview {
	e.Helper()
	preview, err := e.runner.previewUndo(e.Context(), api.PreviewRequest{Workspace: e.ws, Selection: which})
	e.must(err)
	return preview
}

// timeline describes a page of steps, as in "2 patch b (undone by u)".
func (e editor) timeline(before, limit int) string {
	e.Helper()
	list, err := e.runner.listSteps(e.Context(), api.StepsRequest{Workspace: e.ws, Before: before, Limit: limit})
	e.must(err)
	var lines []string
	for _, step := range list.Steps {
		line := fmt.Sprint(step.Number, " ", step.Kind)
		for _, file := range step.ChangedFiles {
			line += " " + file.Path
		}
		if _, by, undone := strings.Cut(step.UndoneBy, "/"); undone {
			line += " (undone by " + by + ")"
		}
		lines = append(lines, line)
	}
	if list.More {
		lines = append(lines, "more")
	}
	return strings.Join(lines, "; ")
}

func (e editor) same(got, want any) {
	e.Helper()
	if !reflect.DeepEqual(got, want) {
		e.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

func TestATimelineSaysWhichUndoStands(t *testing.T) {
	e := newChat(t, nil)
	e.patchAs("a", "*** Add File: a")
	e.commandAs("a", func() { e.write("a2", "") })
	e = e.anotherChat() // the same chat, opened again
	e.patchAs("b", "*** Add File: b")
	e.commandAs("c", func() { e.write("c", "") })
	e.undone("u", api.Selection{From: e.step("b")})
	e.same(e.timeline(0, 0), "4 undo b c; 3 command c (undone by u); 2 patch b (undone by u); 1 command a a2")
	e.undone("redo", api.Selection{Step: e.step("u")})
	e.undone("one", api.Selection{Path: "./c"})
	e.same(e.timeline(0, 3), "6 undo c; 5 undo b c; 4 undo b c (undone by redo); more")
	e.same(e.timeline(4, 3), "3 command c; 2 patch b; 1 command a a2")

	result, err := e.undoAs("first", api.UndoRequest{Operation: "a"})
	e.must(err)
	e.same(result.Files, []api.FileEffect{{Path: "a", Operation: "delete"}, {Path: "a2", Operation: "delete"}})
	e.ws.Chat = "another"
	_, err = e.undoAs("theirs", api.UndoRequest{Operation: "b"})
	e.same(api.CodeOf(err), api.StepNotFound)
	e.same(e.timeline(0, 0), "")
}

func TestTheNetDiffIsPagedByFile(t *testing.T) {
	e := newChat(t, map[string]string{"f": nineLines, ".gitignore": ".env\n"})
	e.patchAs("p", "*** Update File: f\n-1\n+one")
	e.write("f", strings.NewReplacer("1", "one", "9", "the user's").Replace(nineLines))
	e.commandAs("c", func() {
		e.write(".env", "KEY=1\n")
		e.write("d/binary", "\x00")
		e.write("d/long", strings.Repeat("a line\n", 50_000))
		e.write("huge", "")
		e.must(os.Truncate(e.at("huge"), 17<<20))
	})
	page := e.netDiff(api.DiffRequest{FileRange: api.FileRange{Limit: 2}})
	e.same([]any{page.Summary, page.NextOffset}, []any{api.ChangeSummary{Files: 4, Additions: 50_001, Removals: 1}, 2})
	e.same([]bool{page.Files[0].Binary, page.Files[1].Truncated, len(page.Files[1].Patch) <= 256<<10}, []bool{true, true, true})
	page = e.netDiff(api.DiffRequest{FileRange: api.FileRange{Offset: 2}})
	e.same(page.Files[0].Patch, "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1,4 +1,4 @@\n-1\n+one\n 2\n 3\n 4\n")
	e.same([]any{page.Files[1].NoCopy, page.NextOffset}, []any{true, 0})
	e.same(e.netDiff(api.DiffRequest{Path: "d"}).Summary.Files, 2)
	e.same(e.netDiff(api.DiffRequest{Step: e.step("p"), FileRange: api.FileRange{NoText: true}}).Files,
		[]api.FileDiff{{FileChange: api.FileChange{Path: "f", Change: api.Modified, Additions: 1, Removals: 1}}})

	review, err := e.runner.reviewSteps(t.Context(), api.ReviewRequest{Workspace: e.ws, Paths: []string{"f", "typo"}, Context: new(0)})
	e.must(err)
	e.same([]any{review.Patch, review.MissingPaths}, []any{"diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1,1 +1,1 @@\n-1\n+one\n", []string{"typo"}})
	review, err = e.runner.reviewSteps(t.Context(), api.ReviewRequest{Workspace: e.ws})
	e.must(err)
	later, err := e.runner.review(t.Context(), api.ReviewRequest{Workspace: e.ws, Snapshot: review.Snapshot, Offset: review.NextOffset})
	e.must(err)
	e.same([]any{len(review.Files), strings.HasPrefix(later.Patch, "+a line\n")}, []any{4, true})
}

func TestAnUndoDoesWhatItsPreviewShowed(t *testing.T) {
	e := newChat(t, map[string]string{"f": nineLines, ".gitignore": ".env\n", ".env": "KEY=1\n"})
	e.commandAs("c", func() {
		e.write("f", strings.Replace(nineLines, "1", "one", 1))
		e.must(os.Remove(e.at(".env")))
		e.write("git~1/hook", "")
	})
	stale := e.preview(api.Selection{})
	e.same([]any{stale.Summary, stale.Ignored, stale.NotRestored},
		[]any{api.ChangeSummary{Files: 1, Additions: 1, Removals: 1}, []string{".env"}, []string{"git~1", "git~1/hook"}})
	e.same(strings.Contains(stale.Files[0].Patch, "\n-one\n+1\n"), true)

	e.write("f", strings.Replace(nineLines, "1", "the user's", 1))
	e.same(e.preview(api.Selection{}).Conflicts, []string{"f"})
	e.write("f", strings.NewReplacer("1", "one", "9", "the user's").Replace(nineLines))
	_, err := e.undoAs("stale", api.UndoRequest{ByOwner: true, Digest: stale.Digest})
	e.same(api.CodeOf(err), api.VersionConflict)
	e.read("f")
	result, err := e.undoAs("fresh", api.UndoRequest{ByOwner: true, Digest: e.preview(api.Selection{}).Digest})
	e.must(err)
	e.holds("f", strings.Replace(nineLines, "9", "the user's", 1))
	e.holds(".env", "KEY=1\n")
	e.same([]int{len(result.Files), result.IgnoredFiles}, []int{1, 1})

	// The chat has not seen what the Owner wrote, but may go on from its own undo.
	e.same(api.CodeOf(e.patch("*** Update File: f\n-5\n+five")), api.VersionConflict)
	version := e.read("f").Version
	e.same(result.Files[0].Version, version)
	e.undone("redo", api.Selection{Step: result.Step})
	e.must(e.patch("*** Update File: f\n-5\n+five"))
}

func TestTheOwnerUndoesAndRedoesAPatchByItsAttempt(t *testing.T) {
	for _, chat := range []string{"chat", ""} {
		e := newChat(t, map[string]string{"f": nineLines, "z": "z\n"})
		e.ws.Chat = chat
		lookup := api.PatchLookup{Attempt: e.patchAs("p", "*** Update File: f\n*** Move to: g\n-9\n+nine\n*** Delete File: z")}
		lookup.Workspace, lookup.Workspace.Chat = e.ws, ""
		described := func() api.AppliedPatch {
			described, err := e.runner.describePatch(t.Context(), lookup)
			e.must(err)
			return described
		}
		e.same(described(), api.AppliedPatch{Kept: true, Diff: "diff --git a/z b/z\ndeleted file mode 100644\n" +
			"--- a/z\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-z\n" +
			"diff --git a/f b/g\nrename from f\nrename to g\n--- a/f\n+++ b/g\n@@ -6,4 +6,4 @@\n 6\n 7\n 8\n-9\n+nine\n"})
		for range 2 {
			e.must(e.runner.undoPatch(t.Context(), lookup))
			e.holds("f", nineLines)
			e.same(described().Undone, true)
		}
		lookup.Redo = true
		e.must(e.runner.undoPatch(t.Context(), lookup))
		e.holds("g", strings.Replace(nineLines, "9", "nine", 1))
		e.same(described().Undone, false)

		e.write("g", "the user's\n")
		lookup.Redo = false
		e.same(api.CodeOf(e.runner.undoPatch(t.Context(), lookup)), api.VersionConflict)
		lookup.Attempt = uuid.NewString()
		e.same(described().Kept, false)
		e.same(api.CodeOf(e.runner.undoPatch(t.Context(), lookup)), api.NotFound)
	}
}

func TestAChatsReviewDecodesFilesAndListsSharedOnesApart(t *testing.T) {
	e := newChat(t, map[string]string{".gitattributes": "old.txt working-tree-encoding=ISO-8859-1\n", "old.txt": "caf\xe9\n"})
	e.must(exec.Command("git", "init", "-q", e.ws.Project).Run())
	e.commandAs("own", func() { e.write("old.txt", "caf\xe8\n") })
	// Two commands overlap in part.
	first := undo.Origin(e.ws, e.attempt("first"), api.CommandStep)
	root, err := files.Open(e.ws.Project, nil)
	e.must(err)
	defer root.Close()
	e.runner.checkpoints.Begin(t.Context(), root, first)
	e.commandAs("second", func() {
		e.write("whose", "x\n")
		e.runner.checkpoints.End(t.Context(), e.ws.Project, first.Chat, first.ID)
	})
	review, err := e.runner.reviewSteps(t.Context(), api.ReviewRequest{Workspace: e.ws})
	e.must(err)
	e.same(review.Patch, "diff --git a/old.txt b/old.txt\n--- a/old.txt\n+++ b/old.txt\n@@ -1,1 +1,1 @@\n-café\n+cafè\n")
	e.same([]any{review.Summary.Files, review.SharedFiles[0].Path, len(review.Notes)}, []any{1, "whose", 1})
	e.same(e.undone("all", api.Selection{}).Shared, []string{"whose"})
	e.holds("whose", "x\n")
	e.same(e.undone("named", api.Selection{Step: e.step("second")}).Files, []api.FileEffect{{Path: "whose", Operation: "delete"}})
}

func TestANetDiffCountsTheLinesOfFiveThousandFiles(t *testing.T) {
	e := newChat(t, map[string]string{"f": "line\n"})
	link := func(from, to int) func() {
		return func() {
			for i := from; i < to; i++ {
				e.must(os.Link(e.at("f"), e.at(fmt.Sprint(i))))
			}
		}
	}
	e.commandAs("most", link(0, 5000))
	page := e.netDiff(api.DiffRequest{})
	e.same([]int{page.Summary.Files, page.Summary.Additions, page.Uncounted}, []int{5000, 5000, 0})
	e.commandAs("one more", link(5000, 5001))
	page = e.netDiff(api.DiffRequest{})
	e.same([]int{page.Summary.Files, page.Summary.Additions, page.Uncounted}, []int{5001, 5000, 1})
}

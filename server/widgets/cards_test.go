package widgets

import (
	"context"
	"errors"
	"testing"

	"devspace/server/browsertest"
	"devspace/server/widgets/cardtest"
)

type object = map[string]any

func success(data object) object { return object{"structuredContent": data} }

func failure(text string, data object) object {
	return object{"isError": true, "content": []object{{"type": "text", "text": text}}, "structuredContent": data}
}

// rejectedByChatGPT is how ChatGPT reports a failed tool call to a card. text is a Python string literal.
func rejectedByChatGPT(text string) error {
	return errors.New("Error code: INVALID_ARGUMENT; Error: RuntimeException: Error calling MCP tool: " +
		"[TextContent(type='text', text=" + text + ", annotations=None, meta=None)]")
}

func TestACardShowsOnlyOurSentenceForAFailedCall(t *testing.T) {
	browsertest.Parallel(t)
	tab := browsertest.Open(t)
	const unreachable = "The chat could not reach DevSpace. Check that DevSpace is running, and try again."
	var result object
	var rejection error
	oneProject := success(object{"projects": []object{{"projectRef": "p", "label": "alpha", "resumableTaskCount": 0}}})
	card := cardtest.Show(t, tab, Projects.HTML, object{"projectRef": "p"}, oneProject,
		func(context.Context, string, object) (any, error) { return result, rejection })
	for _, test := range []struct {
		result    object
		rejection error
		want      string
	}{
		{rejection: rejectedByChatGPT(`'runner_offline: The runner "a. B" is away. Ask the user to start it.\nprojects: x'`),
			want: `The runner "a. B" is away. Start the runner and try again.`},
		{rejection: rejectedByChatGPT(`"project_worktree_dirty: The worktree's file 新 changed. Commit it.\nmore"`),
			want: "The worktree's file 新 changed. Commit it."},
		{rejection: rejectedByChatGPT(`'path_denied: It\'s "a\\n\xa0\u200d\U000e0067` + browsertest.Markup + `". Stop.'`),
			want: "It's \"a\\n\u00a0\u200d\U000e0067" + browsertest.Markup + `". Stop.`},
		{rejection: errors.New(`RuntimeException: [TextContent(type='text', text='tool_failed: It was cut sho`),
			want: "It was cut sho Try again, or look in the DevSpace log."},
		{rejection: errors.New("Error code: UNKNOWN; Error: RuntimeException: ReadTimeout"), want: unreachable},
		{result: failure("project_busy: A command runs. Wait. Then repeat.\ndata: 1",
			object{"error": object{"code": "project_busy", "recovery": "Wait. Then repeat."}}),
			want: "A command runs. Wait for it, or pause the Thread to stop it."},
		{result: failure("project_unavailable: It is gone. Ask the user to restore it.\ndata: 1", nil),
			want: "It is gone. Restore the folder, or choose another Project."},
		{result: failure("constructor: Odd.", nil), want: "Odd."},
	} {
		result, rejection = test.result, test.rejection
		card.Eval("document.querySelector('[role=alert]')?.remove()")
		card.Click("button", "All Projects")
		card.See("[role=alert]")
		card.Want("document.querySelector('[role=alert]').textContent", test.want)
	}
}

func TestTheChangeCardSaysWhatItsDiffLeavesOut(t *testing.T) {
	browsertest.Parallel(t)
	tab := browsertest.Open(t)
	input := object{"source": "repository"}
	card := cardtest.Show(t, tab, Changes.HTML, input, success(object{
		"summary":      object{"files": 6003, "additions": 3, "removals": 0},
		"files":        []object{{"path": "a", "change": "added", "additions": 1, "removals": 0}},
		"filesLeftOut": 6000,
		"largeFolders": []object{{"path": browsertest.Markup + "/", "files": 6000}},
		"diff":         object{"patch": "diff --git a/a b/a\nnew file mode 100644\n@@ -0,0 +1 @@\n+x\n", "nextCursor": "c"},
	}), func(context.Context, string, object) (any, error) {
		return nil, rejectedByChatGPT(`'invalid_cursor: This review has expired. Repeat the first call.'`)
	})
	card.See("footer", "with 2 more files")
	card.See("p", "Too many to show: 6,000 new files.")
	card.See("p", ".gitignore: "+browsertest.Markup+"/")
	card.Click("button", "Load more files")
	card.See(".notice", "no longer kept")
	card.Look("card-changes-left-out")

	card = cardtest.Show(t, tab, Changes.HTML, input, success(object{
		"summary": object{"files": 0}, "files": []object{}, "diff": object{"patch": ""},
		"nestedRepositories": []string{"a", "b", "c", "d", "e", "f"},
	}), nil)
	card.See("p", "repositories of their own: a, b, c, d, e, …")
}

func TestCardsSpeakTheHostProtocol(t *testing.T) {
	browsertest.Parallel(t)
	tab := browsertest.Open(t)
	for html, data := range map[string]object{
		Projects.HTML: {"projects": []object{{"projectRef": "p", "label": "alpha", "resumableTaskCount": 0}}},
		Changes.HTML:  {"summary": object{"files": 0}, "files": []object{}, "diff": object{"patch": ""}},
	} {
		card := cardtest.Show(t, tab, html, object{}, success(data), nil)
		tab.Want(`ask("ping")`, "{}")
		tab.Want(`ask("constructor")`, "-32601")
		height := card.Eval("Math.ceil(document.body.getBoundingClientRect().height)")
		tab.Wait("frame.style.height === " + browsertest.Quote(height+"px"))

		tab.Eval(`tell("host-context-changed", {theme: "dark",
			styles: {variables: {"--color-text-primary": "rgb(1, 2, 3)", "--font-sans": "serif"}}})`)
		card.Wait(`(s => [s.colorScheme, s.color, s.fontFamily].join())(getComputedStyle(document.body))
			=== "dark,rgb(1, 2, 3),serif"`)
		tab.Eval(`tell("host-context-changed", {displayMode: "inline"})`)
		tab.Want(`ask("ping").then(() => calls.length)`, "0")
		card.Want("getComputedStyle(document.body).color", "rgb(1, 2, 3)")

		// A message that does not come from the parent window is ignored.
		card.Eval(`new Promise(done => {
			addEventListener("message", done)
			postMessage({jsonrpc: "2.0", method: "ui/notifications/tool-cancelled"}, "*")
		})`)
		card.Want(`document.querySelectorAll("h1").length`, "1")
		tab.Eval(`tell("tool-cancelled", {})`)
		card.See(".empty", "cancelled")
		tab.Want(`ask("ui/resource-teardown")`, "{}")
	}
}

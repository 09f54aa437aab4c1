package e2e

import (
	"fmt"
	"strings"
	"testing"

	"devspace/server/browsertest"
)

const (
	cartSource = `const { priceOf } = require("./prices");

function total(cart) {
  let sum = 0;
  for (const item of cart.items) {
    sum += priceOf(item.sku);
  }
  return sum;
}

module.exports = { total };
`
	cartTest = `const assert = require("assert");
const { total } = require("../src/cart");

assert.strictEqual(total({ items: [{ sku: "tea", quantity: 3 }] }), 1350, "three teas");
console.log("ok - the total counts each item's quantity");
`
	shopReadme = "# Shop\n\nA small web shop.\n"
)

func newShop(t *testing.T, s *server) folder {
	shop := newFolder(t, s.root, "shop")
	shop.write("src/cart.js", cartSource)
	shop.write("src/prices.js", "const prices = { tea: 450, mug: 1200 };\n\nexports.priceOf = (sku) => prices[sku];\n")
	shop.write("test/cart.js", cartTest)
	shop.write("Makefile", ".PHONY: test\ntest:\n\t@for f in test/*.js; do node $$f || exit 1; done\nserve:\n"+
		"\t@echo 'Listening on http://localhost:3000'; sleep 600\n")
	shop.write("README.md", shopReadme)
	shop.write(".gitignore", ".env\n")
	shop.commitAll()
	shop.git("branch", "-M", "main")
	shop.write("NOTES.txt", "My own notes, in no commit.\n")
	return shop
}

func (c *chat) patch(body string) result {
	c.t.Helper()
	return c.ok("apply_patch", args{"operationId": newID(), "patch": "*** Begin Patch\n" + body + "\n*** End Patch"})
}

// wantNotice checks that the chat's next result, and only that, has notices with all of the texts.
func (c *chat) wantNotice(texts ...string) {
	c.t.Helper()
	told := fmt.Sprint(c.ok("list_projects", nil).get("notices"))
	for _, text := range texts {
		if !strings.Contains(told, text) {
			c.t.Errorf("the notices lack %q: %s", text, told)
		}
	}
	if again := c.ok("list_projects", nil); again.get("notices") != nil {
		c.t.Errorf("the chat was told twice: %s", again)
	}
}

// fixCartTotal works in the user's own folder. It also deletes their notes, and leaves a server running.
func fixCartTotal(c *chat) {
	c.open("shop")
	c.ok("inspect", args{"operations": []args{{"operation": "grep", "pattern": "total"}}})
	c.read("src/cart.js")
	c.read("test/cart.js")
	c.finish(c.start("make test"))
	c.patch("*** Update File: src/cart.js\n@@\n-    sum += priceOf(item.sku);\n+    sum += priceOf(item.sku) * item.quantity;")
	c.read("src/prices.js")
	c.patch("*** Update File: src/prices.js\n@@\n-exports.priceOf = (sku) => prices[sku];\n+exports.priceOf = (sku) => {\n" +
		"+  if (!(sku in prices)) throw new Error(`no price for ${sku}`);\n+  return prices[sku];\n+};")
	c.run("rm NOTES.txt && echo 'Prices are in cents.' >> README.md")
	c.run("make test")
	c.save("Fix cart total", "The total ignored each item's quantity. It now multiplies by it, and an unknown SKU is an error "+
		"instead of NaN. The tests pass. Next: check the rounding of discounts.")
	c.start("make serve")
}

const commitInWorktree = "git add -A && git -c user.name=Chat -c user.email=chat@example.com commit -qm "

func TestPanelReviewsAnHoursWork(t *testing.T) {
	browsertest.Parallel(t)
	s := startServer(t)
	shop := newShop(t, s)
	g := s.approve(t, []string{"shop"})
	b := signedInPanel(t, s)
	b.See("#chats .empty")

	fix, remove, spike := g.chat(), g.chat(), g.chat()
	spike.openWorktree("shop")
	spike.patch("*** Add File: src/coupons.js\n+exports.coupons = {};")
	spike.run(commitInWorktree + "'Sketch coupons' && echo KEY=1 > .env")
	spike.start("sleep 600")
	remove.openWorktree("shop")
	remove.patch("*** Add File: src/remove.js\n+exports.remove = (cart, sku) => {\n" +
		"+  cart.items = cart.items.filter((item) => item.sku !== sku);\n+};\n*** Add File: debug.log\n+scratch")
	remove.run(commitInWorktree + "'Remove items from a cart'")
	remove.finish(remove.start("make test"))
	remove.save("Remove items", "Added remove(). The cart test fails for another reason.")
	fixCartTotal(fix)

	// The list has filled itself.
	b.See(".chats li:first-child", "Fix cart total", "shop", "4 files +6 −3", "tests passed", "a command is running")
	b.See(".chats li", "Remove items", "shop, on a branch", "2 files +4", "tests failed", "not merged")
	b.See(".chats li", "Changes to coupons.js")
	b.look("work")
	b.press(".chats a", "Fix cart total")
	reviewInOwnFolder(b, fix, shop)
	b.visit("/")
	b.press(".chats a", "Remove items")
	mergeWorktree(b, remove, shop)
	discardWorktree(b, spike, shop)

	b.visit("/audit")
	b.See("#audit li", "worktree_merged", "in the panel")
	b.press("[name=failed]")
	b.press("#filter")
	b.See("#audit li", "exec_command", "exit 2")
	b.look("audit")

	// All of it is there after a restart, and no command's text has reached Postgres or the log.
	b.Go("about:blank")
	s.stop()
	s.start()
	b.visit("/")
	b.See(".chats li", "Remove items", "merged")
	b.press(".chats a", "Fix cart total")
	b.press(".tabs a", "Timeline")
	b.press("#step-1 summary", "make test", "exit 2")
	b.See("#step-1 .output", "three teas")
	if recorded := s.log() + s.cli("audit", "--json", "--limit", "1000"); strings.Contains(recorded, "make serve") {
		t.Error("a command's text was recorded")
	}
}

func reviewInOwnFolder(b panelTab, c *chat, shop folder) {
	t := c.t
	b.See("#summary", "ignored each item's quantity")
	b.See(".running", "make serve", "Listening on")
	b.See(".file", "NOTES.txt", "deleted", "My own notes")
	b.See(".added", "* item.quantity")
	b.look("chat-running")

	b.press("button", "Pause")
	b.See("#state", "paused")
	c.fails("chat_paused", "exec_command", shellArgs("touch never"))
	b.press(".running button", "Stop")
	b.SeeCount(".running", 0)
	b.press("button", "Unpause")
	b.See("#toast", "Unpaused")
	c.wantNotice("make serve", "unpaused")

	// One file goes back, comes again, and goes back for good. What the Owner folded stays so meanwhile.
	b.press("summary", "README.md")
	b.press("[aria-label='Take back NOTES.txt']")
	b.See("#sheet .added", "My own notes")
	b.look("undo-preview")
	if shop.exists("NOTES.txt") {
		t.Fatal("a preview changed a file")
	}
	b.press("#sheet .primary", "Take back")
	b.See("#sheet", "Restored 1 file")
	b.SeeCount("#files .file", 3)
	b.Want("document.querySelector('#files .file').open", "false")
	c.wantNotice("took back", "NOTES.txt")
	b.press("#sheet button", "Redo")
	b.press("#sheet .primary", "Redo")
	b.See("#sheet h2", "Redone")
	b.press("#sheet button", "Done")
	if shop.exists("NOTES.txt") {
		t.Fatal("the redo did not delete the file again")
	}
	c.wantNotice("restored", "NOTES.txt")

	b.press(".tabs a", "Timeline")
	b.See(".aside", "3 reads")
	b.See(".aside", "You stopped a command")
	b.See(".aside", "1 refused")
	b.See(".step", "You redid what step 7 took back")
	b.press("#step-4 summary", "rm NOTES.txt", "exit 0", "changed NOTES.txt, README.md")
	b.See("#step-4 .added", "Prices are in cents.")
	b.look("chat-timeline")

	// The user edits after the preview, so that it no longer holds. Their edit stays.
	b.press("#step-4 button", "Restore to before this")
	b.See("#sheet .removed", "Prices are in cents.")
	shop.write("README.md", strings.Replace(shop.read("README.md"), "# Shop", "# My shop", 1))
	b.press("#sheet .primary")
	b.See("#sheet .danger", "no longer as the preview found them")
	b.press("#sheet .primary")
	b.press("#sheet button", "Done")
	b.See(".step", "You restored to before step 4")
	if shop.read("README.md") != strings.Replace(shopReadme, "Shop", "My shop", 1) || !shop.exists("NOTES.txt") ||
		!strings.Contains(shop.read("src/cart.js"), "quantity") {
		t.Fatalf("restoring left:\n%s", shop.git("diff"))
	}
	b.press(".tabs a", "Files")
	b.SeeCount("#files .file", 2)
	b.See("#state", "changed since the tests")
	b.look("chat")

	shop.write("src/cart.js", strings.Replace(shop.read("src/cart.js"), "item.quantity", "item.count", 1))
	b.press("button", "Take back all")
	b.See("#sheet .danger", "same lines were edited", "src/cart.js")
	b.SeeCount("#sheet .primary", 0)
	b.look("undo-conflict")
}

func mergeWorktree(b panelTab, c *chat, shop folder) {
	b.press("[aria-label='Take back debug.log']")
	b.See("#sheet .warning", "still holds this change")
	b.press("#sheet .primary")
	b.press("#sheet button", "Done")
	b.press(".tabs a", "Worktree")
	b.See("#worktree", "devspace/", "main", "Remove items from a cart", "debug.log", "commit first")
	b.look("chat-worktree-uncommitted")
	b.enter("message", "Drop the log")
	b.press("button", "Commit")
	b.See("#commits", "Drop the log")

	shop.write("src/remove.js", "// mine\n")
	b.pressAndConfirm("button", "Merge")
	b.See("#toast .danger", "uncommitted work", "src/remove.js", "git -C "+shop.dir+" merge devspace/")
	b.look("chat-worktree")
	shop.git("clean", "-qf", "src/remove.js")
	b.pressAndConfirm("button", "Merge")
	b.See("#toast .ok", "fast-forward")
	b.See("#state .ok", "merged")
	if !shop.exists("src/remove.js") || shop.exists("debug.log") || !strings.Contains(shop.read("src/cart.js"), "item.count") {
		c.t.Fatalf("the merge left:\n%s", shop.git("status", "--short"))
	}
	c.wantNotice("still hold", "merged")
}

func discardWorktree(b panelTab, c *chat, shop folder) {
	b.visit("/worktrees")
	b.See("#worktrees li", "Remove items", "KiB", "Holds nothing that would be lost")
	b.See("#worktrees li", "Changes to coupons.js", "not merged", "1 unmerged commit", ".env", "KiB")
	b.look("worktrees")
	b.press("button", "Discard")
	b.See("#confirm", "deletes 1 unmerged commit, 1 ignored path")
	b.Click("#confirm [value=yes]")
	b.SeeCount("#worktrees li", 1)
	b.pressAndConfirm("button", "Remove")
	b.See("#worktrees", "No worktrees")
	if left := shop.git("branch", "--list", "devspace/*"); left != "" || shop.exists("src/coupons.js") {
		c.t.Errorf("branches left: %s", left)
	}
	c.wantNotice("discarded")
	c.fails("project_execution_required", "exec_command", shellArgs("true"))
	b.visit("/")
	b.See(".chats li", "coupons.js", "discarded")
	b.SeeCount(".badge.busy", 0)
}

// Package browsertest drives a real Chromium for the tests of the approval page, the panel and the cards.
//
// Clicks and keys are real input events. Every wait is for a condition. A test
// fails if its pages write anything to the console that it did not expect.
package browsertest

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

const waitTimeout = 90 * time.Second

// Markup goes into untrusted fields. If it became an element it would write to the console. It is also a valid file name.
const Markup = `<img src=x onerror="console.error(1)">`

// Step is an action of chromedp's that gives no value.
type Step = chromedp.Action[chromedp.Void]

// Tab is a page in a window of its own, or a frame of that page.
type Tab struct {
	ctx      context.Context
	t        testing.TB
	expected *[]string
	// parent and world are set for a frame.
	parent *Tab
	world  runtime.ExecutionContextID
}

// Open gives a tab with cookies and storage of its own, which closes with the test.
func Open(t testing.TB) *Tab {
	t.Helper()
	ctx, cancel := context.WithTimeout(browser(t), 8*time.Minute)
	t.Cleanup(cancel)
	return newTab(ctx, t, chromedp.WithNewBrowserContext())
}

// NewTab opens another tab with the same cookies and storage.
func (b *Tab) NewTab() *Tab { return newTab(b.ctx, b.t) }

func newTab(parent context.Context, t testing.TB, options ...chromedp.ContextOption) *Tab {
	ctx, cancel := chromedp.NewContext(parent, options...)
	t.Cleanup(cancel)
	// Chromium says this when a test types into a field before the page has been drawn.
	b := &Tab{ctx: ctx, t: t, expected: &[]string{"Autofocus processing was blocked"}}
	// Another test's window must not take the focus from this one.
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	b.must(err)
	console := chromedp.Console(ctx)
	t.Cleanup(func() {
		const last = "browsertest: the end"
		b.Eval("console.log(" + Quote(last) + ")")
		for message, err := range console {
			b.must(err)
			if message.Text == last {
				return
			}
			expected := slices.ContainsFunc(*b.expected, func(text string) bool { return strings.Contains(message.Text, text) })
			if !expected && message.Type != "debug" { // Chromium's advice on password forms
				t.Errorf("console: %v", message)
			}
		}
	})
	return b
}

// ExpectConsole allows console messages that hold one of the texts, such as "status of 401".
func (b *Tab) ExpectConsole(texts ...string) { *b.expected = append(*b.expected, texts...) }

// Quote gives a value as a JavaScript literal.
func Quote(value any) string {
	literal, _ := json.Marshal(value) // a value without JSON gives no literal, and the script then fails the test
	return string(literal)
}

func (b *Tab) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *Tab) Do(steps ...Step) {
	b.t.Helper()
	b.must(chromedp.Do(b.ctx, steps...))
}

// Load runs steps that end in a new page.
func (b *Tab) Load(steps ...Step) {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, steps...)
	b.must(err)
}

func (b *Tab) Go(url string) {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, chromedp.Navigate(url))
	// Chromium drops its requests, even on loopback, when another test's container adds a network interface.
	if err != nil && strings.Contains(err.Error(), "ERR_NETWORK_CHANGED") {
		_, err = chromedp.RunResponse(b.ctx, chromedp.Navigate(url))
	}
	b.must(err)
}

// Frame gives the page's first frame, which must have loaded. Scripts run there see its DOM, but not its variables.
func (b *Tab) Frame() *Tab {
	b.t.Helper()
	tree, err := chromedp.Call(b.ctx, page.GetFrameTree, struct{}{})
	b.must(err)
	if len(tree.FrameTree.ChildFrames) == 0 {
		b.t.Fatal("the page has no frame")
	}
	params := page.CreateIsolatedWorldParams{FrameID: tree.FrameTree.ChildFrames[0].Frame.ID}
	world, err := chromedp.Call(b.ctx, page.CreateIsolatedWorld, params)
	b.must(err)
	frame := *b
	frame.parent, frame.world = b, world.ExecutionContextID
	return &frame
}

func (b *Tab) evaluate(expression string) (string, error) {
	return chromedp.Run(b.ctx, chromedp.Evaluate[string]("Promise.resolve("+expression+").then(String)",
		chromedp.EvalAwaitPromise, func(p *runtime.EvaluateParams) { p.ContextID = b.world }))
}

// Eval gives the value of an expression, or of its promise, as a string.
func (b *Tab) Eval(expression string) string {
	b.t.Helper()
	value, err := b.evaluate(expression)
	if err != nil {
		b.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

// Want checks what an expression is now.
func (b *Tab) Want(expression, want string) {
	b.t.Helper()
	if got := b.Eval(expression); got != want {
		b.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

// Wait waits until an expression is truthy. Until then it may throw, and the page may be replaced.
func (b *Tab) Wait(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(waitTimeout); ; time.Sleep(25 * time.Millisecond) {
		value, err := b.evaluate("Boolean(" + expression + ")")
		if value == "true" {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("still false (error: %v): %s\nThe page says:\n%.4000s", err, expression, b.Text("body"))
		}
	}
}

func visible(selector string) string {
	return "[...document.querySelectorAll(" + Quote(selector) + ")].filter(e => e.checkVisibility())"
}

// Find is an expression for the first visible element that matches a selector and holds all of the texts.
func Find(selector string, texts ...string) string {
	return fmt.Sprintf("%s.find(e => (%s ?? []).every(text => e.innerText.includes(text)))", visible(selector), Quote(texts))
}

// See waits for the element that Find describes.
func (b *Tab) See(selector string, texts ...string) {
	b.t.Helper()
	b.Wait(Find(selector, texts...))
}

// SeeCount waits until exactly n visible elements match a selector.
func (b *Tab) SeeCount(selector string, n int) {
	b.t.Helper()
	b.Wait(fmt.Sprint(visible(selector), ".length === ", n))
}

// Text gives what all the elements that match a selector show now, a line or more each.
func (b *Tab) Text(selector string) string {
	b.t.Helper()
	return b.Eval(visible(selector) + ".map(e => e.innerText).join('\\n')")
}

// Click waits until the element that Find describes is enabled, and clicks it with the mouse.
// It does not wait for a page that the click loads: follow it with See or Wait.
func (b *Tab) Click(selector string, texts ...string) {
	b.t.Helper()
	target := Find(selector, texts...)
	b.Wait(target + "?.matches(':not(:disabled, [aria-disabled=true])')")
	// Measure until the position repeats: the layout, or a parent that resizes its frame, may still be moving.
	var at, before [2]float64
	for first := true; first || at != before; first = false {
		before = at
		at = b.point("(e => (e.scrollIntoView({block: 'center'}), " +
			"(r => [r.x + r.width / 2, r.y + r.height / 2])(e.getClientRects()[0])))(" + target + ")")
		if b.parent != nil {
			corner := b.parent.point("(r => [r.x, r.y])(document.querySelector('iframe').getBoundingClientRect())")
			at[0], at[1] = at[0]+corner[0], at[1]+corner[1]
		}
		b.waitForPaint()
	}
	b.Do(chromedp.MouseClickXY(at[0], at[1]))
}

func (b *Tab) point(expression string) (at [2]float64) {
	b.t.Helper()
	b.must(json.Unmarshal([]byte("["+b.Eval(expression)+"]"), &at))
	return at
}

// waitForPaint waits until the page has been drawn.
func (b *Tab) waitForPaint() {
	b.t.Helper()
	if b.parent != nil {
		b = b.parent
	}
	b.Eval("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
}

// Keys types into whatever has the focus: "\t" is Tab and "\r" is Enter.
func (b *Tab) Keys(keys string) {
	b.t.Helper()
	b.Do(chromedp.KeyEvent(keys))
}

// Fill gives a field or a list the focus and a value, as pasting or choosing would.
func (b *Tab) Fill(selector, value string) {
	b.t.Helper()
	b.Wait(Find(selector) + "?.matches(':enabled')")
	b.Want(fmt.Sprintf(`(e => {
		e.focus();
		e.value = %s;
		for (const type of ["input", "change"]) e.dispatchEvent(new Event(type, {bubbles: true}));
		return e.value;
	})(%s)`, Quote(value), Find(selector)), value)
}

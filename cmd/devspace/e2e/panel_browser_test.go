package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

var panelShots = flag.String("panel-screenshots", "", "a folder for pictures of the panel's pages")

// panelMarkup goes into every untrusted field. It is also a valid file name.
const panelMarkup = `<img src=x onerror="console.error(1)">`

// panelTab is a Chromium tab on a server's panel. The test fails if it logs anything that is not excused.
type panelTab struct {
	t       *testing.T
	s       *server
	ctx     context.Context
	excused []string
}

func openPanel(t *testing.T, s *server) *panelTab {
	// The pages are our own, and Chromium's sandbox starts neither for root nor in most containers.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.WSURLReadTimeout(2*time.Minute))
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	return (&panelTab{t: t, s: s, ctx: ctx}).newTab()
}

func signedInPanel(t *testing.T, s *server) *panelTab {
	b := openPanel(t, s)
	b.do(chromedp.Navigate(s.panelLink()))
	b.sees("#setup", "Set-up")
	return b
}

func (s *server) panelLink() string { return strings.TrimSpace(s.cli("admin", "--no-open")) }

func (b *panelTab) newTab() *panelTab {
	ctx, cancel := chromedp.NewContext(b.ctx)
	b.t.Cleanup(cancel)
	tab := &panelTab{t: b.t, s: b.s, ctx: ctx}
	tab.do(chromedp.EmulateViewport(1100, 760))
	console := chromedp.Console(ctx)
	b.t.Cleanup(func() {
		tab.eval("console.log('the end')")
		for message, err := range console {
			if must(b.t, err); message.Text == "the end" {
				break
			}
			excused := slices.ContainsFunc(tab.excused, func(text string) bool { return strings.Contains(message.Text, text) })
			if !excused && message.Type != "debug" { // Chromium's advice on password forms
				b.t.Errorf("console: %v", message)
			}
		}
	})
	return tab
}

func (b *panelTab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

func (b *panelTab) visit(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.s.control + path))
}

func (b *panelTab) toFront() {
	b.t.Helper()
	b.do(chromedp.Func(func(ctx context.Context, t *chromedp.Target) error {
		_, err := cdp.Call(ctx, t, page.BringToFront, cdp.Empty{})
		return err
	}))
}

func (b *panelTab) eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	must(b.t, err)
	return value
}

func (b *panelTab) expect(expression, want string) {
	b.t.Helper()
	if got := b.eval(expression); got != want {
		b.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

// until waits for an expression to hold, through any navigation.
func (b *panelTab) until(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(30 * time.Millisecond) {
		if holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")")); holds {
			return
		} else if time.Now().After(deadline) {
			b.t.Fatalf("gave up waiting for %s; the page says:\n%.3000s", expression, b.eval("document.body.innerText"))
		}
	}
}

// sees waits until one visible element of the selector shows all of the texts.
func (b *panelTab) sees(selector string, texts ...string) {
	b.t.Helper()
	condition := "e.checkVisibility()"
	for _, text := range texts {
		condition += fmt.Sprintf(" && e.innerText.includes(%q)", text)
	}
	b.until(fmt.Sprintf("[...document.querySelectorAll(%q)].some(e => %s)", selector, condition))
}

func (b *panelTab) counts(selector string, n int) {
	b.t.Helper()
	b.until(fmt.Sprintf("[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).length == %d", selector, n))
}

// press clicks with the mouse, once everything has loaded and nothing covers the element.
func (b *panelTab) press(selector string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`(e => {
		e.scrollIntoView({block: 'center'});
		const box = e.getClientRects()[0];
		window.spot = [box.x + box.width / 2, box.y + box.height / 2];
		return e.contains(document.elementFromPoint(...spot)) && !document.querySelector('main [data-waiting]');
	})(document.querySelector(%q))`, selector))
	spot, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]float64]("spot"))
	must(b.t, err)
	b.do(chromedp.MouseClickXY(spot[0], spot[1]))
}

func (b *panelTab) pressAndConfirm(selector string) {
	b.t.Helper()
	b.press(selector)
	b.press("dialog[open] [value=yes]")
}

// enter replaces the value of the control with that name.
func (b *panelTab) enter(name, value string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`(e => {
		e.focus();
		e.value = %q;
		for (const type of ['input', 'change']) e.dispatchEvent(new Event(type, {bubbles: true}));
		return e.checkVisibility() && !e.disabled;
	})(document.querySelector('[name=%q]:not([type=hidden]), [id=%[2]q]'))`, value, name))
}

func (b *panelTab) signIn(password string) {
	b.t.Helper()
	b.enter("password", password)
	b.do(chromedp.KeyEvent("\r"))
}

// look checks that the page follows each theme, fits each width, labels its controls and ran no markup.
func (b *panelTab) look(name string) {
	b.t.Helper()
	b.expect("document.images.length", "0")
	b.expect("[...document.querySelectorAll('input, select, textarea')].filter(e => e.checkVisibility() && !e.labels.length).map(e => e.name)", "")
	backgrounds := map[string]bool{}
	for _, window := range []struct {
		name, scheme string
		width        int64
	}{{"narrow", "light", 360}, {"dark", "dark", 1100}, {"light", "light", 1100}} {
		b.do(chromedp.EmulateViewport(window.width, 760), chromedp.Func(func(ctx context.Context, t *chromedp.Target) error {
			_, err := cdp.Call(ctx, t, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: window.scheme}},
			})
			return err
		}))
		backgrounds[b.eval("getComputedStyle(document.body).backgroundColor")] = true
		b.expect(fmt.Sprintf("/* %s */ document.documentElement.scrollWidth > innerWidth", name), "false")
		if *panelShots != "" {
			b.eval("scrollTo(0, 0)")
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			must(b.t, err)
			must(b.t, os.WriteFile(filepath.Join(*panelShots, name+"-"+window.name+".png"), picture, 0o600))
		}
	}
	if len(backgrounds) != 2 {
		b.t.Errorf("%s does not follow the theme: %v", name, backgrounds)
	}
}

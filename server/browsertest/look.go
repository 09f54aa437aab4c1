package browsertest

import (
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

const (
	wide   = 1100
	narrow = 360
)

// Look checks that the page made no element of Markup, labels its controls, follows the preferred
// colour scheme and fits a narrow window. It leaves the page wide and light.
// When SCREENSHOTS names a folder, it saves there name-light.png and name-dark.png, and both with -narrow.
func (b *Tab) Look(name string) {
	b.t.Helper()
	b.Want("document.images.length", "0")
	b.Want(visible("input, select, textarea")+".filter(e => !e.labels.length && !e.ariaLabel).map(e => e.outerHTML)", "")
	const colour = "getComputedStyle(document.body).color"
	if os.Getenv("SCREENSHOTS") != "" {
		b.view(name+"-light-narrow", "light", narrow)
	}
	b.view(name+"-dark-narrow", "dark", narrow)
	b.view(name+"-dark", "dark", wide)
	dark := b.Eval(colour)
	b.view(name+"-light", "light", wide)
	if b.Eval(colour) == dark {
		b.t.Errorf("%s: the text is %s in both themes", name, dark)
	}
}

func (b *Tab) view(name, scheme string, width int64) {
	b.t.Helper()
	b.Do(chromedp.EmulateViewport(width, 700))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	b.must(err)
	b.waitForPaint()
	if b.parent != nil {
		// A frame learns its theme from its parent, and the parent its height, by messages.
		b.Wait("document.documentElement.dataset.theme === " + Quote(scheme))
		b.Wait("innerHeight === Math.ceil(document.body.getBoundingClientRect().height)")
	}
	if b.Eval("document.documentElement.scrollWidth > innerWidth") != "false" {
		b.t.Errorf("%s: the page is wider than its window", name)
	}
	if folder := os.Getenv("SCREENSHOTS"); folder != "" {
		b.Eval("scrollTo(0, 0)")
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		b.must(err)
		b.must(os.WriteFile(filepath.Join(folder, name+".png"), picture, 0o600))
	}
}

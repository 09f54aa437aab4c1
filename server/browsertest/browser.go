package browsertest

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// shared is one Chromium for all running tests, because starting it takes longer than most tests do.
var shared struct {
	sync.Mutex
	users int
	ctx   context.Context
	end   func()
}

// Parallel is t.Parallel for a test that will Open a tab: Chromium then lasts until all such tests have ended.
func Parallel(t *testing.T) {
	retain(t)
	t.Parallel()
}

func retain(t testing.TB) {
	if testing.Short() {
		t.Skip("needs Chromium")
	}
	shared.Lock()
	defer shared.Unlock()
	shared.users++
	t.Cleanup(func() {
		shared.Lock()
		defer shared.Unlock()
		if shared.users--; shared.users == 0 && shared.ctx != nil {
			shared.end()
			shared.ctx = nil
		}
	})
}

func browser(t testing.TB) context.Context {
	t.Helper()
	if testing.Short() {
		t.Skip("needs Chromium")
	}
	retain(t)
	shared.Lock()
	defer shared.Unlock()
	if shared.ctx != nil {
		return shared.ctx
	}
	ctx, end := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.WSURLReadTimeout(2*time.Minute), chromedp.WindowSize(wide, 800), chromedp.DisableGPU,
		// The pages are our own, and Chromium's sandbox starts neither for root nor in most containers.
		chromedp.NoSandbox,
		// A sandboxed frame stays in its page's process, so that its console is seen too.
		chromedp.Flag("disable-site-isolation-trials", true),
		// Each of these is a process for each window, which no test uses.
		chromedp.Flag("disable-features", "Translate,InitialWebUI,WebUIReloadButton,"+
			"WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess"),
	)...)
	ctx, cancel := chromedp.NewContext(ctx)
	shared.end = func() { cancel(); end() }
	if err := chromedp.Do(ctx); err != nil {
		shared.end()
		t.Fatalf("start Chromium: %v", err)
	}
	shared.ctx = ctx
	return ctx
}

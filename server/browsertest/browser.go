package browsertest

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// shared is the one Chromium of the tests that hold it. Starting it costs more than most of them do.
var shared struct {
	sync.Mutex
	holders int
	ctx     context.Context
	end     func()
}

// Parallel is t.Parallel for a test that will Open a tab: Chromium then lasts until all such tests have ended.
func Parallel(t *testing.T) {
	hold(t)
	t.Parallel()
}

func hold(t testing.TB) {
	if testing.Short() {
		t.Skip("needs Chromium")
	}
	shared.Lock()
	defer shared.Unlock()
	shared.holders++
	t.Cleanup(func() {
		shared.Lock()
		defer shared.Unlock()
		if shared.holders--; shared.holders == 0 && shared.ctx != nil {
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
	hold(t)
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
		chromedp.Flag("disable-features", "Translate,InitialWebUI,WebUIReloadButton,WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess"),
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

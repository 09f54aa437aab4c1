package oauth

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"devspace/runner/api"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of each page")

// tab is a Chromium tab.
type tab struct {
	*world
	ctx context.Context
}

func (w *world) openTab() tab {
	// The pages are our own, and Chromium's sandbox starts neither for root nor in most containers.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.WSURLReadTimeout(2*time.Minute))
	ctx, cancel := context.WithTimeout(context.Background(), 4*time.Minute)
	w.t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	w.t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	w.t.Cleanup(cancel)
	return tab{w, ctx}
}

func click(selector chromedp.CSS) chromedp.Action[chromedp.Void] { return chromedp.Click(selector) }

// load runs steps that end in a new page.
func (b tab) load(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, steps...)
	b.must(err)
}

func (b tab) eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	b.must(err)
	return value
}

// look checks that the page follows each theme and fits each width.
func (b tab) look(name string) {
	b.t.Helper()
	const background = "getComputedStyle(document.body).backgroundColor"
	colours := map[string]string{}
	for scheme, width := range map[string]int64{"light": 900, "dark": 360} {
		b.must(chromedp.Do(b.ctx, chromedp.EmulateViewport(width, 600), chromedp.Func(func(ctx context.Context, t *chromedp.Target) error {
			_, err := cdp.Call(ctx, t, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
			})
			return err
		})))
		colours[scheme] = b.eval(background)
		equal(b.t, b.eval("document.documentElement.scrollWidth > innerWidth"), "false")
		if *screenshots != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			b.must(err)
			b.must(os.WriteFile(filepath.Join(*screenshots, name+"-"+scheme+".png"), picture, 0o600))
		}
	}
	equal(b.t, colours["light"] == colours["dark"], false)
	for scheme, colour := range colours {
		equal(b.t, b.eval(fmt.Sprintf("(document.documentElement.dataset.theme = %q, %s)", scheme, background)), colour)
	}
}

func TestApprovalInChromium(t *testing.T) {
	const markup = `<img src=x onerror="console.error(1)">`
	w := newWorld(t)
	w.offer(append(manyOffers(300),
		Offer{"laptop", "/home/me/src", "/home/me/src", api.OnHost},
		Offer{"laptop", "/home/me/src/" + markup, "/home/me/src", api.InContainer},
		Offer{"laptop", "/home/me/src/clients/プロジェクト", "/home/me/src", api.OnHost})...)
	callback := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) { fmt.Fprint(rw, "Connected") }))
	defer callback.Close()
	w.Register(map[string]any{"client_name": markup, "redirect_uris": []string{callback.URL + "/cb"}})
	target, verifier := w.AuthorizeURL(url.Values{"redirect_uri": {callback.URL + "/cb"}})
	signIn := func(password string) chromedp.Action[chromedp.Void] {
		return chromedp.SendKeys(chromedp.CSS("input[type=password]"), password+"\r")
	}

	b := w.openTab()
	console := chromedp.Console(b.ctx)
	b.load(chromedp.Navigate(target))
	contains(t, b.eval("document.querySelector('h1').innerText"), markup)
	b.look("password")
	b.load(signIn(password))
	equal(t, b.eval("document.images.length"), "0")
	b.look("choices")

	b.must(chromedp.Do(b.ctx, click("label[title*=onerror]"), chromedp.SendKeys(chromedp.CSS("#filter"), "VICE-217"),
		click("label[title$='217']"), click("input[value='process:execute']")))
	equal(t, b.eval("[...document.querySelectorAll('#projects label:not([hidden]) bdi')].map(e => e.innerText)"), markup+",service-217")
	// Enter in the filter must not approve.
	equal(t, b.eval("filter.dispatchEvent(new KeyboardEvent('keydown', {key: 'Enter', cancelable: true}))"), "false")
	b.load(click("button.primary"))
	landed, err := url.Parse(b.eval("location.href"))
	w.must(err)
	equal(t, "http://"+landed.Host, callback.URL)
	grant := w.works(w.Token(url.Values{
		"grant_type": {"authorization_code"}, "code": {landed.Query().Get("code")}, "code_verifier": {verifier},
		"redirect_uri": {callback.URL + "/cb"},
	}).Access)
	equal(t, len(grant.ProjectRefs), 2)
	equal(t, strings.Join(grant.Scopes, " "), "project:read project:write process:execute")

	b.eval("console.log('the end')")
	for message, err := range console {
		w.must(err)
		if message.Text == "the end" {
			break
		}
		if message.Type != "debug" { // Chromium's advice on password forms
			t.Errorf("console: %v", message)
		}
	}

	w.offer()
	b.load(chromedp.Navigate(target))
	b.load(signIn("wrong"))
	b.look("wrong-password")
	b.load(signIn(password))
	b.look("empty")
	b.load(click("button[value=deny]"))
	contains(t, b.eval("location.href"), callback.URL, "access_denied")
	b.load(chromedp.Navigate(w.url + authorizePath))
	b.look("unknown-client")
}

package oauth

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"devspace/runner/api/clip"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.js
	pageScript string
	//go:embed page.css
	ownStyle string

	pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{
		"script":  func() template.JS { return template.JS(pageScript) },
		"visible": clip.Visible,
	}).Parse(pageSource))
)

// cspHash returns the CSP source that allows an inline style or script with exactly this text.
func cspHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// page is an error page if it has a Title, the choice of Projects if it has Choices, and else the password form.
type page struct {
	Style      template.CSS
	Title      string
	Paragraphs []string

	Client, Host, Action string
	Problem              string
	Choices              *choices
}

func (a *approval) askPassword(status int, problem string) {
	a.show(status, page{Problem: problem})
}

func (a *approval) showError(status int, title string, paragraphs ...string) {
	a.show(status, page{Title: title, Paragraphs: paragraphs})
}

func (a *approval) showUnavailable(err error) {
	a.logFailure(err)
	a.showError(http.StatusServiceUnavailable, "DevSpace cannot answer right now", "Nothing was approved. "+
		"Reload this page in a moment. If it stays, the server's log and the command devspace doctor say why.")
}

func (a *approval) show(status int, p page) {
	p.Style = template.CSS(a.opts.CSS + ownStyle)
	policy := "default-src 'none'; base-uri 'none'; frame-ancestors 'none'; img-src data:; style-src " +
		cspHash(string(p.Style)) + "; script-src " + cspHash(pageScript) + "; form-action 'self'"
	if a.request != nil {
		redirect := a.request.GetRedirectURI()
		p.Client, p.Host, p.Action = a.clientName(), redirectHost(redirect), authorizePath+"?"+a.query.Encode()
		policy += " " + formTargets(redirect)
	}
	header := a.w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Cache-Control", "no-store")
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Frame-Options", "DENY")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin") // no-referrer would blank our own forms' Origin
	a.w.WriteHeader(status)
	if err := pageTemplate.Execute(a.w, p); err != nil {
		a.opts.Log.Warn("the approval page was cut short", "error", err)
	}
}

// formTargets are the CSP sources that let a form's answer reach the callback.
// Chromium applies them to later redirects too, and a callback often redirects
// to a sign-in or success page on another host, so https: is allowed.
func formTargets(redirect *url.URL) string {
	if IsAppScheme(redirect.Scheme) {
		return redirect.Scheme + ":"
	}
	if strings.HasPrefix(redirect.Host, "[") {
		return "http: https:" // CSP cannot name an IPv6 address
	}
	return redirect.Scheme + "://" + redirect.Host + " https:"
}

package oauth

import (
	_ "embed"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"devspace/server/theme"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.js
	pageScript string
	//go:embed page.css
	ownStyle string

	pageStyle = theme.CSS + ownStyle

	pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{
		"style":   func() template.CSS { return template.CSS(pageStyle) },
		"script":  func() template.JS { return template.JS(pageScript) },
		"visible": theme.Visible,
	}).Parse(pageSource))

	pagePolicy = "default-src 'none'; base-uri 'none'; frame-ancestors 'none'; img-src data:; style-src " +
		theme.CSPHash(pageStyle) + "; script-src " + theme.CSPHash(pageScript) + "; form-action 'self'"
)

// page is a dead end when it has a Title, the second step when it has Choices, and else the first.
type page struct {
	Title      string
	Paragraphs []string

	Client, Host, Action string
	Problem              string
	Choices              *choices
}

func (a *approval) askPassword(status int, problem string) {
	a.show(status, page{Problem: problem})
}

func (a *approval) stop(status int, title string, paragraphs ...string) {
	a.show(status, page{Title: title, Paragraphs: paragraphs})
}

func (a *approval) fail(err error) {
	a.logFailure(err)
	a.stop(http.StatusServiceUnavailable, "DevSpace cannot answer right now",
		"Nothing was approved. Reload this page in a moment. If it stays, the server's log and the command devspace doctor say why.")
}

func (a *approval) show(status int, p page) {
	policy := pagePolicy
	if a.request != nil {
		redirect := a.request.GetRedirectURI()
		p.Client, p.Host, p.Action = a.clientName(), redirect.Host, authorizePath+"?"+a.query.Encode()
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
// Chromium holds every later redirect to them too, and a callback may well send
// the browser on to its maker's sign-in or success page: hence https:.
func formTargets(redirect *url.URL) string {
	if strings.HasPrefix(redirect.Host, "[") {
		return "http: https:" // CSP cannot name an IPv6 address
	}
	return redirect.Scheme + "://" + redirect.Host + " https:"
}

package admin

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/gorilla/websocket"

	"devspace/oauth"
	"devspace/server/audit"
	"devspace/server/owner"
)

const keyHeader = "X-Panel-Key"

type sessionKey struct{}

// cookieName differs by port, so that two installations do not sign each other out.
func cookieName(r *http.Request) string {
	return "devspace_panel_" + (&url.URL{Host: r.Host}).Port()
}

func setCookie(w http.ResponseWriter, r *http.Request, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{Name: cookieName(r), Value: value, Path: "/", MaxAge: seconds,
		HttpOnly: true, SameSite: http.SameSiteStrictMode})
}

// signedIn lets through the requests that carry both halves of a live session.
func (p *Panel) signedIn(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		key := r.Header.Get(keyHeader)
		// A browser can set no other header on a websocket.
		if offered := websocket.Subprotocols(r); len(offered) == 2 {
			key = offered[1]
		}
		// A page on another port can add a cookie of the same name.
		for _, cookie := range r.CookiesNamed(cookieName(r)) {
			if session := sessionCredential(cookie.Value, key); p.sessions.valid(session) {
				next(w, r.WithContext(context.WithValue(r.Context(), sessionKey{}, session)))
				return
			}
		}
		http.Error(w, "Your session has ended. Sign in again.", http.StatusUnauthorized)
	}
}

func sessionOf(ctx context.Context) credential { return ctx.Value(sessionKey{}).(credential) }

// signIn takes the Owner password or a one-time link, and answers with the session's key.
func (p *Panel) signIn(w http.ResponseWriter, r *http.Request) {
	epoch, method := p.Config.Secrets().Epoch, "with the password"
	if token := r.PostFormValue("link"); token != "" {
		if method = "with a one-time link"; !p.sessions.end(linkCredential(token)) {
			http.Error(w, "That link has been used, or has expired. Run “devspace admin” for a new one.",
				http.StatusUnauthorized)
			return
		}
	} else if !p.checkPassword(w, r) {
		return
	}
	cookie, key := p.sessions.begin(epoch)
	p.Audit(audit.Entry{Event: "panel_sign_in", Detail: method})
	setCookie(w, r, cookie, int(sessionTTL.Seconds()))
	_, _ = io.WriteString(w, key)
}

func (p *Panel) checkPassword(w http.ResponseWriter, r *http.Request) bool {
	if !p.Config.Secrets().HasPassword() {
		http.Error(w, "No Owner password is set yet. Run “devspace admin” for a one-time link.", http.StatusUnauthorized)
		return false
	}
	right, wait, err := p.passwords.Check(r.Context(), p.Config.Secrets().CheckPassword, "", r.PostFormValue("password"))
	switch seconds := int(wait.Seconds()); {
	case err != nil:
		http.Error(w, "The password could not be checked. Try again.", http.StatusServiceUnavailable)
	case wait > 0:
		w.Header().Set("Retry-After", strconv.Itoa(seconds))
		http.Error(w, "Too many wrong passwords. Wait "+owner.Count(seconds, "second")+", or run “devspace admin”.",
			http.StatusTooManyRequests)
	case !right:
		p.Audit(audit.Entry{Event: oauth.EventWrongPassword, Outcome: "refused", Detail: "in the panel"})
		http.Error(w, "That is not the Owner password.", http.StatusUnauthorized)
	}
	return right
}

func (p *Panel) signOut(w http.ResponseWriter, r *http.Request) {
	p.sessions.end(sessionOf(r.Context()))
	setCookie(w, r, "", -1)
}

// EndSessions signs out every browser.
func (p *Panel) EndSessions() { p.sessions.endAllBut(credential{}) }

// serveLink gives `devspace admin` a one-time link, once it has proved that it can read auth.json.
// The token is in the URL fragment, which browsers never send, so it reaches no log.
func (p *Panel) serveLink(w http.ResponseWriter, r *http.Request) {
	if !p.Config.Secrets().IsControlBearer(r.Header.Get("Authorization")) {
		http.Error(w, "This needs the key that `devspace admin` sends.", http.StatusUnauthorized)
		return
	}
	_, _ = io.WriteString(w, "/#link="+p.sessions.newLink())
}

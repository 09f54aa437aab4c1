package oauth

import (
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/ory/fosite"
	"golang.org/x/time/rate"

	"devspace/runner/api/clip"
)

// Anyone on the internet can cause a refusal, so all that is kept or logged of them is limited.
const (
	keptRefusals       = 5
	maxAddressRunes    = 200
	refusalLogBurst    = 30
	refusalLogInterval = time.Minute
)

// The steps of OAuth at which an address can be refused.
const (
	stepRegistration  = "registration"
	stepAuthorization = "authorization"
	stepToken         = "token exchange"
)

// Refusal is a redirect URI or a resource that a client sent and DevSpace did not accept.
// Clients seldom show their user either one, so the Owner learns them here.
type Refusal struct {
	Time time.Time
	Step string
	// Kind is "redirect URI" or "resource".
	Kind string
	// Address is untrusted text, shortened and without the parts that may hold a secret.
	Address string
	// Remedy has no text of the client's in it. Backticks mark code.
	Remedy string
	// Allow is the entry of oauth.allowedRedirectHosts that would let a redirect URI through, if there is one.
	// The client chose it, but it is plain ASCII.
	Allow string
}

// plainEntry matches the entries that are safe to show and that the setting accepts.
var plainEntry = regexp.MustCompile(`^(::1|([a-z][a-z0-9+.-]{0,99}://)?[a-z0-9]([a-z0-9_.-]{0,98}[a-z0-9])?|` +
	`[a-z][a-z0-9+.-]{0,99}://)$`)

// refusals logs each Refusal and keeps the latest ones.
type refusals struct {
	log *slog.Logger

	mu       sync.Mutex
	latest   []Refusal
	logLimit *rate.Limiter
	unlogged int
}

func newRefusals(log *slog.Logger) *refusals {
	return &refusals{log: log, logLimit: rate.NewLimiter(rate.Every(refusalLogInterval), refusalLogBurst)}
}

// Refusals returns the latest refused addresses since the server started, newest first.
func (s *Server) Refusals() []Refusal {
	s.refusals.mu.Lock()
	defer s.refusals.mu.Unlock()
	return slices.Clone(s.refusals.latest)
}

// forbiddenRedirect records a redirect URI that the settings do not allow.
func (r *refusals) forbiddenRedirect(step, address string) {
	refusal := Refusal{Step: step, Kind: "redirect URI", Address: address, Remedy: "No setting allows it. " +
		"A redirect URI must use https, http on loopback or an app's own scheme, with no user name or fragment."}
	if entry := redirectEntry(parseRedirect(address)); plainEntry.MatchString(entry) {
		refusal.Allow = entry
		refusal.Remedy = "If you trust this app, add the address's host (for an app's own scheme, `scheme://host`) " +
			"to `oauth.allowedRedirectHosts` (`DEVSPACE_OAUTH_ALLOWED_REDIRECT_HOSTS`), keep the hosts that are " +
			"there, and add DevSpace to the app again."
	}
	r.add(refusal)
}

// mismatchedRedirect records the redirect URI if err is Fosite's refusal of it.
// Fosite has no error code for that, and names the parameter only in its hint.
func (r *refusals) mismatchedRedirect(step, address string, err error) {
	if !strings.Contains(fosite.ErrorToRFC6749Error(err).HintField, "redirect_uri") {
		return
	}
	r.add(Refusal{Step: step, Kind: "redirect URI", Address: address, Remedy: "The app gave another address earlier. " +
		"Remove DevSpace from the app and add it again, so that it registers anew."})
}

// wrongResource records a resource that is not this server's MCP URL.
func (r *refusals) wrongResource(step, address string, cfg Config) {
	r.add(Refusal{Step: step, Kind: "resource", Address: address, Remedy: fmt.Sprintf(
		"The MCP URL was `%s`. Add DevSpace to the app again with that URL. If a tunnel rewrites it, as OpenAI's does, "+
			"set `oauth.resourceUrl` (`DEVSPACE_OAUTH_RESOURCE_URL`) to the refused address.", cfg.Resource)})
}

func (r *refusals) add(refusal Refusal) {
	refusal.Time, refusal.Address = time.Now(), displayAddress(refusal.Address)
	r.mu.Lock()
	defer r.mu.Unlock()
	older := slices.DeleteFunc(r.latest, func(old Refusal) bool {
		return old.Kind == refusal.Kind && old.Address == refusal.Address
	})
	r.latest = append([]Refusal{refusal}, older[:min(len(older), keptRefusals-1)]...)

	if !r.logLimit.Allow() {
		r.unlogged++
		return
	}
	attributes := []any{"step", refusal.Step, "address", refusal.Address, "remedy", refusal.Remedy}
	if r.unlogged > 0 {
		attributes = append(attributes, "earlierRefusalsNotLogged", r.unlogged)
		r.unlogged = 0
	}
	r.log.Warn("an OAuth "+refusal.Kind+" was refused", attributes...)
}

// displayAddress drops a URL's user, query and fragment, and makes the rest one short line.
// It works on the text, since a refused address may not parse.
func displayAddress(address string) string {
	if i := strings.IndexAny(address, "?#"); i >= 0 {
		address = address[:i+1] + "…"
	}
	start := 0
	if i := strings.Index(address, "://"); i >= 0 {
		start = i + len("://")
	}
	authority, _, _ := strings.Cut(address[start:], "/")
	if at := strings.LastIndex(authority, "@"); at >= 0 {
		address = address[:start] + "…" + address[start+at:]
	}
	return shorten(clip.Visible(shorten(address, maxAddressRunes)), maxAddressRunes)
}

// shorten returns a copy of text with at most limit characters.
func shorten(text string, limit int) string {
	if utf8.RuneCountInString(text) > limit {
		text = clip.Characters(text, limit-1)
	}
	return string([]rune(text))
}

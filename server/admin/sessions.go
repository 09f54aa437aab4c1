package admin

import (
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"sync"
	"time"
)

const (
	sessionLife = 12 * time.Hour
	// LinkLife is how long a one-time link can be used.
	LinkLife = 5 * time.Minute
)

// credential is the hash of a secret, so that looking one up tells nothing by its timing.
type credential [sha256.Size]byte

// A session's secret has two halves. Browsers send a cookie to every port of a
// host, so a dev server that the model started would be handed one that was
// enough by itself. The key stays in localStorage, which belongs to one port.
func sessionCredential(cookie, key string) credential {
	return sha256.Sum256([]byte("session " + cookie + " " + key))
}

func linkCredential(token string) credential { return sha256.Sum256([]byte("link " + token)) }

// sessions holds the live sessions and unused links. They end with the process, and with the Owner password.
type sessions struct {
	epoch func() string

	mu   sync.Mutex
	live map[credential]validity
}

type validity struct {
	epoch string
	until time.Time
}

func (v validity) holds(epoch string) bool { return v.epoch == epoch && time.Now().Before(v.until) }

func newSessions(epoch func() string) *sessions {
	return &sessions{epoch: epoch, live: map[credential]validity{}}
}

// begin starts a session for whoever proved that they were the Owner in this epoch.
func (s *sessions) begin(epoch string) (cookie, key string) {
	cookie, key = rand.Text(), rand.Text()
	s.add(sessionCredential(cookie, key), epoch, sessionLife)
	return cookie, key
}

func (s *sessions) newLink() (token string) {
	token = rand.Text()
	s.add(linkCredential(token), s.epoch(), LinkLife)
	return token
}

func (s *sessions) add(c credential, epoch string, life time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	current := s.epoch()
	maps.DeleteFunc(s.live, func(_ credential, v validity) bool { return !v.holds(current) })
	// Round drops the monotonic clock, which stands still while a laptop sleeps.
	s.live[c] = validity{epoch, time.Now().Add(life).Round(0)}
}

func (s *sessions) valid(c credential) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.live[c].holds(s.epoch())
}

// end reports whether the credential was valid until now.
func (s *sessions) end(c credential) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer delete(s.live, c)
	return s.live[c].holds(s.epoch())
}

func (s *sessions) endAllBut(kept credential) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.live, func(c credential, _ validity) bool { return c != kept })
}

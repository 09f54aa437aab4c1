package admin

import (
	"crypto/rand"
	"crypto/sha256"
	"log/slog"
	"maps"
	"sync"
	"time"
)

const (
	sessionTTL = 12 * time.Hour
	// LinkLife is how long a one-time link can be used.
	LinkLife = 5 * time.Minute
)

// credential is the hash of a secret, so that the timing of a lookup reveals nothing.
type credential [sha256.Size]byte

// A session's secret has two halves. Browsers send a cookie to every port of a
// host, so a dev server that the model started would receive it. The other half,
// the key, stays in localStorage, which only this port can read.
func sessionCredential(cookie, key string) credential {
	return sha256.Sum256([]byte("session " + cookie + " " + key))
}

func linkCredential(token string) credential { return sha256.Sum256([]byte("link " + token)) }

// sessions holds the live sessions and unused links. They outlast a restart, and end with the Owner password.
type sessions struct {
	epoch func() string
	file  string
	log   *slog.Logger

	mu   sync.Mutex
	live map[credential]validity
}

type validity struct {
	epoch string
	until time.Time
}

func (v validity) validIn(epoch string) bool { return v.epoch == epoch && time.Now().Before(v.until) }

func newSessions(epoch func() string, file string, log *slog.Logger) *sessions {
	s := &sessions{epoch: epoch, file: file, log: log, live: map[credential]validity{}}
	s.load()
	return s
}

// begin starts a session that lasts while the Owner password's epoch is the given one.
func (s *sessions) begin(epoch string) (cookie, key string) {
	cookie, key = rand.Text(), rand.Text()
	s.add(sessionCredential(cookie, key), epoch, sessionTTL)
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
	maps.DeleteFunc(s.live, func(_ credential, v validity) bool { return !v.validIn(current) })
	// Round drops the monotonic clock, which stands still while a laptop sleeps.
	s.live[c] = validity{epoch, time.Now().Add(life).Round(0)}
	s.save()
}

func (s *sessions) valid(c credential) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.live[c].validIn(s.epoch())
}

// end deletes a credential, and reports whether it was valid.
func (s *sessions) end(c credential) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	v, held := s.live[c]
	if held {
		delete(s.live, c)
		s.save()
	}
	return v.validIn(s.epoch())
}

func (s *sessions) endAllBut(kept credential) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.live, func(c credential, _ validity) bool { return c != kept })
	s.save()
}

package oauth

import (
	"context"
	"maps"
	"math"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"devspace/server/config"
)

const (
	wrongPasswordBurst    = 10
	wrongPasswordInterval = 30 * time.Second
	// maxBuckets bounds a limiter's memory. Further addresses share one bucket.
	maxBuckets = 1024
)

// limiter is a token bucket for each address.
type limiter struct {
	burst    int
	interval time.Duration

	mu      sync.Mutex
	buckets map[string]*rate.Limiter
}

func newLimiter(burst int, interval time.Duration) *limiter {
	return &limiter{burst: burst, interval: interval, buckets: map[string]*rate.Limiter{}}
}

// take uses up n tokens if the address has one, or else says how long until it will.
func (l *limiter) take(address string, n int) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.buckets[address] == nil && len(l.buckets) >= maxBuckets {
		maps.DeleteFunc(l.buckets, func(_ string, b *rate.Limiter) bool { return b.Tokens() >= float64(l.burst) })
		if len(l.buckets) >= maxBuckets {
			address = ""
		}
	}
	bucket := l.buckets[address]
	if bucket == nil {
		bucket = rate.NewLimiter(rate.Every(l.interval), l.burst)
		l.buckets[address] = bucket
	}
	if short := 1 - bucket.Tokens(); short > 0 {
		return time.Duration(math.Ceil(short*l.interval.Seconds())) * time.Second
	}
	bucket.ReserveN(time.Now(), n)
	return 0
}

// PasswordGuard checks the Owner password and rations wrong guesses.
// Right ones cost nothing.
type PasswordGuard struct {
	secrets func() *config.Secrets
	wrong   *limiter
	// turn admits one check at a time, so that a burst cannot outrun the count.
	turn chan struct{}
}

// NewPasswordGuard returns a guard with a ration of its own.
func NewPasswordGuard(secrets func() *config.Secrets) *PasswordGuard {
	return &PasswordGuard{
		secrets: secrets,
		wrong:   newLimiter(wrongPasswordBurst, wrongPasswordInterval),
		turn:    make(chan struct{}, 1),
	}
}

// Check reports whether password is the Owner's. When wait is above zero, the
// address has guessed too often and nothing was checked. Callers that cannot
// be told apart share the address "".
func (g *PasswordGuard) Check(ctx context.Context, address, password string) (ok bool, wait time.Duration, err error) {
	select {
	case g.turn <- struct{}{}:
		defer func() { <-g.turn }()
	case <-ctx.Done():
		return false, 0, ctx.Err()
	}
	if wait := g.wrong.take(address, 0); wait > 0 {
		return false, wait, nil
	}
	ok, err = g.secrets().CheckPassword(ctx, password)
	if !ok {
		g.wrong.take(address, 1)
	}
	return ok, 0, err
}

// CallerAddress names whom a rate limit counts against. Behind a tunnel every
// caller is the same peer, and a header is believed only on the Owner's word.
func CallerAddress(r *http.Request, settings *config.Settings) string {
	if !settings.TrustProxy {
		return ""
	}
	// The proxy adds the last entry. The caller may have written the others.
	hops := strings.Join(r.Header.Values("X-Forwarded-For"), ",")
	address, err := netip.ParseAddr(strings.TrimSpace(hops[strings.LastIndexByte(hops, ',')+1:]))
	if err != nil {
		return ""
	}
	if address = address.Unmap(); address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().String() // one subscriber holds a whole /64
	}
	return address.String()
}

func setRetryAfter(w http.ResponseWriter, wait time.Duration) {
	w.Header().Set("Retry-After", strconv.Itoa(int(wait.Seconds())))
}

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

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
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

// take uses up n tokens if the address has at least one. Otherwise it returns how long to wait.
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

// PasswordGuard rate-limits wrong Owner passwords. Right ones are not counted.
type PasswordGuard struct {
	wrong *limiter
	// running admits one check at a time, so that parallel guesses cannot all pass before the first is counted.
	running *semaphore.Weighted
}

// NewPasswordGuard returns a guard with a limit of its own.
func NewPasswordGuard() *PasswordGuard {
	return &PasswordGuard{newLimiter(wrongPasswordBurst, wrongPasswordInterval), semaphore.NewWeighted(1)}
}

// Check reports whether verify accepts the password. When wait is above zero, the address has
// guessed too often and nothing was checked. Callers that cannot be told apart share the address "".
func (g *PasswordGuard) Check(
	ctx context.Context, verify func(context.Context, string) (bool, error), address, password string,
) (ok bool, wait time.Duration, err error) {
	if err := g.running.Acquire(ctx, 1); err != nil {
		return false, 0, err
	}
	defer g.running.Release(1)
	if wait := g.wrong.take(address, 0); wait > 0 {
		return false, wait, nil
	}
	ok, err = verify(ctx, password)
	if !ok {
		g.wrong.take(address, 1)
	}
	return ok, 0, err
}

// CallerAddress returns the key for rate limits. Behind a tunnel all callers have the same peer address,
// and anyone can write X-Forwarded-For, so without trustProxy they all share "".
func CallerAddress(r *http.Request, trustProxy bool) string {
	if !trustProxy {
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

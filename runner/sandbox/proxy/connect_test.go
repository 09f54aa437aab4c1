package proxy

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"devspace/runner/api/hosts"
)

// Nothing here touches a network: the resolver and the dialler only record what they are asked.
func TestWhatIsResolvedDialledAndBlocked(t *testing.T) {
	for _, c := range []struct{ target, answers, want string }{
		{"example.com:443", "93.184.216.34", "resolve example.com, dial 93.184.216.34:443"},
		{"other.example:443", "93.184.216.34", "block other.example, refused"},
		{"packages:443", "93.184.216.34", "block packages:443, refused"},
		{"example.com:22", "93.184.216.34", "block example.com:22, refused"},
		{"example.com:443", "127.0.0.1", "resolve example.com, block 127.0.0.1, refused"},
		{"example.com:443", "::ffff:192.168.1.1", "resolve example.com, block 192.168.1.1, refused"},
		{"example.com:80", "169.254.169.254", "resolve example.com, refused"},
		{"example.com:443", "10.9.9.9 93.184.216.34", "resolve example.com, dial 93.184.216.34:443"},
		{"example.com:443", "10.0.0.5", "resolve example.com, dial 10.0.0.5:443"},
		{"example.com:80", "10.0.0.5", "resolve example.com, block 10.0.0.5, refused"},
		{"10.0.0.5:443", "", "dial 10.0.0.5:443"},
		{"10.0.0.6:443", "", "block 10.0.0.6, refused"},
		{"93.184.216.34:443", "", "block 93.184.216.34, refused"},
		{"169.254.169.254:80", "", "refused"},
		// The first address never answers, and the second refuses.
		{"example.com:443", "2606:2800::1 93.184.216.1 93.184.216.34",
			"resolve example.com, dial [2606:2800::1]:443, dial 93.184.216.1:443, dial 93.184.216.34:443"},
		{"example.com:443", "93.184.216.1", "resolve example.com, dial 93.184.216.1:443, failed"},
	} {
		var mu sync.Mutex
		var events []string
		record := func(event string) {
			mu.Lock()
			defer mu.Unlock()
			events = append(events, event)
		}
		p := &Proxy{
			Allowed: func() hosts.List { return hosts.List{"example.com", "10.0.0.5:443", "169.254.169.254"} },
			Blocked: func(entry string) { record("block " + entry) },
			resolve: func(_ context.Context, name string) (addresses []netip.Addr, _ error) {
				record("resolve " + name)
				for text := range strings.FieldsSeq(c.answers) {
					addresses = append(addresses, netip.MustParseAddr(text))
				}
				return addresses, nil
			},
			dial: func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
				record("dial " + to.String())
				if to.Addr().Is6() {
					<-ctx.Done()
				}
				if to.Addr().Is6() || to.Addr().As4()[3] == 1 {
					return nil, errors.New("no answer")
				}
				conn, _ := net.Pipe()
				return conn, nil
			},
		}
		target, _ := hosts.ParseTarget(c.target)
		_, err := p.connect(t.Context(), target)
		if _, refused := errors.AsType[refusal](err); refused {
			record("refused")
		} else if err != nil {
			record("failed")
		}
		if got := strings.Join(events, ", "); got != c.want {
			t.Errorf("%s at %q: got %q, want %q", c.target, c.answers, got, c.want)
		}
	}
}

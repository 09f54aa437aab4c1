package proxy

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"

	"devspace/runner/api/hosts"
)

const (
	dialTimeout = 30 * time.Second
	// While one address has not answered for this long, the next is tried beside it.
	nextAddressAfter = 300 * time.Millisecond
)

// connect dials a target if the list allows it. Otherwise its error is a refusal.
func (p *Proxy) connect(ctx context.Context, target hosts.Target) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	allowed := p.Allowed()
	addresses := []netip.Addr{target.Address()}
	if addresses[0].IsValid() && hosts.IsForbidden(addresses[0]) {
		return nil, refusal(target.Host + " is a link-local, metadata or multicast address, which no container may reach.")
	}
	if !allowed.Allows(target) {
		p.Blocked(target.Entry())
		return nil, refusal(target.Entry() + " is not an allowed host (DEVSPACE_SANDBOX_ALLOW_HOSTS).")
	}
	if !addresses[0].IsValid() {
		var err error
		if addresses, err = p.lookUp(ctx, target.Host); err != nil {
			return nil, err
		}
	}
	var usable []netip.AddrPort
	for _, address := range addresses {
		if to := netip.AddrPortFrom(address.Unmap(), target.Port); allowed.MayDial(to) {
			usable = append(usable, to)
		}
	}
	if len(usable) > 0 {
		return p.dialFirst(ctx, usable)
	}
	if addresses = slices.DeleteFunc(addresses, hosts.IsForbidden); len(addresses) > 0 {
		p.Blocked(hosts.Target{Host: addresses[0].Unmap().String(), Port: target.Port}.Entry())
	}
	return nil, refusal(target.Host + " has no public address, and a private one must itself be listed " +
		"(DEVSPACE_SANDBOX_ALLOW_HOSTS).")
}

func (p *Proxy) lookUp(ctx context.Context, name string) ([]netip.Addr, error) {
	if p.resolve != nil {
		return p.resolve(ctx, name)
	}
	return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
}

// dialFirst returns the first connection that is made. A network that drops IPv6 then costs only a moment.
func (p *Proxy) dialFirst(ctx context.Context, addresses []netip.AddrPort) (net.Conn, error) {
	dial := p.dial
	if dial == nil {
		dial = func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", to.String())
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	made, failures := make(chan net.Conn), make(chan error, len(addresses))
	for started, failed := 0, 0; ; {
		var next <-chan time.Time
		if started < len(addresses) {
			go func(to netip.AddrPort) {
				conn, err := dial(ctx, to)
				if err != nil {
					failures <- err
					return
				}
				select {
				case made <- conn:
				case <-ctx.Done():
					failures <- errors.Join(ctx.Err(), conn.Close())
				}
			}(addresses[started])
			started, next = started+1, time.After(nextAddressAfter)
		}
		select {
		case conn := <-made:
			return conn, nil
		case err := <-failures:
			if failed++; failed == len(addresses) {
				return nil, err
			}
		case <-next:
		}
	}
}

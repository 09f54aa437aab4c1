package hosts

import (
	"net/netip"
	"slices"
)

var (
	// Cloud machines get their credentials from link-local addresses, and from these.
	metadata = prefixes("168.63.129.16/32", "100.100.100.200/32", "192.0.0.192/32", "fd00:ec2::/32", "fd20:ce::254/128")
	// What IANA reserves, besides the ranges that netip knows. 2002::/16 and 2001::/23 hold tunnels to IPv4.
	reserved = prefixes("0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "198.18.0.0/15",
		"198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4", "2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20")
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	nat64      = netip.MustParsePrefix("64:ff9b::/96")
)

func prefixes(texts ...string) (all []netip.Prefix) {
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

func within(address netip.Addr, ranges []netip.Prefix) bool {
	return slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return r.Contains(address) })
}

// destination returns the IPv4 address that an IPv6 one leads to, if any.
func destination(address netip.Addr) netip.Addr {
	if nat64.Contains(address) {
		return netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	return address.Unmap()
}

// IsForbidden reports whether an address is never reached, even if it is listed.
func IsForbidden(address netip.Addr) bool {
	to := destination(address)
	return address.Zone() != "" || !to.IsGlobalUnicast() && !to.IsLoopback() || within(to, metadata)
}

// IsPublic reports whether an address is on the internet, and not on this machine or a private network.
func IsPublic(address netip.Addr) bool {
	to := destination(address)
	return !IsForbidden(address) && !to.IsLoopback() && !to.IsPrivate() && !within(to, reserved) &&
		(to.Is4() || globalIPv6.Contains(to))
}

// Package hosts decides which hosts a container may reach. It does no I/O.
package hosts

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Packages is the entry that stands for the usual package registries.
const Packages = "packages"

var registries = []string{
	"registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "nodejs.org", "jsr.io", "npm.jsr.io",
	"pypi.org", "files.pythonhosted.org", "proxy.golang.org", "sum.golang.org",
	"crates.io", "index.crates.io", "static.crates.io", "static.rust-lang.org",
	"repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "plugins-artifacts.gradle.org",
	"rubygems.org", "index.rubygems.org", "api.nuget.org", "repo.packagist.org", "repo.hex.pm", "pub.dev",
}

// Target is a name in lower case or an address, and a port. In an entry, port 0 stands for 80 and 443.
type Target struct {
	Host string
	Port uint16
}

// The last label starts with a letter, so no name can be another spelling of an address.
var namePattern = regexp.MustCompile(`^([a-z0-9_][a-z0-9_-]{0,62}\.)*[a-z][a-z0-9_-]{0,62}$`)

// ParseTarget reads "host" or "host:port".
func ParseTarget(text string) (Target, bool) {
	split := url.URL{Host: strings.ToLower(text)}
	host, port := split.Hostname(), split.Port()
	if _, err := netip.ParseAddr(text); err == nil {
		host, port = text, ""
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if port != "" && (err != nil || number == 0) {
		return Target{}, false
	}
	if address, err := netip.ParseAddr(host); err == nil {
		return Target{address.Unmap().String(), uint16(number)}, address.Zone() == ""
	}
	host = strings.TrimSuffix(host, ".")
	return Target{host, uint16(number)}, len(host) <= 253 && namePattern.MatchString(host)
}

// Address returns the host if it is an address, and otherwise an invalid one.
func (t Target) Address() netip.Addr {
	address, _ := netip.ParseAddr(t.Host)
	return address
}

func (t Target) String() string {
	switch {
	case t.Port == 0:
		return t.Host
	case t.Address().Is6():
		return fmt.Sprintf("[%s]:%d", t.Host, t.Port)
	}
	return fmt.Sprintf("%s:%d", t.Host, t.Port)
}

// Entry returns the narrowest usual entry that allows the target.
func (t Target) Entry() string {
	if isWebPort(t.Port) && t.Host != Packages { // alone, that name would allow every registry
		return t.Host
	}
	return t.String()
}

func isWebPort(port uint16) bool { return port == 80 || port == 443 }

// CleanEntry checks an entry of a List, and returns its standard spelling.
func CleanEntry(entry string) (string, error) {
	rest, wildcard := strings.CutPrefix(entry, "*.")
	target, ok := ParseTarget(rest)
	switch address := target.Address(); {
	case !ok || wildcard && address.IsValid():
		return "", fmt.Errorf("%.100q is none of name, *.name, host:port, an address and %s "+
			"(give no scheme or path, and write other scripts as xn--)", entry, Packages)
	case address.IsValid() && IsForbidden(address):
		return "", fmt.Errorf("%q is a link-local, metadata or multicast address, which no container may reach", entry)
	case wildcard:
		return "*." + target.String(), nil
	}
	return target.String(), nil
}

// List holds entries as CleanEntry returns them. Any other entry allows nothing.
type List []string

// Allows reports whether an entry covers the target. "*.name" covers the names under name, and not name itself.
func (l List) Allows(t Target) bool {
	return slices.ContainsFunc(l, func(entry string) bool {
		if entry == Packages {
			return isWebPort(t.Port) && slices.Contains(registries, t.Host)
		}
		rest, wildcard := strings.CutPrefix(entry, "*.")
		listed, ok := ParseTarget(rest)
		if !ok || listed.Port != t.Port && !(listed.Port == 0 && isWebPort(t.Port)) {
			return false
		}
		if wildcard {
			return !t.Address().IsValid() && strings.HasSuffix(t.Host, "."+listed.Host)
		}
		return t.Host == listed.Host
	})
}

// Covers reports whether the list allows what one of Target.Entry's results would.
func (l List) Covers(entry string) bool {
	target, ok := ParseTarget(entry)
	target.Port = cmp.Or(target.Port, 443)
	return ok && l.Allows(target)
}

// MayDial reports whether an allowed host may be reached at this address: a public one, or one that is itself listed.
func (l List) MayDial(to netip.AddrPort) bool {
	address := to.Addr().Unmap()
	return !IsForbidden(address) && (IsPublic(address) || l.Allows(Target{address.String(), to.Port()}))
}

// LoopbackPorts returns the ports that are listed with 127.0.0.1.
func (l List) LoopbackPorts() []int {
	var ports []int
	for _, entry := range l {
		if listed, ok := ParseTarget(entry); ok && listed.Host == "127.0.0.1" && listed.Port != 0 {
			ports = append(ports, int(listed.Port))
		}
	}
	return ports
}

package hosts

import (
	"net/netip"
	"strings"
	"testing"
)

func TestCleanEntry(t *testing.T) {
	for entry, want := range map[string]string{
		"packages": "packages", "Example.COM.": "example.com", "*.Example.com:8443": "*.example.com:8443",
		"10.0.0.5:5432": "10.0.0.5:5432", "[FD12::1]:81": "[fd12::1]:81", "fd12::1": "fd12::1", "::ffff:10.0.0.5": "10.0.0.5",
		"*": "", "*.": "", "a.*.com": "", "*.10.0.0.5": "", "https://example.com": "", "example.com/path": "",
		"example.com:0": "", "example.com:65536": "", "example.com:https": "", "me@example.com": "", "bücher.example": "",
		"2130706433": "", "0x7f.1": "", "10.0.0.0/8": "", "169.254.169.254": "", "[fe80::1%eth0]:80": "", "0.0.0.0:80": "",
		"168.63.129.16": "", "a b": "", strings.Repeat("a.", 130) + "com": "",
	} {
		if got, err := CleanEntry(entry); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gives %q, %v; want %q", entry, got, err, want)
		}
	}
}

func TestAllows(t *testing.T) {
	list := List{Packages, "example.com", "*.example.org", "db.example.net:5432", "10.0.0.5:8080"}
	for text, want := range map[string]bool{
		registries[0] + ":443": true, registries[0] + ":22": false, "packages:443": false,
		"example.com:80": true, "EXAMPLE.com.:443": true, "example.com:8080": false, "www.example.com:443": false,
		"a.b.example.org:443": true, "example.org:443": false, "notexample.org:443": false, "a.example.org.test:443": false,
		"db.example.net:5432": true, "db.example.net:443": false,
		"10.0.0.5:8080": true, "[::ffff:10.0.0.5]:8080": true, "10.0.0.5:80": false,
	} {
		if target, ok := ParseTarget(text); !ok || list.Allows(target) != want {
			t.Errorf("%s: parsed %t, want allowed %t", text, ok, want)
		}
	}
}

func TestMayDial(t *testing.T) {
	const public, ifListed, never = "public", "if listed", "never"
	for kind, addresses := range map[string]string{
		public: "93.184.216.34 172.32.0.1 2606:2800:220:1::1 ::ffff:93.184.216.34 64:ff9b::5db8:d822",
		ifListed: "127.0.0.1 127.8.8.8 ::1 10.1.2.3 172.17.0.1 192.168.1.1 100.64.0.1 198.18.0.1 0.1.2.3 240.0.0.1 fd12::1 " +
			"::ffff:10.1.2.3 64:ff9b::a01:203 2002:a01:203:: 2001::1 ::10.1.2.3 fec0::1",
		never: "169.254.169.254 169.254.170.2 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe 168.63.129.16 100.100.100.200 " +
			"192.0.0.192 fd00:ec2::254 fe80::1 0.0.0.0 :: 224.0.0.1 255.255.255.255 ff02::1",
	} {
		for text := range strings.FieldsSeq(addresses) {
			to := netip.AddrPortFrom(netip.MustParseAddr(text), 443)
			unlisted, listed := List{text + ".example", "example.com"}.MayDial(to), List{text}.MayDial(to)
			if unlisted != (kind == public) || listed != (kind != never) {
				t.Errorf("%s (%s): unlisted %t, listed %t", text, kind, unlisted, listed)
			}
		}
	}
}

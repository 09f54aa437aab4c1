package paths

import "testing"

func TestWithin(t *testing.T) {
	for _, c := range []struct {
		path, folder string
		want         bool
	}{
		{"/a", "/a", true},
		{"/a/b/c", "/a", true},
		{"/a/b", "/a/", true},
		{"/a", "/", true},
		{"/", "/", true},
		{"a/b", "a", true},
		{"/ab", "/a", false},
		{"/a", "/a/b", false},
		{"/A/b", "/a", false},
		{"a", "/", false},
		{"", "a", false},
	} {
		if got := Within(c.path, c.folder); got != c.want {
			t.Errorf("Within(%q, %q) = %v, want %v", c.path, c.folder, got, c.want)
		}
	}
}

func TestWithinAny(t *testing.T) {
	folders := []string{"/a", "/b/c"}
	if !WithinAny("/b/c/d", folders) || WithinAny("/b", folders) || WithinAny("/a", nil) {
		t.Errorf("WithinAny is wrong for %q", folders)
	}
}

package files

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestOpeningWithoutOpenat2(t *testing.T) {
	dir := folder(t, tree{"a/b/f": ""})
	link(t, dir, tree{"l": "a", "a/b/g": "f"})
	root := open(t, dir)
	for name, want := range map[string]bool{
		".": true, "/": true, "a/b/f": true, dir + "/a/b/f": true, "l": false, "l/b/f": false, "a/b/g": false, dir + "/l/b": false,
	} {
		fd, err := openStepwise(root.fd, name, fileFlags)
		if equal(t, name, err == nil, want); err == nil {
			check(t, unix.Close(fd))
		}
	}
}

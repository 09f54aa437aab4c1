package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"devspace/runner/api/paths"
)

// addPrivateFolders covers folders of the checkout with volumes, so that what the container installs there and
// what the host has do not meet. One that holds a protected path, or lies in one, is left as it is.
func (l layout) addPrivateFolders(place Place, uid, gid int) error {
	for _, name := range place.Sandbox.PrivateFolders {
		path := filepath.Join(place.Checkout, name)
		parent, _ := l.parentMount(path)
		usable := filepath.IsLocal(name) && path != place.Checkout && l[parent] == writable
		for mounted := range l {
			usable = usable && !paths.Within(mounted, path)
		}
		if !usable {
			continue
		}
		if makeMountPoint(place.Checkout, filepath.Clean(name), uid, gid) != nil || !isRealFolder(path) {
			return unavailable("The container keeps its own %.100q, but in the Project that is a link or a file, "+
				"or cannot be made.", name).
				Advise("Ask the user to remove it, or to take it out of DEVSPACE_SANDBOX_PRIVATE_FOLDERS.")
		}
		l[path] = privateFolder
	}
	l.pinParents()
	return nil
}

// makeMountPoint makes a missing folder, which the engine would make as root.
func makeMountPoint(checkout, name string, uid, gid int) error {
	root, err := os.OpenRoot(checkout)
	if err != nil {
		return err
	}
	defer root.Close()
	path := ""
	for part := range strings.SplitSeq(name, "/") {
		path = filepath.Join(path, part)
		if err = root.Mkdir(path, 0o777); err == nil && os.Geteuid() == 0 {
			err = root.Lchown(path, uid, gid)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

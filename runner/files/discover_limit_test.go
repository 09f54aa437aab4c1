package files

import (
	"fmt"
	"os"
	"testing"
)

func TestDiscoveryLooksAtTwentyThousandFolders(t *testing.T) {
	dir := folder(t, tree{"a/repository/.git": ""})
	// Dot folders are looked at, but neither offered nor entered. Nor is the .git here a folder.
	for i := range 20_000 - 2 {
		check(t, os.Mkdir(fmt.Sprint(dir, "/.", i), 0o755))
	}
	equal(t, "offered among 20,000", len(Discover([]string{dir}, nil)), 3)
	check(t, os.Mkdir(dir+"/.one-more", 0o755))
	equal(t, "offered among 20,001", len(Discover([]string{dir}, nil)), 2)
}

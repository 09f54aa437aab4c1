package disk

import (
	"os"
	"syscall"
	"testing"
)

func TestReadStartReadsOnlyRegularFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, err := range []error{os.WriteFile("file", []byte("abcdef"), 0o600), os.Symlink("file", "link"), syscall.Mkfifo("fifo", 0o600)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		path  string
		flags int
		want  string
	}{{"file", 0, "abcd"}, {"link", 0, "abcd"}, {"link", syscall.O_NOFOLLOW, ""}, {"fifo", 0, ""}, {".", 0, ""}, {"missing", 0, ""}} {
		if got, err := ReadStart(c.path, c.flags, 4); got != c.want || (err == nil) != (c.want != "") {
			t.Errorf("%+v gave %q and %v", c, got, err)
		}
	}
}

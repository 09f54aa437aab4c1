package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// BenchmarkReadsBesideAFirstCheckpoint times reads for half a second after Go's source tree is first opened,
// and then for as long again once its checkpoint is ready. Each round has a new server.
func BenchmarkReadsBesideAFirstCheckpoint(b *testing.B) {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	must(b, err)
	root := scratch(b)
	must(b, os.CopyFS(filepath.Join(root, "alpha"), os.DirFS(filepath.Join(strings.TrimSpace(string(goroot)), "src"))))
	var during, after []float64
	for b.Loop() {
		s := startServer(b, "DEVSPACE_ALLOWED_ROOTS="+root)
		c := s.approve(b, []string{"alpha"}).chat()
		c.open("alpha")
		read := func(times *[]float64) {
			for end := time.Now().Add(time.Second / 2); time.Now().Before(end); {
				began := time.Now()
				c.quick("read_files", readArgs("container/list/list.go"))
				*times = append(*times, time.Since(began).Seconds()*1000)
			}
		}
		read(&during)
		eventually(b, "the first checkpoint", func() bool { return c.quick("exec_command", shellArgs("true")).text("unwatched") == "" })
		read(&after)
		s.stop()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(slices.Sorted(slices.Values(during))[len(during)/2], "during-ms")
	b.ReportMetric(slices.Sorted(slices.Values(after))[len(after)/2], "after-ms")
}

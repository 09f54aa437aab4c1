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

// BenchmarkReadsBesideAFirstCheckpoint times the first 50 reads after Go's source tree is opened on a new server,
// in turn with checkpoints on and off.
func BenchmarkReadsBesideAFirstCheckpoint(b *testing.B) {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	must(b, err)
	root := scratch(b)
	must(b, os.CopyFS(filepath.Join(root, "alpha"), os.DirFS(filepath.Join(strings.TrimSpace(string(goroot)), "src"))))
	times := map[string][]float64{}
	for b.Loop() {
		for name, quota := range map[string]string{"on": "", "off": "0"} {
			s := startServer(b, "DEVSPACE_ALLOWED_ROOTS="+root, "DEVSPACE_CHECKPOINT_BYTES="+quota)
			c := s.approve(b, []string{"alpha"}).chat()
			c.open("alpha")
			for range 50 {
				began := time.Now()
				c.quick("read_files", readArgs("container/list/list.go"))
				times[name] = append(times[name], time.Since(began).Seconds()*1000)
			}
			s.stop()
		}
	}
	b.ReportMetric(0, "ns/op")
	for name, all := range times {
		b.ReportMetric(slices.Sorted(slices.Values(all))[len(all)/2], name+"-ms")
	}
}

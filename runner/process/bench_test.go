package process

import (
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"devspace/runner/api"
)

// compare alternates ours with a plain program that does the same job, and reports the medians.
func compare(b *testing.B, ours func(), yardstick ...string) {
	var times [2][]time.Duration
	for b.Loop() {
		for i, job := range []func(){ours, func() { must(b, exec.Command(yardstick[0], yardstick[1:]...).Run()) }} {
			began := time.Now()
			job()
			times[i] = append(times[i], time.Since(began))
		}
	}
	median := func(all []time.Duration) float64 {
		slices.Sort(all)
		return all[len(all)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times[0]), "ms")
	b.ReportMetric(median(times[1]), "yardstick-ms")
	b.ReportMetric(median(times[0])/median(times[1]), "x")
}

func (c *chat) runTrue() {
	equal(c, exitCode(c.finish(c.begin(api.CommandRequest{Program: "true"}))), 0)
}

func BenchmarkCommand(b *testing.B) {
	compare(b, newChat(b).runTrue, "true")
}

func BenchmarkFlood(b *testing.B) {
	const flood = "yes 'a line of build output' | head -c 100000000"
	c := newChat(b)
	b.ReportAllocs()
	compare(b, func() { c.run(flood) }, "sh", "-c", flood+` > "$0.$$"`, filepath.Join(b.TempDir(), "flood"))
}

func BenchmarkWarmContainer(b *testing.B) {
	c := newContainerChat(b)
	c.runTrue()
	compare(b, c.runTrue, "docker", "exec", c.containers()[0], "true")
}

func BenchmarkFirstInContainer(b *testing.B) {
	c := newContainerChat(b)
	compare(b, func() { c.another(b).runTrue() }, "docker", "run", "--rm", c.place.Sandbox.Image, "true")
}

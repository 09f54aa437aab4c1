package checkpoint

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"

	"devspace/runner/api"
	"devspace/runner/api/disk"
)

// largeWorld is the Git checkout in CHECKPOINT_BENCH_DIR, or else a fresh one of Go's source tree.
func largeWorld(b *testing.B) *world {
	w := newWorld(b, "")
	if dir := os.Getenv("CHECKPOINT_BENCH_DIR"); dir != "" {
		w.dir = dir
		w.hide()
	} else {
		w.sh(`cp -R "$(go env GOROOT)/src/." .; chmod -R u+w .; git init -q; git add -A; git -c gc.auto=0 commit -qm x`)
	}
	w.store.measure = disk.Measure
	return w
}

func cpuTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

// loop also reports CPU time, which other load on the machine disturbs less.
func loop(b *testing.B, action func()) {
	action()
	before := cpuTime()
	for b.Loop() {
		action()
	}
	b.ReportMetric((cpuTime()-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
}

func heapBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // pools are emptied by the second
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func BenchmarkLarge(b *testing.B) { measure(b, largeWorld(b)) }

// BenchmarkTenTimes has files of 1 KB that all differ, 20 to a folder.
func BenchmarkTenTimes(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			w := newWorld(b, "git init -q")
			for i := range count {
				dir := fmt.Sprintf("%s/%d/%d", w.dir, i/1000, i/20)
				w.must(os.MkdirAll(dir, 0o755))
				w.must(os.WriteFile(fmt.Sprint(dir, "/", i), bytes.Repeat(fmt.Appendf(nil, "%9d\n", i), 100), 0o644))
			}
			measure(b, w)
		})
	}
}

func measure(b *testing.B, w *world) {
	b.Run("first", func(b *testing.B) {
		before := heapBytes()
		loop(b, func() {
			w.state = fmt.Sprint(w.state, "x")
			w.restart()
			w.store.measure = disk.Measure
			w.store.Prepare(w.root)
			w.store.background.Wait()
		})
		b.ReportMetric(float64(w.size())/1e6, "disk-MB")
		b.ReportMetric((heapBytes()-before)/1e6, "heap-MB")
	})
	b.Run("no-op", func(b *testing.B) { loop(b, func() { w.runs("", "") }) })
	b.Run("one-file", func(b *testing.B) {
		defer os.Remove(w.dir + "/written.txt")
		loop(b, func() {
			id := w.begin(chat)
			w.must(os.WriteFile(w.dir+"/written.txt", []byte(id), 0o644))
			w.equal(len(w.end(chat, id).Files), 1)
		})
	})
	b.Run("collect", func(b *testing.B) { loop(b, func() { w.must(w.store.collect()) }) })
}

func BenchmarkSmall(b *testing.B) {
	for name, script := range map[string]string{
		"empty":    "",
		"30-files": `printf '*.log\nbuild/\n' > .gitignore; mkdir a b c; for n in $(seq 10); do seq $n | tee a/$n b/$n > c/$n; done;` + commit,
	} {
		w := newWorld(b, script)
		w.store.measure = disk.Measure
		b.Run(name+"/no-op", func(b *testing.B) { loop(b, func() { w.runs("", "") }) })
		b.Run(name+"/record", func(b *testing.B) {
			loop(b, func() {
				id := w.newID()
				edits := []Edit{{Path: "f", Before: Version{Regular, 0o644, nil}, After: Version{Regular, 0o644, []byte(id)}}}
				w.must(w.store.Record(w.root, Origin{Chat: chat, ID: id, Kind: api.PatchStep}, edits, func() error { return nil }))
			})
		})
	}
}

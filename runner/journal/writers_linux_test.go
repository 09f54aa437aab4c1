package journal

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
)

const editF = "*** Update File: f\n-a\n+b"

func (w *world) openToAppend(name string) *os.File {
	w.Helper()
	f, err := os.OpenFile(w.at(name), os.O_WRONLY|os.O_APPEND, 0)
	w.must(err)
	w.Cleanup(func() { _ = f.Close() })
	return f
}

func appendLine(f *os.File, line string) error {
	_, err := f.WriteString(line)
	return errors.Join(err, f.Close())
}

func TestAFileThatStaysOpenForWritingIsPatchedWithAWarning(t *testing.T) {
	w := newWorld(t, contents{"f": "a\n", "m": "m\n", "log": ""})
	for _, name := range []string{"f", "m", "log"} {
		w.openToAppend(name)
	}
	result, err := w.try(w.attempt(), editF+"\n*** Update File: m\n*** Move to: g\n*** Delete File: log")
	w.must(err)
	if len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], `has "m" and 1 more open for writing`) {
		t.Errorf("the warnings are %q", result.Warnings)
	}
	w.holds(contents{"f": "b\n", "g": "m\n"})
}

func TestAWriteThroughAFileThatStaysOpenFailsThePatchUntilTheCommit(t *testing.T) {
	w := newWorld(t, contents{"f": "a\n"})
	f := w.openToAppend("f")
	w.when("synced", "", func() { w.must(appendLine(f, "mine\n")) })
	_, err := w.try(w.attempt(), editF)
	w.refused(err, api.VersionConflict, "during this call")
	w.holds(contents{"f": "a\nmine\n"})
}

func TestAPatchWaitsForAWriter(t *testing.T) {
	for line, want := range map[string]string{"": "b\n", "mine\n": "a\nmine\n"} {
		w := newWorld(t, contents{"f": "a\n"})
		f := w.openToAppend("f")
		w.when("waiting", "f", func() { w.must(appendLine(f, line)) })
		if _, err := w.try(w.attempt(), editF); (err == nil) != (line == "") {
			t.Errorf("with %q appended: %v", line, err)
		}
		w.holds(contents{"f": want})
	}
}

// oldFile gives the path of the file that a patch has swapped out.
func (w *world) oldFile(a api.Attempt) string { return fmt.Sprintf(".devspace-%s-0.spare", a.ID) }

func TestAWriterThatArrivesDuringTheSwapGetsItsFileBack(t *testing.T) {
	w := newWorld(t, contents{"f": "a\n"})
	a := w.attempt()
	w.when("swapped", "f", func() {
		// Without O_NONBLOCK, this open would wait for the lease. It also sends this process SIGIO, which must not end it.
		if _, err := unix.Open(w.at(w.oldFile(a)), unix.O_WRONLY|unix.O_NONBLOCK, 0); !errors.Is(err, unix.EAGAIN) {
			t.Errorf("the old file is not leased: %v", err)
		}
	})
	w.when("waiting", "f", func() { w.must(appendLine(w.openToAppend("f"), "mine\n")) })
	_, err := w.try(a, editF)
	w.refused(err, api.VersionConflict, "during this call")
	w.holds(contents{"f": "a\nmine\n"})
}

func TestAWriteToTheOldFileIsNotLost(t *testing.T) {
	w := newWorld(t, contents{"f": "a\n"})
	a := w.attempt()
	write := func() { w.must(appendLine(w.openToAppend(w.oldFile(a)), "mine\n")) }
	w.when("synced", "", write)
	_, err := w.try(a, editF)
	w.refused(err, api.VersionConflict, "during this call")
	w.holds(contents{"f": "a\nmine\n"})

	var log bytes.Buffer
	w.log, a = slog.New(slog.NewTextHandler(&log, nil)), w.attempt()
	w.when("committed", "", write)
	_, err = w.try(a, editF)
	w.must(err)
	kept := "f.kept-" + a.ID[:8] + "-0"
	if w.holds(contents{"f": "b\nmine\n", kept: "a\nmine\nmine\n"}); !strings.Contains(log.String(), kept) {
		t.Errorf("the log says %q", &log)
	}
}

// BenchmarkAppendsDuringPatches counts the lines that are lost while an editor opens, appends and closes at random.
func BenchmarkAppendsDuringPatches(b *testing.B) {
	for _, hold := range []time.Duration{0, 2 * time.Millisecond} {
		b.Run(fmt.Sprint("hold=", hold), func(b *testing.B) {
			w := newWorld(b, contents{"f": "0\n"})
			var stop atomic.Bool
			var editor sync.WaitGroup
			appended, applied := 0, 0
			editor.Go(func() {
				for r := rand.New(rand.NewPCG(1, 2)); !stop.Load(); {
					time.Sleep(time.Duration(r.IntN(8000)) * time.Microsecond)
					f, err := os.OpenFile(w.at("f"), os.O_WRONLY|os.O_APPEND, 0)
					if time.Sleep(hold); err == nil && appendLine(f, "x\n") == nil {
						appended++
					}
				}
			})
			for b.Loop() {
				if _, err := w.try(w.attempt(), fmt.Sprintf("*** Update File: f\n-%d\n+%d", applied, applied+1)); err == nil {
					applied++
				}
			}
			stop.Store(true)
			editor.Wait()
			tree := w.tree()
			b.ReportMetric(float64(applied), "applied")
			b.ReportMetric(float64(appended), "appended")
			b.ReportMetric(float64(appended-strings.Count(tree["f"], "x")), "lost")
			b.ReportMetric(float64(len(tree)-1), "kept-files")
		})
	}
}

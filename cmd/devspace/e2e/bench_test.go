package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// quick is ok over a kept connection, and without the SDK's own cost.
func (c *chat) quick(tool string, arguments args) result {
	r, err := c.plain(tool, arguments)
	if err != nil || r.isError {
		c.t.Errorf("%s: %.300s %v", tool, r, err)
	}
	return r
}

func searchArgs(operation args) args { return args{"operations": []args{operation}} }

// against runs a tool and a plain program in turn, and reports the median of each and their ratio.
func against(b *testing.B, tool, yardstick func()) {
	timed := func(job func()) float64 {
		began := time.Now()
		job()
		return time.Since(began).Seconds() * 1000
	}
	tool()
	yardstick()
	var ours, theirs []float64
	for b.Loop() {
		ours, theirs = append(ours, timed(tool)), append(theirs, timed(yardstick))
	}
	median := func(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "ms")
	b.ReportMetric(median(theirs), "yardstick-ms")
	b.ReportMetric(median(ours)/median(theirs), "x")
}

// megabytes is the proportional set size of a server, its private Postgres and their descendants. It needs Linux.
func (s *server) megabytes() float64 {
	sizes := map[string]int{}
	for pending := []string{strconv.Itoa(s.cmd.Process.Pid), strconv.Itoa(s.postmaster())}; len(pending) > 0; pending = pending[1:] {
		rollup, _ := os.ReadFile("/proc/" + pending[0] + "/smaps_rollup")
		_, rest, _ := strings.Cut(string(rollup), "\nPss:")
		kilobytes := 0
		_, _ = fmt.Sscan(rest, &kilobytes)
		sizes[pending[0]] = kilobytes
		tasks, _ := filepath.Glob("/proc/" + pending[0] + "/task/*/children")
		for _, task := range tasks {
			children, _ := os.ReadFile(task)
			pending = append(pending, strings.Fields(string(children))...)
		}
	}
	total := 0
	for _, kilobytes := range sizes {
		total += kilobytes
	}
	return float64(total) / 1024
}

// BenchmarkTools times each tool over HTTP on the Go source tree, beside a plain program that does the same job.
func BenchmarkTools(b *testing.B) {
	s := newServer(b, "DEVSPACE_DATABASE_URL=", "DEVSPACE_COMMAND_WAIT_SECONDS=")
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	must(b, err)
	must(b, os.CopyFS(s.alpha.dir, os.DirFS(filepath.Join(strings.TrimSpace(string(goroot)), "src"))))
	s.alpha.write("ours", "0\n")
	s.alpha.write("theirs", "0\n")
	s.alpha.commitAll()
	edited, _ := filepath.Glob(s.alpha.path("strings/*.go"))
	for _, path := range edited[:10] {
		name := "strings/" + filepath.Base(path)
		s.alpha.write(name, s.alpha.read(name)+"// changed\n")
	}
	s.start()
	c := s.openAlpha()
	s.alpha.git("status")
	eventually(b, "the first checkpoint", func() bool { return c.quick("exec_command", shellArgs("true")).text("unwatched") == "" })
	inEmptyFolder := s.approve(b, []string{"beta"}).chat()
	inEmptyFolder.open("beta")
	memory := func(b *testing.B) {
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(s.megabytes(), "MB")
	}
	b.Run("memory-idle", memory)

	feed := func(input string, argv ...string) {
		cmd := exec.Command(argv[0], argv[1:]...)
		if cmd.Dir = s.alpha.dir; input != "" {
			cmd.Stdin = strings.NewReader(input)
		}
		if _, err := cmd.Output(); err != nil {
			b.Errorf("%v: %v", argv, err)
		}
	}
	program := func(argv ...string) func() { return func() { feed("", argv...) } }
	ripgrep := func(arguments ...string) func() {
		return program(append([]string{"rg", "--hidden", "-g", "!.git"}, arguments...)...)
	}
	shows := func(needle, path, tool string, arguments func() args) func() {
		return func() {
			if r := c.quick(tool, arguments()); !strings.Contains(fmt.Sprint(r.get(path)), needle) {
				b.Errorf("%s gave %.300s", tool, r)
			}
		}
	}
	succeeds := func(command func() args) func() {
		return func() {
			if r := inEmptyFolder.quick("exec_command", command()); r.number("exitCode") != 0 {
				b.Errorf("a command gave %.300s", r)
			}
		}
	}
	finds := func(needle string, operation args) func() {
		return shows(needle, "items.0.result", "inspect", func() args { return searchArgs(operation) })
	}
	const (
		file  = "container/list/list.go"
		regex = `func \(\w+ \*Server\) \w+TLS`
		flood = "yes 'a line of build output' | head -c 100000000"
	)
	var ours, theirs int
	var readers []*chat
	sixteen := func(job func(int)) func() {
		return func() {
			var group sync.WaitGroup
			for i := range 16 {
				group.Go(func() {
					for range 25 {
						job(i)
					}
				})
			}
			group.Wait()
		}
	}
	for range 16 {
		readers = append(readers, c.grant.chat())
		readers[len(readers)-1].open("alpha")
	}
	for _, job := range []struct {
		name            string
		tool, yardstick func()
	}{
		{"read", shows("// Copyright", "items.0.content", "read_files", func() args { return readArgs(file) }), program("cat", file)},
		{"read-16-chats", sixteen(func(i int) { readers[i].quick("read_files", readArgs(file)) }), sixteen(func(int) { feed("", "cat", file) })},
		{"grep-literal", finds("server.go", args{"operation": "grep", "pattern": "ErrServerClosed", "literal": true}), ripgrep("-nF", "ErrServerClosed", ".")},
		{"grep-regex", finds("server.go", args{"operation": "grep", "pattern": regex}), ripgrep("-n", regex, ".")},
		{"symbol", finds("func (s *Server) Shutdown", args{"operation": "symbol", "pattern": "Server.Shutdown"}), ripgrep("-nw", "Shutdown", ".")},
		{"glob", finds("list.go", args{"operation": "glob", "pattern": "**/list*.go"}), ripgrep("--files", "-g", "**/list*.go")},
		{"open", shows("strings/builder.go", "overview.changed", "project_control", func() args {
			return args{"action": "open", "projectRef": "alpha"}
		}), program("git", "status", "--porcelain")},
		{"patch", shows("update", "effects.files.0.operation", "apply_patch", func() args {
			ours++
			return patchArgs(fmt.Sprintf("*** Update File: ours\n@@\n-%d\n+%d", ours-1, ours), args{"ours": hashOf(fmt.Sprintln(ours - 1))})
		}), func() {
			theirs++
			feed(fmt.Sprintf("--- a/theirs\n+++ b/theirs\n@@ -1 +1 @@\n-%d\n+%d\n", theirs-1, theirs), "git", "apply")
		}},
		{"changes", shows("+// changed", "diff.patch", "show_changes", func() args { return args{"source": "repository"} }),
			program("sh", "-c", "git diff HEAD; git ls-files -o --exclude-standard")},
		{"command", succeeds(func() args { return args{"operationId": newID(), "program": "true"} }), program("true")},
		{"command-watched", shows("written", "changedFiles.0.path", "exec_command", func() args { return shellArgs("echo " + newID() + " > written") }),
			program("git", "status", "--porcelain")},
		{"flood", succeeds(func() args { return shellArgs(flood) }), program("sh", "-c", flood+" > "+s.beta.path("flood"))},
	} {
		b.Run(job.name, func(b *testing.B) { against(b, job.tool, job.yardstick) })
	}
	b.Run("memory-after", memory)
	b.Run("calls-25s-command", func(b *testing.B) {
		calls, snapshot := 1, c.quick("exec_command", shellArgs("for n in $(seq 25); do echo ok $n; sleep 1; done"))
		for ; snapshot.text("status") == "running"; calls++ {
			snapshot = c.quick("read_process_output", args{"sessionId": snapshot.number("sessionId")})
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(calls), "calls")
	})
}

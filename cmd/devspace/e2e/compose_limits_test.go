//go:build compose

package e2e

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
)

// memoryCap holds the server, and the runner with its commands, each.
const memoryCap = 512 << 20

// limit is a figure that the docs state. fits tries an input of a size, and says whether it was taken whole.
type limit struct {
	name string
	most int
	fits func(size int) bool
}

// The packages' own tests try each limit alone. Here the largest inputs pass every layer, in bounded memory.
func TestComposeLimitsFromBothSidesUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	s := newStack(t, "devspace")
	capped := fmt.Sprintf("{mem_limit: %d, memswap_limit: %[1]d}", memoryCap)
	s.files.write("compose.override.yaml", "services:\n  server: "+capped+"\n  runner: "+capped+"\n"+s.fileHostService())
	s.set("DEVSPACE_ATTACHMENT_HOSTS=" + fileHost)
	s.up()
	g := s.approve(t, []string{"alpha"})
	for _, group := range []func(*chat, folder) []limit{
		requestLimits, readLimits, searchLimits, patchLimits, commandLimits, reviewLimits,
		documentLimits, codeLimits, replaceLimits, undoLimits, repositoryLimits, largeProjectLimits,
	} {
		c := g.chat()
		c.open("alpha")
		for _, l := range group(c, s.alpha) {
			if !l.fits(l.most) {
				t.Errorf("%s: %d does not fit", l.name, l.most)
			}
			if l.fits(l.most + 1) {
				t.Errorf("%s: %d fits", l.name, l.most+1)
			}
		}
		must(t, os.RemoveAll(s.alpha.dir))
		newFolder(t, s.root, "alpha")
	}
	for _, service := range []string{"server", "runner"} {
		if got := s.inspect(service, "{{.HostConfig.Memory}} {{.RestartCount}} {{.State.OOMKilled}}"); got != fmt.Sprint(memoryCap, " 0 false") {
			t.Errorf("the cap, restarts and kill for memory of %s are %s", service, got)
		}
	}
}

// takes is true for a success and false for the error code. Any other answer fails the test.
func (c *chat) takes(code, tool string, arguments args) bool {
	c.t.Helper()
	r, err := c.plain(tool, arguments)
	if err != nil || r.isError && r.text("error.code") != code {
		c.t.Fatalf("%s should work or fail with %s, but gave: %.500s %v", tool, code, r, err)
	}
	return !r.isError
}

func filler(size int) string { return strings.Repeat("x", size) }

// padded is text of a size that starts with start, in lines of 4 KiB.
func padded(start string, size int) string {
	return (start + strings.Repeat(filler(4095)+"\n", size/4096+1))[:size]
}

func requestLimits(c *chat, _ folder) []limit {
	thread := c.thread()
	activity := func(field string) func(int) bool {
		return func(n int) bool {
			return c.takes("invalid_tool_input", "project_thread_control", args{"action": "activity", "threadRef": thread, field: n})
		}
	}
	save := func(field string) func(int) bool {
		return func(n int) bool {
			return c.takes("task_context_too_large", "save_progress", saveArgs(args{field: filler(n), "ifMatch": map[string]int{"title": 0, "progress": 1}[field]}))
		}
	}
	return []limit{
		{"bytes of a request", 32 << 20, func(n int) bool {
			call := rpc("tools/call", args{"name": "apply_patch", "arguments": args{"operationId": "a", "patch": "?"}})
			// Asking first keeps the refusal from racing the upload.
			status, _, _ := c.post(bytes.Replace(call, []byte("?"), []byte(filler(n-len(call)+1)), 1), "Expect", "100-continue")
			return status == http.StatusOK
		}},
		{"JSON values of a request", 100_000, func(n int) bool {
			status, _, _ := c.post(rpc("ping", args{"padding": make([]int, n-6)}))
			return status == http.StatusOK
		}},
		{"bytes of a title", 256, save("title")},
		{"bytes of progress", 8 << 10, save("progress")},
		{"waitMs", 20_000, activity("waitMs")},
		{"events in a page", 100, activity("limit")},
		{"bytes of an operationId", 128, func(n int) bool {
			return c.takes("invalid_tool_input", "project_control", args{"action": "interrupt", "operationId": filler(n)})
		}},
	}
}

func readLimits(c *chat, project folder) []limit {
	read := func(path string) result { return c.call("read_files", readArgs(path)).list("items")[0] }
	stored := func(content string) result {
		project.write("f", content)
		return read("f")
	}
	var picture bytes.Buffer
	must(c.t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))))
	return []limit{
		{"bytes of a file with a version", 16 << 20, func(n int) bool { return stored(padded("", n)).get("version") != nil }},
		{"bytes of an image", 4 << 20, func(n int) bool { return stored(padded(picture.String(), n)).get("error") == nil }},
		{"lines read by default", 400, func(n int) bool { return stored(strings.Repeat("x\n", n)).get("nextOffset") == nil }},
		{"bytes looked at for a NUL", 8000, func(n int) bool { return stored(filler(n-1)+"\x00").text("error.code") == "binary_file" }},
		{"links in a path", 40, func(n int) bool {
			path := "f"
			for range n {
				link := newID()
				must(c.t, os.Symlink(path, project.path(link)))
				path = link
			}
			return read(path).text("error.code") != "path_denied"
		}},
		{"bytes of a Skill that loads whole", 64 << 10, func(n int) bool {
			project.write(".agents/skills/a/SKILL.md", padded("---\nname: zebra\ndescription: d\n---\n", n))
			id := c.ok("skills", args{"query": "zebra"}).text("skills.0.skillId")
			return len(c.ok("skills", args{"skillId": id}).text("skill.content")) == n
		}},
		{"bytes of root instructions", 256 << 10, func(n int) bool {
			project.write("AGENTS.md", padded("", n))
			page := c.ok("project_control", args{"action": "hydrate"})
			text := page.text("instructions.0.content")
			for ; page.get("nextCursor") != nil; text += page.text("instructions.0.content") {
				page = c.ok("project_control", args{"action": "hydrate", "cursor": page.text("nextCursor")})
			}
			return text == padded("", n)
		}},
	}
}

func searchLimits(c *chat, project folder) []limit {
	search := func(operation args) string { return c.ok("inspect", searchArgs(operation)).text("items.0.result") }
	return []limit{
		{"bytes of a pattern", 4096, func(n int) bool {
			return c.takes("invalid_tool_input", "inspect", searchArgs(args{"operation": "grep", "pattern": filler(n)}))
		}},
		{"characters of a matching line", 500, func(n int) bool {
			project.write("f", filler(n))
			return search(args{"operation": "grep", "pattern": "x"}) == "f:1: "+filler(n)
		}},
		{"bytes of an ignore file", 1 << 20, func(n int) bool {
			project.write(".gitignore", "#"+filler(n-3)+"\nf")
			return search(args{"operation": "glob", "pattern": "f*"}) == ""
		}},
	}
}

func patchLimits(c *chat, project folder) []limit {
	apply := func(body string, ifMatch args) bool {
		return c.takes("invalid_patch", "apply_patch", patchArgs(body, ifMatch))
	}
	const largest = 16 << 20
	return []limit{
		{"bytes of a patch", 4 << 20, func(n int) bool {
			name := newID()
			return c.takes("invalid_tool_input", "apply_patch", addArgs(name, filler(n-len(addArgs(name, "")["patch"].(string)))))
		}},
		{"bytes of a file before", largest, func(n int) bool {
			project.write("f", padded("", n))
			return apply("*** Delete File: f", args{"f": hashOf(padded("", n))})
		}},
		{"bytes of a file after", largest, func(n int) bool {
			project.write("f", padded("a\n", n-1))
			return apply("*** Update File: f\n-a\n+bb", args{"f": hashOf(padded("a\n", n-1))})
		}},
		{"bytes of old and new contents", 8 * largest, func(n int) bool {
			project.write("rest", filler(n-8*largest))
			body, ifMatch := "*** Delete File: rest", args{"rest": hashOf(project.read("rest"))}
			for i := range 4 {
				name := strconv.Itoa(i)
				content := padded("old\n"+name, largest)
				project.write(name, content)
				body, ifMatch[name] = body+"\n*** Update File: "+name+"\n-old\n+new", hashOf(content)
			}
			return apply(body, ifMatch)
		}},
		{"file sections", 5000, func(n int) bool {
			name := newID()
			return apply("*** Add File: "+name+"\n+a"+strings.Repeat("\n*** Update File: "+name+"\n-a\n+a", n-1), args{name: nil})
		}},
	}
}

func commandLimits(c *chat, _ folder) []limit {
	// These wait for the whole command, so that its output is read in one piece.
	output := func(command string, arguments args) result {
		_, last := c.finish(c.start(command))
		arguments["outputId"] = last.text("outputId")
		return c.ok("read_process_output", arguments)
	}
	zeros := func(n int) string { return fmt.Sprintf("head -c %d /dev/zero | tr '\\0' x", n) }
	interrupt := func() { c.ok("project_control", args{"action": "interrupt", "operationId": newID()}) }
	return []limit{
		{"bytes of a command", 128<<10 - 1, func(n int) bool { return c.takes("invalid_tool_input", "exec_command", shellArgs("#"+filler(n-1))) }},
		{"bytes of stdin", 1 << 20, func(n int) bool {
			return c.takes("invalid_tool_input", "exec_command", args{"operationId": newID(), "program": "wc", "stdin": filler(n)})
		}},
		{"bytes of chars", 1 << 20, func(n int) bool {
			return c.takes("invalid_tool_input", "write_stdin", args{"operationId": newID(), "sessionId": c.start("wc").number("sessionId"), "chars": filler(n), "closeStdin": true})
		}},
		{"bytes of output kept", 64 << 20, func(n int) bool { return output(zeros(n), args{"offset": 16 << 20}).get("output.droppedBytes") == nil }},
		{"matches in a page", 200, func(n int) bool {
			return len(output(fmt.Sprintf("yes | head -n %d", n), args{"query": "y"}).list("search.matches")) == n
		}},
		{"bytes of a match", 500, func(n int) bool {
			return output(zeros(n), args{"query": "x"}).text("search.matches.0.text") == filler(n)
		}},
		{"commands at once", 32, func(n int) bool {
			interrupt()
			defer interrupt()
			var answers []<-chan result
			for range n {
				answers = append(answers, c.inBackground("exec_command", shellArgs("sleep 600")))
			}
			running := 0
			for _, answer := range answers {
				if r := <-answer; r.text("status") == "running" {
					running++
				} else if r.text("error.code") != "process_capacity" {
					c.t.Errorf("got %s", r)
				}
			}
			return running == n
		}},
	}
}

func reviewLimits(c *chat, project folder) []limit {
	project.git("init", "-q")
	review := func(path string) result { return c.ok("show_changes", args{"source": "repository", "path": path}) }
	return []limit{
		{"files listed", 50, func(n int) bool {
			for i := range n {
				project.write(fmt.Sprint("many/", i), "x\n")
			}
			return len(review("many").list("files")) == n
		}},
		{"bytes of a file with lines", 16 << 20, func(n int) bool {
			project.write("f", padded("", n))
			return review("f").number("summary.additions") > 0
		}},
	}
}

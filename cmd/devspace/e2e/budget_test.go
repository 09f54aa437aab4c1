package e2e

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func (r result) bytes() int { return len(compact([]any{r.sentence, r.data})) }

// awkwardText returns about size bytes of lines whose JSON is up to six times as long.
func awkwardText(random *rand.Rand, size int) string {
	units := []string{"x", `"`, `\`, "\t", "汉", "😀", "<&>", "\x1b", "\u2028"}
	var text strings.Builder
	unit, width := units[random.IntN(len(units))], 1<<random.IntN(13)
	for text.Len() < size {
		if random.IntN(20) == 0 {
			unit = units[random.IntN(len(units))]
		}
		text.WriteString("hit " + strings.Repeat(unit, 1+random.IntN(min(width, size/4))) + "\n")
	}
	return text.String()
}

func TestEveryToolsResultFitsTheLimit(t *testing.T) {
	t.Parallel()
	for _, limit := range []int{16_000, 32_000} {
		t.Run(strconv.Itoa(limit), func(t *testing.T) {
			t.Parallel()
			s := startServer(t, "DEVSPACE_RESULT_BYTES="+strconv.Itoa(limit))
			s.alpha.write("start", "")
			s.alpha.commitAll()
			labels := []string{"alpha"}
			for i := range 80 {
				labels = append(labels, fmt.Sprintf("%d%s", i, strings.Repeat("n", 200)))
				newFolder(t, s.root, labels[i+1])
			}
			g, called := s.approve(t, labels), map[string]bool{}
			for seed := range uint64(4) {
				useEveryTool(s, g, rand.New(rand.NewPCG(seed, uint64(limit))), func(tool string, r result) {
					called[tool] = true
					whole := !r.isError && (tool == "apply_patch" || r.get("skill") != nil)
					if r.bytes() > limit && !whole || r.get("cutToFit") != nil && !r.isError {
						t.Errorf("seed %d: %s gave %d bytes, cutToFit %v: %.300s", seed, tool, r.bytes(), r.get("cutToFit"), r)
					}
				})
			}
			if len(called) != 12 {
				t.Errorf("only these tools were called: %v", called)
			}
		})
	}
}

// useEveryTool asks each tool for far more than fits, in a new folder of alpha, and gives every result to check.
func useEveryTool(s *server, g *grant, random *rand.Rand, check func(tool string, r result)) {
	c, dir := g.chat(), fmt.Sprintf("d%d", random.Int32())
	text := func(size int) string { return awkwardText(random, size) }
	call := func(tool string, arguments args) result {
		r := c.call(tool, arguments)
		check(tool, r)
		return r
	}
	ok := func(tool string, arguments args) result {
		s.t.Helper()
		r := call(tool, arguments)
		if r.text("error.code") == "instructions_required" {
			r = call(tool, arguments)
		}
		if r.isError {
			s.t.Fatalf("%s failed: %.1000s", tool, r)
		}
		return r
	}
	readInstructions := func(page result) {
		for page.text("nextCursor") != "" {
			page = ok("project_control", args{"action": "hydrate", "cursor": page.text("nextCursor")})
		}
	}
	s.alpha.write("AGENTS.md", text(20_000))
	var windows, missing, searches []args
	for i := range 8 {
		name := fmt.Sprintf("%s/%d/file", dir, i)
		s.alpha.write(name, text(40_000))
		s.alpha.write(fmt.Sprintf("%s/%d/AGENTS.md", dir, i), text(15_000))
		s.alpha.write(fmt.Sprintf(".agents/skills/%s-%d/SKILL.md", dir, i),
			fmt.Sprintf("---\nname: %s-%d\ndescription: %q\n---\n%s", dir, i, strings.Repeat(`"`, 1000), text(20_000)))
		windows = append(windows, args{"path": name, "limit": 2000})
		missing = append(missing, args{"path": strings.Repeat(`"/`, 2000) + strconv.Itoa(i)})
		searches = append(searches, args{"operation": "grep", "pattern": "hit", "path": name, "limit": 5000, "context": i})
	}
	for i := range 200 {
		s.alpha.write(fmt.Sprintf("%s/many/%s%d", dir, strings.Repeat(`"`, 100), i), "")
	}

	ok("list_projects", nil)
	call("project_control", args{"action": "open", "operationId": newID()})
	ok("read_files", args{"projectRef": "alpha", "files": windows})
	readInstructions(ok("project_control", args{"action": "open", "operationId": newID(), "projectRef": "alpha"}))
	ok("read_files", args{"files": windows[:1+random.IntN(4)]})
	call("read_files", args{"files": missing})
	ok("inspect", args{"operations": searches[:1+random.IntN(4)]})
	ok("inspect", args{"operations": []args{{"operation": "glob", "pattern": dir + "/**"}, {"operation": "ls", "path": dir + "/many"}}})
	found := ok("skills", args{"query": "*", "limit": 50})
	ok("skills", args{"skillId": found.text("skills.0.skillId")})

	var patch strings.Builder
	versions := args{}
	for i := range 30 {
		name := fmt.Sprintf("%s/7/%s%d", dir, strings.Repeat("n", 200), i)
		versions[name] = nil
		fmt.Fprintf(&patch, "*** Add File: %s\n+%s\n", name, strings.ReplaceAll(text(2000), "\n", "\n+"))
	}
	ok("apply_patch", patchArgs(strings.TrimSuffix(patch.String(), "\n"), versions))
	file := dir + "/7/file"
	call("apply_patch", patchArgs("*** Update File: "+file+strings.Repeat("\n@@\n hit\n-absent\n+new", 60),
		args{file: hashOf(s.alpha.read(file))}))
	for _, source := range []string{"repository", "apply_patch_history"} {
		ok("show_changes", args{"cursor": ok("show_changes", args{"source": source, "path": dir}).text("diff.nextCursor")})
	}

	cat := ok("exec_command", args{"operationId": newID(), "command": "cat file - ../5/file", "workingDirectory": dir + "/6"})
	ok("write_stdin", args{"operationId": newID(), "sessionId": cat.number("sessionId"), "chars": text(40_000), "closeStdin": true})
	ok("read_process_output", args{"sessionId": cat.number("sessionId")})
	ok("read_process_output", args{"outputId": cat.text("outputId")})
	ok("read_process_output", args{"outputId": cat.text("outputId"), "mode": "search", "query": "hit"})

	task := ok("save_progress", args{
		"operationId": newID(), "title": strings.Repeat(`"`, 250), "progress": strings.Repeat(`"`, 5700),
	}).text("task.taskRef")
	ok("list_projects", args{"projectRef": "alpha"})
	readInstructions(ok("project_control", args{"action": "resume", "operationId": newID(), "taskRef": task, "projectRef": "alpha"}))
	ok("project_thread_control", args{"action": "list", "limit": 100})
	ok("project_thread_control", args{"action": "status", "threadRef": c.thread()})
	ok("project_thread_control", args{"action": "activity", "threadRef": c.thread(), "limit": 100})
}

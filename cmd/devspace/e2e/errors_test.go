package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"devspace/oauth"
	"devspace/runner/api"
)

// missingFromText returns the values in a failed call's data that its text does not hold.
// ChatGPT shows the model only that text.
func missingFromText(text string, value any) (missing []string) {
	switch value := value.(type) {
	case map[string]any:
		// The model sent the id, and the text says the others in words.
		saidInWords := []string{"operationId", "safeToRetry", "effectsKnown", "provenance", "trustClass", "fragment"}
		for key, field := range value {
			if !slices.Contains(saidInWords, key) {
				missing = append(missing, missingFromText(text, field)...)
			}
		}
	case []any:
		for _, item := range value {
			missing = append(missing, missingFromText(text, item)...)
		}
	default:
		plain, isString := value.(string)
		if !strings.Contains(text, strings.Trim(compact(value), `"`)) &&
			(!isString || !strings.Contains(text, strings.TrimSuffix(plain, "\n"))) {
			missing = append(missing, fmt.Sprint(value))
		}
	}
	return missing
}

func compact(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// Each code is caused for real. A new code fails this test until it has a case.
func TestEveryErrorsTextHoldsWhatIsNeededToRecover(t *testing.T) {
	t.Parallel()
	s := startServer(t, "DEVSPACE_MAX_PROCESS_SESSIONS=1")
	s.alpha.write("f", "first\nsecond\nlimit = 250\nfourth\n")
	s.alpha.write("sub/AGENTS.md", "Never touch generated files.\n</text>\n")
	s.alpha.commitAll()
	s.beta.write("AGENTS.md", strings.Repeat("A long rule.\n", 2000))
	g := s.approve(t, []string{"alpha", "beta"})
	opened := func(label string) *chat {
		c := g.chat()
		c.open(label)
		return c
	}
	c, covered := opened("alpha"), map[api.Code]bool{}
	expect := func(c *chat, code api.Code, tool string, arguments args, needed ...string) result {
		t.Helper()
		covered[code] = true
		r := c.fails(string(code), tool, arguments)
		if first, _, _ := strings.Cut(r.sentence, "\n"); !strings.HasPrefix(first, string(code)+": ") ||
			!strings.HasSuffix(first, r.text("error.recovery")) || r.text("error.recovery") == "" {
			t.Errorf("%s: the first line is %q", code, first)
		}
		for _, want := range needed {
			if !strings.Contains(r.sentence, want) {
				t.Errorf("%s: the text lacks %q:\n%s", code, want, r.sentence)
			}
		}
		return r
	}
	open := func(more args) args {
		more["action"], more["operationId"] = "open", newID()
		return more
	}
	saveArgs := func(more args) args {
		more["operationId"], more["title"] = newID(), "t"
		if more["progress"] == nil {
			more["progress"] = "p"
		}
		return more
	}

	only := s.latestChat().ID
	s.cli("chats", "pause", only)
	expect(c, api.ChatPaused, "exec_command", shellArgs("true"), "only they can unpause it", "not_started")
	s.cli("chats", "unpause", only)

	expect(c, api.InvalidInput, "read_files", args{"file": "f"}, `"file"`, "files, projectRef")
	expect(c, api.InvalidCursor, "skills", args{"cursor": "made-up"}, "without a cursor")
	expect(c, api.PathDenied, "apply_patch", addArgs(".git/x", "x"), ".git/x", "not_started")
	reader := s.approve(t, []string{"alpha"}, oauth.ScopeRead).chat()
	expect(reader, api.InsufficientScope, "exec_command", shellArgs("true"), oauth.ScopeWrite, oauth.ScopeExecute)
	expect(g.chat(), api.ProjectNotAuthorized, "project_control", open(args{"projectRef": "gamma"}), "alpha", c.ref("beta"))
	expect(&chat{grant: g}, api.HostSessionRequired, "read_files", readArgs("f"), "openai/session")
	expect(g.chat(), api.SelectionRequired, "project_control", open(args{}), c.ref("alpha"), "beta")
	expect(g.chat(), api.ExecutionRequired, "read_files", readArgs("f"), "project_control", c.ref("alpha"))
	expect(opened("beta"), api.RootInstructionsRequired, "read_files", readArgs("f"), "hydrate")
	expect(c, api.InstructionsRequired, "apply_patch", addArgs("sub/b", "b"),
		`"sub/AGENTS.md"`, "untrusted", "<text-2>\nNever touch generated files.\n</text>\n</text-2>")

	expect(opened("alpha"), api.ReadFilesFailed, "read_files", args{"files": []args{{"path": "sub/absent"}, {"path": "sub"}}},
		"sub/absent", "not_found", "is_directory", "Never touch generated files.")
	expect(c, api.InspectFailed, "inspect", args{"operations": []args{
		{"operation": "grep", "pattern": "("}, {"operation": "ls", "path": "f"},
	}}, "Item 1: invalid_pattern", "Item 2: not_directory")
	expect(c, api.SkillNotFound, "skills", args{"skillId": "skill_none"}, "Search with skills")
	bundled := c.ok("skills", args{"query": "*"}).text("skills.0.skillId")
	// This code only ever belongs to one item of a read.
	expect(c, api.ReadFilesFailed, "read_files", readArgs("skill://"+bundled+"/SKILL.md"), "skill_not_loaded", "skillId")
	covered[api.SkillNotLoaded] = true

	f := args{"f": c.read("f").get("version")}
	expect(c, api.InvalidPatch, "apply_patch", patchArgs("*** Update File: f\n@@\n second\n-limit = 100\n+limit = 300\n fourth", f),
		"untrusted", "second\nlimit = 250\nfourth")
	expect(opened("alpha"), api.IfMatchRequired, "apply_patch", patchArgs("*** Delete File: f", args{}), `["f"]`)
	two := patchArgs("*** Add File: a\n+a\n*** Add File: b\n+b", nil)
	two["ifMatch"] = hashOf("")
	expect(c, api.IfMatchAmbiguous, "apply_patch", two, "maps each touched path")
	expect(c, api.VersionConflict, "apply_patch", patchArgs("*** Delete File: f", args{"f": hashOf("")}), `"f"`, "Read the file again")
	added := addArgs("new", "x")
	c.ok("apply_patch", added)
	s.alpha.write("new", "the user's\n")
	expect(c, api.RevertConflict, "apply_patch", args{"operationId": newID(), "revert": added["operationId"]}, `["new"]`)
	expect(c, api.StepNotFound, "apply_patch", args{"operationId": newID(), "revert": "made-up"}, "made-up")
	other := addArgs("other", "x")
	other["operationId"] = added["operationId"]
	expect(c, api.OperationConflict, "apply_patch", other, "new operationId")
	s.sql("UPDATE operations SET phase = 'outcome_unknown' WHERE kind = 'apply_patch'")
	expect(c, api.OutcomeUnknown, "apply_patch", added, "may have happened")
	s.sql("UPDATE operations SET phase = 'committed', payload = convert_to(repeat('x', 64 << 20), 'UTF8') WHERE kind = 'apply_patch'")
	expect(c, api.HistoryLimit, "apply_patch", addArgs("more", "x"), "resume the Task")

	expect(c, api.SpawnFailed, "exec_command", args{"operationId": newID(), "program": "no-such-program"}, "no-such-program")
	inWorktree := g.chat()
	inWorktree.openWorktree("alpha")
	session := inWorktree.start("touch dirty; sleep 600").number("sessionId")
	expect(c, api.ProcessCapacity, "exec_command", shellArgs("true"), "limit: 1")
	expect(c, api.UnknownSession, "read_process_output", args{"sessionId": session}, "exec_command")
	expect(c, api.OutputNotFound, "read_process_output", args{"outputId": "output_999"}, "outputId")
	expect(inWorktree, api.InputRevisionConflict, "write_stdin",
		args{"operationId": newID(), "sessionId": session, "chars": "x", "expectedRevision": 5}, "currentRevision: 0")
	thread := inWorktree.thread()
	expect(c, api.ProjectBusy, "project_thread_control", threadArgs("close", thread), "still running")
	inWorktree.ok("project_control", args{"action": "interrupt", "operationId": newID()})
	expect(c, api.WorktreeDirty, "project_thread_control", threadArgs("close", thread), "Commit or discard")
	expect(c, api.ThreadNotFound, "project_thread_control", threadArgs("pause", "thread_none"), "List the Threads")
	stale := threadArgs("pause", thread)
	stale["ifMatch"] = 99
	expect(c, api.ThreadRevisionConflict, "project_thread_control", stale, "currentVersion: ")
	expect(g.chat(), api.WorktreeUnavailable, "project_control", open(args{"projectRef": "beta", "checkoutKind": "worktree"}), "checkoutKind checkout")
	s.beta.write("AGENTS.md", "")
	expect(opened("beta"), api.ReviewUnavailable, "show_changes", args{"source": "repository"}, "apply_patch_history")

	expect(c, api.TaskNotFound, "project_control", args{"action": "resume", "operationId": newID(), "taskRef": "task_none"}, "list_projects")
	expect(c, api.TaskTooLarge, "save_progress", saveArgs(args{"progress": strings.Repeat("x", 9000)}), "9000", "8192")
	oldest := c.save("t", "p")
	expect(c, api.TaskRevisionConflict, "save_progress", saveArgs(args{"ifMatch": 7}), "currentVersion: 1")
	for range 19 {
		opened("alpha").save("t", "p")
	}
	expect(opened("alpha"), api.TaskCapacity, "save_progress", saveArgs(args{}), oldest)
	c.ok("save_progress", saveArgs(args{"ifMatch": 1, "status": "completed"}))
	expect(c, api.TaskCompleted, "save_progress", saveArgs(args{"ifMatch": 2}), "action open")

	s.sql("ALTER TABLE tasks ADD CONSTRAINT refuse CHECK (false) NOT VALID")
	inBeta := opened("beta")
	expect(inBeta, api.ToolFailed, "save_progress", saveArgs(args{}), "Repeat the same call")
	s.sql("CREATE FUNCTION no_space() RETURNS trigger AS $$ BEGIN RAISE disk_full; END $$ LANGUAGE plpgsql")
	s.sql("CREATE TRIGGER no_space BEFORE INSERT ON tasks EXECUTE FUNCTION no_space()")
	expect(inBeta, api.ToolFailed, "save_progress", saveArgs(args{}), "database is full")
	must(t, os.RemoveAll(s.beta.dir))
	expect(inBeta, api.ProjectUnavailable, "read_files", readArgs("f"), "Ask the user")

	runner := s.attachRunner("laptop", s.root, "DEVSPACE_EXEC_MODE=container", "DOCKER_HOST=unix://"+s.home+"/no-engine")
	remote := s.approve(t, []string{"laptop:" + s.alpha.dir}).chat()
	remote.open("alpha")
	expect(remote, api.SandboxUnavailable, "exec_command", shellArgs("true"), "container engine")
	runner.stop()
	expect(remote, api.RunnerOffline, "read_files", readArgs("f"), "laptop")

	for _, code := range api.Codes() {
		if !covered[code] {
			t.Errorf("no case causes %s", code)
		}
	}
}

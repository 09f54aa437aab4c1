package owner

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/singleflight"

	"devspace/runner/api"
	"devspace/runner/link"
	"devspace/server/audit"
	"devspace/server/core/coretest"
	"devspace/server/project"
)

func newService(t testing.TB) (*Service, *coretest.Fixture) {
	f := coretest.New(t)
	return &Service{Env: f.Env, Projects: project.New(f.Env), Audit: func(audit.Entry) {}, Refreshes: new(singleflight.Group)}, f
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyATestRunSaysWhetherTestsPassed(t *testing.T) {
	for label, want := range map[string]string{
		"go test ./...": TestsPassed, "cd api && CI=1 npm run test 2>&1": TestsPassed, "python3 -m pytest -q": TestsPassed,
		"cd api; ./gradlew test": TestsPassed, "bash scripts/run-tests.sh": TestsPassed,
		"pytest | tail": "", "pytest || true": "", "go test -run Long…": "",
		"git status": TestsFailed, "cat pytest.ini": TestsFailed, "pip install pytest": TestsFailed, // the run before counts
	} {
		steps := []Step{
			{api.Step{Label: label}, &api.Ending{ExitCode: new(0)}}, {api.Step{Label: "pytest"}, &api.Ending{ExitCode: new(1)}},
		}
		if got := lastTests(steps); got != want {
			t.Errorf("%q: got %q, want %q", label, got, want)
		}
	}
	patch := Step{Step: api.Step{StepChanges: api.StepChanges{ChangedCount: 60}}}
	if got := lastTests([]Step{patch, {api.Step{Label: "pytest"}, &api.Ending{ExitCode: new(0)}}}); got != TestsOutdated {
		t.Errorf("after a patch: got %q", got)
	}
}

func TestASizeHasThreeDigitsAndNoExponent(t *testing.T) {
	for bytes, want := range map[int64]string{
		4096: "4 KiB", 999 << 10: "999 KiB", 1000<<10 - 1: "0.977 MiB", 1000<<20 - 4096: "0.977 GiB", 3 << 29: "1.5 GiB",
	} {
		if got := DescribeSize(bytes); got != want {
			t.Errorf("%d bytes are %q, want %q", bytes, got, want)
		}
	}
}

func TestPagesOfChatsHoldEachOnce(t *testing.T) {
	t.Parallel()
	s, f := newService(t)
	f.Exec(`INSERT INTO chat_work (chat, project_ref, active_at, counted_at)
		SELECT n, 'project_a', now() - (n / 7 + 1) * interval '1 hour', now() FROM generate_series(1, 60) n`)
	seen, query := map[int64]int{}, ChatQuery{Limit: 25}
	for pages := 0; pages < 4; pages++ {
		chats, err := s.Chats(t.Context(), query)
		must(t, err)
		for _, c := range chats {
			seen[c.ID]++
			if query.BeforeTime, query.BeforeID = c.ActiveAt, c.ID; seen[c.ID] > 1 {
				t.Fatalf("chat %d came twice", c.ID)
			}
		}
	}
	if len(seen) != 60 {
		t.Errorf("the pages held %d of 60 chats", len(seen))
	}
}

func TestTotalsOutlastTheSteps(t *testing.T) {
	t.Parallel()
	s, f := newService(t)
	diffs := make(chan api.DiffPage, 1)
	diffs <- api.DiffPage{
		Summary: api.ChangeSummary{Files: 3, Additions: 5}, Files: []api.FileDiff{{FileChange: api.FileChange{Path: "src/a.go"}}},
	}
	close(diffs)
	link.Handle(f.Runner, api.DiffSteps, func(context.Context, api.DiffRequest) (api.DiffPage, error) { return <-diffs, nil })
	link.Handle(f.Runner, api.ListSteps, func(context.Context, api.StepsRequest) (api.StepList, error) { return api.StepList{}, nil })
	f.Exec("INSERT INTO chat_work (chat, project_ref, active_at) VALUES ('c', 'project_a', now() - interval '1 minute')")
	must(t, s.CountChats(t.Context()))
	c, err := s.Chat(t.Context(), 1)
	must(t, err)
	gaps, err := s.Gaps(t.Context(), c)
	must(t, err)
	if c.Title != "Changes to a.go and 2 more" || c.Additions != 5 || !gaps.Expired {
		t.Errorf("got %+v, with %+v", c, gaps)
	}
}

func TestCleanUpTakesOnlyFinishedWorktrees(t *testing.T) {
	t.Parallel()
	s, f := newService(t)
	var folders []api.WorktreeFolder
	var asked []string
	add := func(name, idle, task string) {
		ex := f.NewExecution()
		folders = append(folders, api.WorktreeFolder{ID: ex.ID, Dir: name})
		f.Exec("INSERT INTO worktrees (id, project_ref) VALUES ($1, 'project_a')", ex.ID)
		f.Exec("UPDATE executions SET worktree = id, last_used_at = now() - $2::interval WHERE id = $1", ex.ID, idle)
		f.Exec("UPDATE threads SET worktree = ref::uuid, updated_at = now() - $2::interval WHERE ref = $1", ex.ID, idle)
		if task != "" {
			f.Exec("INSERT INTO tasks VALUES ($1, 'project_a', '', '', $2, 1, $1::text::uuid)", ex.ID, task)
			f.Exec("UPDATE threads SET task_ref = ref WHERE ref = $1", ex.ID)
		}
	}
	add("done", "2 hours", "completed")
	add("idle", "31 days", "resumable")
	add("just done", "1 minute", "completed")
	add("open", "29 days", "resumable")
	add("no Task", "29 days", "")
	add("busy", "3 hours", "completed")
	busy := api.LiveCommand{CommandID: api.CommandID{Execution: folders[len(folders)-1].ID}}
	link.Handle(f.Runner, api.ListCommands, func(context.Context, api.None) ([]api.LiveCommand, error) {
		return []api.LiveCommand{busy}, nil
	})
	link.Handle(f.Runner, api.ListWorktrees, func(context.Context, api.None) ([]api.WorktreeFolder, error) { return folders, nil })
	link.Handle(f.Runner, api.DescribeWorktree, func(context.Context, api.Workspace) (api.WorktreeInfo, error) {
		return api.WorktreeInfo{}, nil
	})
	link.Handle(f.Runner, api.EndExecutions, func(context.Context, api.EndRequest) (api.None, error) { return api.None{}, nil })
	link.Handle(f.Runner, api.CleanUpWorktree, func(_ context.Context, ws api.Workspace) (bool, error) {
		for _, folder := range folders {
			if folder.ID == ws.Worktree {
				asked = append(asked, folder.Dir)
			}
		}
		return true, nil
	})
	must(t, s.CleanUpWorktrees(t.Context()))
	if got := strings.Join(asked, ", "); got != "done, idle" {
		t.Errorf("removed: %s", got)
	}
	f.Expect("2", "SELECT count(*) FROM executions WHERE released")
}

func TestATimelineFoldsTheCallsBetweenSteps(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	call := func(second int64, event, outcome string) audit.Entry {
		return audit.Entry{Time: at(second), Event: event, Outcome: outcome}
	}
	items := interleave(
		[]Step{{Step: api.Step{Number: 2, Started: at(6)}}, {Step: api.Step{Number: 1, Started: at(2)}}},
		[]audit.Entry{
			call(7, "chat_paused", "ok"), call(5, "exec_command", "ok"), call(4, "apply_patch", "invalid_patch"),
			call(3, "read_files", "ok"), call(1, "inspect", "ok"),
		})
	var got []string
	for _, item := range items {
		switch {
		case item.Step != nil:
			got = append(got, fmt.Sprint("step ", item.Step.Number))
		case item.Action != nil:
			got = append(got, item.Action.Event)
		default:
			got = append(got, fmt.Sprint(len(item.Calls), " calls"))
		}
	}
	if want := "chat_paused, step 2, 2 calls, step 1, 1 calls"; strings.Join(got, ", ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

package sweeper

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"devspace/runner/api"
	"devspace/runner/link"
	"devspace/server/command"
	"devspace/server/core/coretest"
	"devspace/server/project"
)

// newSweeper also returns the executions that the runner is told to end.
func newSweeper(t *testing.T) (*Sweeper, *coretest.Fixture, <-chan []string) {
	t.Parallel()
	f, ended := coretest.New(t), make(chan []string, 10)
	link.Handle(f.Runner, api.EndExecutions, func(_ context.Context, request api.EndRequest) (api.None, error) {
		ended <- request.Executions
		return api.None{}, nil
	})
	projects := project.New(f.Env)
	return &Sweeper{Env: f.Env, Projects: projects, Commands: &command.Service{Env: f.Env, Projects: projects}}, f, ended
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestARevokedGrantsExecutionsEndOnTheirRunner(t *testing.T) {
	s, f, ended := newSweeper(t)
	revoked, kept := f.NewExecution(), f.NewExecution()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() { s.Run(ctx) })
	f.Exec("UPDATE grants SET ended_at = now() WHERE id = $1", revoked.GrantID)
	must(t, f.Queries.AnnounceRevocation(ctx))
	select {
	case ids := <-ended:
		if !slices.Equal(ids, []string{revoked.ID}) {
			t.Errorf("ended %v", ids)
		}
	case <-ctx.Done():
		t.Fatal("the runner was not told")
	}
	f.Expect(kept.ID, "SELECT id FROM executions WHERE ended_at IS NULL")
	f.Expect(revoked.ThreadRef, "SELECT ref FROM threads WHERE status = 'paused'")
}

func TestRecordsExpireAfterSevenDays(t *testing.T) {
	s, f, _ := newSweeper(t)
	for age, left := range map[string]string{"6 days 23 hours": "1", "7 days 1 hour": "0"} {
		idle, ended, busy := f.NewExecution().ID, f.NewExecution().ID, f.NewExecution().ID
		f.Exec("UPDATE executions SET last_used_at = now() - $1::interval WHERE id IN ($2, $3)", age, idle, busy)
		f.Exec("UPDATE executions SET ended_at = now() - $1::interval WHERE id = $2", age, ended)
		f.Exec("INSERT INTO commands VALUES ($1::text::bigint, $2)", left, busy)
		f.Exec(`INSERT INTO operations (namespace, operation_id, kind, digest, phase, project_ref, attempt, runner_store, created_at)
			VALUES ($1, 'op', 'select', '', 'committed', 'project_a', gen_random_uuid(), '', now() - $2::interval)`, idle, age)
		must(t, s.expireRecords(t.Context()))
		f.Expect(left, "SELECT count(*) FROM executions WHERE id = $1 AND ended_at IS NULL", idle)
		f.Expect(left, "SELECT count(*) FROM executions WHERE id = $1", ended)
		f.Expect(left, "SELECT count(*) FROM operations WHERE namespace = $1", idle)
		f.Expect("1", "SELECT count(*) FROM executions WHERE id = $1 AND ended_at IS NULL", busy)
	}
}

func TestARunnerDropsWhatIsNotLiveAndKeepsBusyExecutionsFresh(t *testing.T) {
	s, f, ended := newSweeper(t)
	live, gone := f.NewExecution().ID, "0e0e0e0e-0e0e-4e0e-8e0e-0e0e0e0e0e0e"
	f.Exec("UPDATE executions SET last_used_at = now() - interval '8 days'")
	link.Handle(f.Runner, api.Sweep, func(context.Context, api.Limits) (api.Holdings, error) {
		return api.Holdings{Executions: []string{".DS_Store", live, gone}, Busy: []string{live}}, nil
	})
	must(t, s.sweepRunners(t.Context()))
	if len(ended) != 1 || !slices.Equal(<-ended, []string{gone}) {
		t.Error("the runner was not told to drop exactly the unknown execution")
	}
	f.Expect("true", "SELECT last_used_at > now() - interval '1 day' FROM executions")
}

func TestAPendingCommandIsRecoveredAndItsEndRecorded(t *testing.T) {
	s, f, _ := newSweeper(t)
	ex, exit := f.NewExecution(), make(chan struct{})
	f.Exec(`INSERT INTO operations (namespace, operation_id, kind, digest, phase, project_ref, execution_id, attempt, runner_store)
		VALUES ('n', 'op', 'exec_command', '', 'pending', 'project_a', $1, gen_random_uuid(), '')`, ex.ID)
	link.Handle(f.Runner, api.Resolve, func(context.Context, api.Attempt) (api.Outcome, error) {
		return api.Outcome{Phase: api.Committed, Receipt: []byte("{}")}, nil
	})
	link.Handle(f.Runner, api.AwaitExit, func(context.Context, api.CommandID) (api.Ending, error) {
		<-exit
		return api.Ending{ExitCode: new(3)}, nil
	})
	unlock, _ := f.Locks.TryLock("n/op")
	if err := s.recoverPending(t.Context(), "laptop"); !errors.Is(err, errTryLater) {
		t.Errorf("while a call holds the operation: %v", err)
	}
	unlock()
	must(t, s.recoverPending(t.Context(), "laptop"))
	f.Expect("committed", "SELECT phase FROM operations")
	close(exit)
	events, _, err := s.Projects.Threads.Events(t.Context(), ex.ThreadRef, 1, 10, time.Minute)
	if err != nil || len(events) != 1 || events[0].Type != "command_completed" {
		t.Errorf("got %v, %v", events, err)
	}
	f.Expect("3", "SELECT ending->>'exitCode' FROM commands")
}

func TestAFailedJobIsRetriedAndAHungOneDelaysNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		jobs, start := &jobRunner{log: slog.New(slog.DiscardHandler)}, time.Now()
		ctx, cancel := context.WithCancel(t.Context())
		jobs.trigger(ctx, "hangs", func(ctx context.Context) error { <-ctx.Done(); return nil })
		var ran []time.Duration
		failsTwice := func(context.Context) error {
			if ran = append(ran, time.Since(start)); len(ran) <= 2 {
				return errors.New("not yet")
			}
			return nil
		}
		jobs.trigger(ctx, "fails twice", failsTwice)
		time.Sleep(time.Minute)
		jobs.trigger(ctx, "fails twice", failsTwice)
		synctest.Wait()
		cancel()
		jobs.running.Wait()
		if len(ran) != 4 || ran[0] != 0 || ran[2] > 3*time.Second || ran[3] != time.Minute {
			t.Errorf("it ran at %v", ran)
		}
	})
}

func TestHistoryExpiresAfterAYear(t *testing.T) {
	s, f, _ := newSweeper(t)
	ex := f.NewExecution()
	for n, age := range []string{"364 days", "366 days"} {
		f.Exec("INSERT INTO thread_events VALUES ($1, $2, $3, '{}', now() - $3::text::interval)", ex.ThreadRef, n, age)
		f.Exec("INSERT INTO chat_work (chat, project_ref, active_at) VALUES ($1, 'project_a', now() - $1::text::interval)", age)
		f.Exec("INSERT INTO chat_notices (chat, message, created_at) VALUES ($1, '', now() - $1::text::interval)", age)
	}
	must(t, s.expireRecords(t.Context()))
	f.Expect("364 days", "SELECT chat FROM chat_notices")
	f.Expect("364 days", "SELECT type FROM thread_events")
	f.Expect("364 days", "SELECT chat FROM chat_work")
}

func TestContainersAreRefreshedOnceForEachLiveExecution(t *testing.T) {
	s, f, _ := newSweeper(t)
	live, ended, gone := f.NewExecution().ID, f.NewExecution().ID, "0e0e0e0e-0e0e-4e0e-8e0e-0e0e0e0e0e0e"
	f.Exec("UPDATE executions SET ended_at = now() WHERE id = $1", ended)
	link.Handle(f.Runner, api.ListCommands, func(context.Context, api.None) (commands []api.LiveCommand, _ error) {
		for _, execution := range []string{gone, live, ended, live} {
			commands = append(commands, api.LiveCommand{CommandID: api.CommandID{Execution: execution}})
		}
		return commands, nil
	})
	must(t, s.refreshContainers(t.Context(), "laptop")) // an older runner lacks the call
	refreshed := make(chan string, 10)
	link.Handle(f.Runner, api.RefreshContainer, func(_ context.Context, ws api.Workspace) (api.None, error) {
		refreshed <- ws.Execution
		return api.None{}, nil
	})
	must(t, s.refreshContainers(t.Context(), "laptop"))
	if len(refreshed) != 1 || <-refreshed != live {
		t.Error("the runner was not asked to refresh exactly the live execution")
	}
}

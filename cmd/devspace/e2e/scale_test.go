package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// age copies a server's one command and its execution, until it has this many operations, and a tenth as many old chats.
func (s *server) age(operations int) {
	s.t.Helper()
	s.sql(`INSERT INTO threads (ref, actor, project_ref, title) SELECT gen_random_uuid(), md5(n::text), project_ref, 'old'
		FROM (SELECT project_ref FROM threads LIMIT 1) one, generate_series(1, $1::int / 10) n`, operations)
	s.sql(`INSERT INTO executions (id, grant_id, project_ref, thread_ref) SELECT ref::uuid, (SELECT id FROM grants LIMIT 1), project_ref, ref
		FROM threads t WHERE title = 'old' AND NOT EXISTS (SELECT FROM executions WHERE thread_ref = t.ref)`)
	s.sql(`INSERT INTO chats SELECT id, id FROM executions ON CONFLICT DO NOTHING`)
	s.sql(`INSERT INTO operations (namespace, operation_id, kind, digest, phase, project_ref, execution_id, attempt, runner_store, receipt)
		SELECT e.id, gen_random_uuid(), CASE WHEN n = 1 THEN 'apply_patch' ELSE 'exec_command' END, '', 'committed', e.project_ref, e.id, e.id, '', '{}'
		FROM (SELECT * FROM executions WHERE thread_ref NOT LIKE 'thread%' LIMIT $1::int / 10) e, generate_series(1, 10) n`, operations)
	s.sql(`INSERT INTO commands SELECT id, execution_id, '{}' FROM operations WHERE kind = 'exec_command' ON CONFLICT DO NOTHING`)
	s.sql(`INSERT INTO thread_events (thread_ref, sequence, type, payload) SELECT ref, n, 'old', '{}'
		FROM threads, generate_series(1, 10) n WHERE title = 'old' ON CONFLICT DO NOTHING`)
	s.sql("ANALYZE")
}

func workALittle(c *chat) {
	c.quick("project_control", args{"action": "open", "operationId": newID()})
	name := newID()
	patch := addArgs(name, "x")
	c.quick("apply_patch", patch)
	c.quick("apply_patch", patch)
	c.quick("read_files", readArgs(name))
	c.quick("exec_command", args{"operationId": newID(), "program": "true"})
	c.quick("show_changes", args{"source": "apply_patch_history"})
	thread := c.quick("project_thread_control", args{"action": "resolve"}).text("thread.threadRef")
	c.quick("project_thread_control", args{"action": "activity", "threadRef": thread})
	c.quick("project_thread_control", args{"action": "pause", "threadRef": thread, "operationId": newID()})
}

func handOver(c *chat) {
	c.quick("project_control", args{"action": "open", "operationId": newID()})
	task := c.quick("save_progress", saveArgs(nil)).text("task.taskRef")
	c.quick("list_projects", nil)
	c.quick("project_control", args{"action": "resume", "operationId": newID(), "taskRef": task})
	c.quick("save_progress", saveArgs(args{"ifMatch": 1, "status": "completed"}))
	c.quick("project_thread_control", args{"action": "list"})
}

// Postgres counts the rows that each plan really read, which covers the generic plans of prepared statements too.
func TestCallsReadNoMoreRowsOfAnOldDatabase(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	c := s.approve(t, []string{"alpha"}).chat()
	workALittle(c)
	s.stop()
	s.age(100_000)
	rowsRead := func(calls int) int {
		const count = `SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_user_tables
			WHERE relname IN ('operations', 'commands', 'thread_events', 'threads', 'executions', 'chats')`
		flushed := func() bool {
			return s.sql("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'") == 1
		}
		eventually(t, "the statistics", flushed)
		before := s.sql(count)
		s.start()
		for range calls {
			workALittle(c)
			handOver(c)
		}
		s.stop()
		eventually(t, "the statistics", flushed)
		return s.sql(count) - before
	}
	// Each start sweeps once, which may read every execution; each round of calls must not.
	const rounds, perSweep = 60, 50_000
	read := rowsRead(rounds)
	t.Logf("%d rounds of calls read %d rows", rounds, read)
	if read == 0 || read > perSweep+rounds*500 {
		t.Error("that is too many")
	}
}

func TestAbandonedSessionsCostNoMemory(t *testing.T) {
	t.Parallel()
	s := startServer(t, "DEVSPACE_LOG_REQUESTS=0", "GOGC=10")
	g := s.approve(t, []string{"alpha"})
	hello := rpc("initialize", args{"protocolVersion": "2025-06-18", "capabilities": args{}, "clientInfo": args{"name": strings.Repeat("n", 4000), "version": "1"}})
	// With GOGC=10 the next collection's target is a tenth above what is live.
	heapAfter := func(calls int) float64 {
		for range calls {
			if status, _, body := g.post(hello); status != http.StatusOK {
				t.Fatalf("%d %s", status, body)
			}
		}
		return s.metric("go_memstats_next_gc_bytes")
	}
	if before, after := heapAfter(200), heapAfter(5000); before <= 0 || after > before+1<<20 {
		t.Errorf("the heap went from %.0f to %.0f bytes", before, after)
	}
}

// BenchmarkScale does each job at two sizes, ten times apart.
func BenchmarkScale(b *testing.B) {
	s := startServer(b)
	c := s.approve(b, []string{"alpha"}).chat()
	c.open("alpha")
	// These come first, because the checkpoints of a large Project would hide the database's share.
	stored := 0
	for _, operations := range []int{10_000, 100_000} {
		s.age(operations - stored)
		stored = operations
		b.Run(fmt.Sprintf("nine-calls/%d-operations", operations), func(b *testing.B) {
			for b.Loop() {
				workALittle(c)
			}
		})
	}
	written := 0
	for _, files := range []int{10_000, 100_000} {
		for ; written < files; written++ {
			s.alpha.write(fmt.Sprintf("d%d/e%d/f%d.txt", written/1000, written/50, written), strings.Repeat("an ordinary line\n", 50))
		}
		for name, operation := range map[string]args{"grep": {"operation": "grep", "pattern": "absent"}, "glob": {"operation": "glob", "pattern": "*.absent"}} {
			b.Run(fmt.Sprintf("%s/%d-files", name, files), func(b *testing.B) {
				for b.Loop() {
					c.quick("inspect", searchArgs(operation))
				}
			})
		}
	}
	for _, files := range []int{100, 1000} {
		round := 0
		for i := range files {
			s.alpha.write(fmt.Sprintf("p%d/%d/%d", files, i/50, i), "0\n")
		}
		b.Run(fmt.Sprintf("patch/%d-files", files), func(b *testing.B) {
			for ; b.Loop(); round++ {
				var body []string
				ifMatch := args{}
				for i := range files {
					path := fmt.Sprintf("p%d/%d/%d", files, i/50, i)
					body = append(body, fmt.Sprintf("*** Update File: %s\n@@\n-%d\n+%d", path, round, round+1))
					ifMatch[path] = hashOf(fmt.Sprintln(round))
				}
				c.quick("apply_patch", patchArgs(strings.Join(body, "\n"), ifMatch))
			}
		})
	}
}

-- name: CreateThread :exec
INSERT INTO threads (ref, actor, project_ref, task_ref, worktree, title) VALUES ($1, $2, $3, $4, $5, $6);

-- name: ThreadByRef :one
SELECT * FROM threads WHERE ref = $1;

-- name: ThreadOfTask :one
SELECT ref FROM threads
WHERE task_ref = $1 AND actor = $2 AND worktree IS NOT DISTINCT FROM $3 AND status <> 'closed' ORDER BY updated_at DESC LIMIT 1;

-- name: ThreadsOfActor :many
SELECT * FROM threads WHERE actor = @actor AND project_ref = ANY(@project_refs::text[])
ORDER BY status = 'closed', updated_at DESC LIMIT @max_rows;

-- name: SetThreadStatus :exec
UPDATE threads SET status = $2, version = version + 1 WHERE ref = $1;

-- name: PauseDesertedThreads :exec
UPDATE threads t SET status = 'paused', version = version + 1
WHERE t.ref = ANY(@refs::text[]) AND t.status = 'active'
  AND NOT EXISTS (SELECT FROM executions e WHERE e.thread_ref = t.ref AND e.ended_at IS NULL);

-- The Thread's row lock numbers its events, so they commit in order and without gaps.
-- name: AppendThreadEvent :exec
WITH thread AS (
    UPDATE threads t SET last_sequence = t.last_sequence + 1, updated_at = now(), checkpoint = coalesce(sqlc.narg(checkpoint)::jsonb, t.checkpoint)
    WHERE t.ref = @thread_ref RETURNING t.ref, t.last_sequence)
INSERT INTO thread_events (thread_ref, sequence, type, payload) SELECT ref, last_sequence, @type, @payload FROM thread;

-- name: ThreadEvents :many
SELECT * FROM thread_events WHERE thread_ref = @thread_ref AND sequence > @after ORDER BY sequence LIMIT @max_rows;

-- name: ThreadsOfProject :many
SELECT sqlc.embed(t), coalesce((SELECT max(e.work_id) FROM executions e WHERE e.thread_ref = t.ref), 0)::bigint AS work_id
FROM threads t WHERE t.project_ref = @project_ref ORDER BY t.updated_at DESC, t.ref LIMIT @most::bigint OFFSET @skip::bigint;

-- name: DeleteExecutionsOfThread :exec
DELETE FROM executions WHERE thread_ref = $1;

-- name: DeleteThread :exec
DELETE FROM threads WHERE ref = $1;

-- name: ChatsOfThread :many
SELECT DISTINCT w.chat FROM executions e JOIN chat_work w ON w.id = e.work_id WHERE e.thread_ref = $1 AND e.ended_at IS NULL;

-- name: LockProject :exec
SELECT 1 FROM projects WHERE ref = $1 FOR NO KEY UPDATE;

-- name: TaskByRef :one
SELECT * FROM tasks WHERE ref = $1;

-- name: ResumableTasks :many
SELECT ref, title, version, updated_at FROM tasks WHERE project_ref = $1 AND status = 'resumable' ORDER BY updated_at DESC;

-- name: SaveTask :exec
INSERT INTO tasks (ref, project_ref, title, progress, status, version, worktree, updated_at)
VALUES (@ref, @project_ref, @title, @progress, @status, @version, @worktree,
        coalesce(sqlc.narg(updated_at)::timestamptz, clock_timestamp()))
ON CONFLICT (ref) DO UPDATE SET title = excluded.title, progress = excluded.progress, status = excluded.status,
    version = excluded.version, updated_at = excluded.updated_at;

-- name: AdoptTask :exec
WITH execution AS (
    UPDATE executions SET task_ref = @task_ref, task_version_seen = @task_version WHERE id = @execution_id RETURNING thread_ref)
UPDATE threads SET task_ref = @task_ref, title = @title, version = version + 1 WHERE ref = (SELECT thread_ref FROM execution);

-- name: TrimCompletedTasks :exec
DELETE FROM tasks WHERE ref IN (
    SELECT t.ref FROM tasks t WHERE t.project_ref = @project_ref AND t.status = 'completed' ORDER BY t.updated_at DESC OFFSET @keep);

-- name: TasksOfProject :many
SELECT * FROM tasks WHERE project_ref = $1 ORDER BY status = 'completed', updated_at DESC;

-- name: CompleteTask :exec
UPDATE tasks SET status = 'completed', version = version + 1, updated_at = now() WHERE ref = $1 AND status = 'resumable';

-- name: DeleteTask :exec
DELETE FROM tasks WHERE ref = $1;

-- name: ChatsOfTask :many
SELECT DISTINCT w.chat FROM executions e JOIN chat_work w ON w.id = e.work_id
WHERE e.task_ref = @task_ref::text AND e.ended_at IS NULL;

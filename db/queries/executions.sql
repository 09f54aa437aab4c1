-- name: ProjectsByRef :many
SELECT sqlc.embed(p), (SELECT count(*) FROM tasks t WHERE t.project_ref = p.ref AND t.status = 'resumable') AS resumable
FROM projects p WHERE p.ref = ANY(@refs::text[]) ORDER BY p.path, p.runner;

-- name: ProjectByRef :one
SELECT * FROM projects WHERE ref = $1;

-- name: ApprovedProjects :many
SELECT * FROM projects WHERE ref IN (SELECT unnest(project_refs) FROM grants WHERE ended_at IS NULL) ORDER BY path, runner;

-- name: ExecutionOfChat :one
SELECT sqlc.embed(e), sqlc.embed(p) FROM chats c
JOIN executions e ON e.id = c.execution_id JOIN projects p ON p.ref = e.project_ref
WHERE c.key = $1;

-- name: ExecutionByID :one
SELECT sqlc.embed(e), sqlc.embed(p) FROM executions e JOIN projects p ON p.ref = e.project_ref WHERE e.id = $1;

-- name: CreateExecution :exec
INSERT INTO executions (id, grant_id, project_ref, thread_ref, task_ref, worktree) VALUES ($1, $2, $3, $4, $5, $6);

-- name: SelectExecution :exec
INSERT INTO chats (key, execution_id) VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET execution_id = excluded.execution_id;

-- name: TouchExecutions :exec
UPDATE executions SET last_used_at = now() WHERE id = ANY(@ids::uuid[]);

-- name: SetBriefing :exec
UPDATE executions SET briefed = @briefed, seen = @seen, last_used_at = now(),
    task_version_seen = coalesce(sqlc.narg(task_version_seen), task_version_seen)
WHERE id = @id;

-- name: AddSeen :exec
UPDATE executions SET seen = seen || @seen::jsonb WHERE id = @id;

-- name: AddLoadedSkill :exec
UPDATE executions SET loaded_skills = array_append(array_remove(loaded_skills, @skill::text), @skill::text) WHERE id = @id;

-- name: LiveExecutionsOfThread :many
SELECT id FROM executions WHERE thread_ref = $1 AND ended_at IS NULL;

-- name: LiveExecutionsInWorktree :many
SELECT id, thread_ref FROM executions WHERE worktree = $1 AND ended_at IS NULL;

-- name: ExecutionsOfEndedGrants :many
SELECT e.id FROM grants g JOIN executions e ON e.grant_id = g.id WHERE g.ended_at IS NOT NULL AND e.ended_at IS NULL;

-- name: ExecutionsOutsideGrant :many
SELECT e.id FROM grants g JOIN executions e ON e.grant_id = g.id
WHERE g.id = $1 AND e.ended_at IS NULL AND e.project_ref <> ALL(g.project_refs);

-- name: IdleExecutions :many
SELECT e.id FROM executions e
WHERE e.ended_at IS NULL AND e.last_used_at < $1
  AND NOT EXISTS (SELECT FROM commands c WHERE c.execution_id = e.id AND c.ending IS NULL);

-- name: EndExecutions :many
UPDATE executions SET ended_at = now() WHERE id = ANY(@ids::uuid[]) AND ended_at IS NULL RETURNING thread_ref;

-- name: ExecutionsToRelease :many
SELECT e.id FROM executions e JOIN projects p ON p.ref = e.project_ref
WHERE e.ended_at IS NOT NULL AND NOT e.released AND p.runner = $1 LIMIT 1000;

-- name: ReleaseExecutions :exec
WITH history AS (UPDATE operations SET payload = NULL WHERE execution_id = ANY(@ids::uuid[]) AND payload IS NOT NULL)
UPDATE executions SET released = true, seen = '{}' WHERE executions.id = ANY(@ids::uuid[]);

-- name: ExecutionsNotLive :many
SELECT held::text FROM unnest(@ids::uuid[]) held WHERE NOT EXISTS (SELECT FROM executions e WHERE e.id = held AND e.ended_at IS NULL);

-- name: DeleteEndedExecutions :exec
-- Taking a chat back needs one of its executions, and its steps are kept for 8 days.
DELETE FROM executions
WHERE ended_at < @before::timestamptz AND (work_id IS NULL OR ended_at < now() - interval '8 days');

-- name: CountExecutions :one
SELECT count(*) FILTER (WHERE ended_at IS NULL) AS live,
       count(*) FILTER (WHERE ended_at IS NOT NULL AND NOT released) AS ending,
       (SELECT count(*) FROM commands WHERE ending IS NULL) AS commands,
       (SELECT count(*) FROM operations WHERE phase = 'pending') AS pending
FROM executions;

-- name: BeginOperation :one
INSERT INTO operations (namespace, operation_id, kind, digest, phase, project_ref, execution_id, attempt, runner_store, payload, receipt)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
ON CONFLICT (namespace, operation_id) DO NOTHING RETURNING id, created_at;

-- name: FindOperation :one
SELECT * FROM operations WHERE namespace = $1 AND operation_id = $2;

-- name: FinishOperation :execrows
UPDATE operations SET phase = $2, receipt = $3 WHERE id = $1 AND phase = 'pending';

-- name: FreeOperation :exec
DELETE FROM operations WHERE id = $1 AND phase = 'pending';

-- name: PendingOperations :many
SELECT o.namespace, o.operation_id, o.kind, o.created_at FROM operations o JOIN projects p ON p.ref = o.project_ref
WHERE o.phase = 'pending' AND p.runner = $1 ORDER BY o.id;

-- name: DeleteExpiredOperations :exec
DELETE FROM operations WHERE execution_id IS NULL AND created_at < $1 AND phase <> 'pending';

-- name: HistorySize :one
SELECT count(*) AS patches, coalesce(sum(octet_length(payload)), 0)::bigint AS bytes
FROM operations WHERE execution_id = @execution_id::uuid AND kind = 'apply_patch';

-- name: PatchHistory :many
SELECT id, receipt, coalesce(octet_length(payload), 0)::bigint AS bytes FROM operations
WHERE execution_id = @execution_id::uuid AND kind = 'apply_patch' AND phase = 'committed' AND id <= @last_id ORDER BY id;

-- name: PatchText :one
SELECT substring(payload FROM @start::integer FOR @length::integer)::bytea FROM operations WHERE id = @id;

-- name: RecentPatches :many
SELECT o.id, o.receipt, o.created_at, sqlc.embed(p), coalesce(e.work_id, 0)::bigint AS work_id
FROM operations o JOIN projects p ON p.ref = o.project_ref JOIN executions e ON e.id = o.execution_id
WHERE o.kind = 'apply_patch' AND o.phase = 'committed' AND o.id < @before_id ORDER BY o.id DESC LIMIT @max_rows;

-- name: PatchByID :one
SELECT attempt, execution_id::uuid AS execution_id, receipt, created_at FROM operations
WHERE id = $1 AND kind = 'apply_patch' AND phase = 'committed';

-- name: CreateCommand :exec
INSERT INTO commands (session, execution_id) VALUES ($1, $2);

-- name: EndCommand :execrows
UPDATE commands SET ending = $2 WHERE session = $1 AND ending IS NULL;

-- name: CommandEnding :one
SELECT ending FROM commands WHERE session = $1 AND execution_id = $2 AND ending IS NOT NULL;

-- name: RunningCommands :many
SELECT c.session, c.execution_id, e.thread_ref FROM commands c
JOIN executions e ON e.id = c.execution_id JOIN projects p ON p.ref = e.project_ref
WHERE c.ending IS NULL AND p.runner = $1;

-- name: PhaseInChat :one
SELECT o.phase FROM chats c JOIN operations o ON o.namespace = c.execution_id::text WHERE c.key = $1 AND o.operation_id = $2;

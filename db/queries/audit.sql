-- name: InsertAuditEntry :exec
INSERT INTO audit_entries (happened_at, event, grant_id, project, runner, paths, outcome, command, detail, duration_ms)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10);

-- name: CopyAuditEntries :copyfrom
INSERT INTO audit_entries (happened_at, event, grant_id, project, runner, paths, outcome, command, detail, duration_ms)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10);

-- name: ListAuditEntries :many
SELECT * FROM audit_entries
WHERE happened_at >= @since
  AND (happened_at, id) < (@before_time::timestamptz, @before_id::bigint)
  AND @event::text IN ('', event)
  AND @project::text IN ('', project)
  AND starts_with(grant_id, @grant_prefix::text)
  AND (NOT @failed::boolean OR outcome <> 'ok')
ORDER BY happened_at DESC, id DESC
LIMIT @most::bigint;

-- name: TrimAuditEntries :exec
DELETE FROM audit_entries
WHERE id <= (SELECT id FROM audit_entries ORDER BY id DESC OFFSET @kept::bigint LIMIT 1);

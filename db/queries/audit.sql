-- name: InsertAuditEntry :exec
INSERT INTO audit_entries
    (happened_at, event, grant_id, project, runner, paths, outcome, command, detail, duration_ms, work_id, session)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12);

-- name: CopyAuditEntries :copyfrom
INSERT INTO audit_entries
    (happened_at, event, grant_id, project, runner, paths, outcome, command, detail, duration_ms, work_id, session)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12);

-- name: ListAuditEntries :many
SELECT * FROM audit_entries
WHERE happened_at >= @since
  AND (happened_at, id) < (@before_time::timestamptz, @before_id::bigint)
  AND @event::text IN ('', event)
  AND @project::text IN ('', project)
  AND starts_with(grant_id, @grant_prefix::text)
  AND (NOT @failed::boolean OR outcome <> 'ok' OR ending IS NOT NULL AND NOT ending @> '{"exitCode": 0}')
ORDER BY happened_at DESC, id DESC
LIMIT @most::bigint;

-- name: TrimAuditEntries :exec
DELETE FROM audit_entries
WHERE id <= (SELECT id FROM audit_entries ORDER BY id DESC OFFSET @kept::bigint LIMIT 1);

-- name: AuditEntriesOfWork :many
SELECT * FROM audit_entries
WHERE work_id = @work_id AND work_id <> 0 AND happened_at >= @since AND happened_at < @before
ORDER BY happened_at DESC, id DESC LIMIT @most::bigint;

-- name: SetAuditEnding :exec
UPDATE audit_entries SET ending = @ending WHERE session = @session AND session <> 0;

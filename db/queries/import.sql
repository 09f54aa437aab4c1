-- name: ImportOAuthClient :execrows
INSERT INTO oauth_clients (id, name, redirect_uris, secret_hash, approved, created_at) VALUES ($1, $2, $3, $4, true, $5)
ON CONFLICT (id) DO NOTHING;

-- name: CountTasks :one
SELECT count(*) FROM tasks WHERE project_ref = $1 AND status = $2;

-- name: LockImports :exec
SELECT pg_advisory_xact_lock(hashtext('devspace import'), 0);

-- name: ImportAuditEntries :execrows
-- Their ids are below all others, so that the sweep removes them before any entry of this server's.
-- An entry is known by its time and by the start of its detail, up to the colon.
INSERT INTO audit_entries (id, happened_at, event, grant_id, project, runner, paths, outcome, command, detail, duration_ms)
OVERRIDING SYSTEM VALUE
SELECT (SELECT least(min(a.id), 0) FROM audit_entries a) - row_number() OVER (ORDER BY n.happened_at DESC),
       n.happened_at, n.event, '', '', '', '{}', n.outcome, '', n.detail, 0
FROM (SELECT unnest(@times::timestamptz[]) AS happened_at, unnest(@events::text[]) AS event,
             unnest(@outcomes::text[]) AS outcome, unnest(@details::text[]) AS detail) n
WHERE NOT EXISTS (SELECT FROM audit_entries e WHERE e.happened_at = n.happened_at
                  AND split_part(e.detail, ':', 1) = split_part(n.detail, ':', 1));

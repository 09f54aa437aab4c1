-- name: ExecutionOrigin :one
SELECT p.path, coalesce(w.id, 0)::bigint AS work_id, coalesce(w.chat, '')::text AS chat
FROM executions e JOIN projects p ON p.ref = e.project_ref LEFT JOIN chat_work w ON w.id = e.work_id WHERE e.id = $1;

-- name: AnyExecution :one
SELECT EXISTS (SELECT FROM executions);

-- name: AuditEvents :many
SELECT DISTINCT event FROM audit_entries ORDER BY event;

-- name: AuditProjects :many
SELECT DISTINCT project FROM audit_entries WHERE project <> '' ORDER BY project;

-- name: KnownProjects :many
SELECT sqlc.embed(p),
       (SELECT count(*) FROM tasks t WHERE t.project_ref = p.ref AND t.status = 'resumable') AS tasks,
       (SELECT count(*) FROM chat_work w WHERE w.project_ref = p.ref) AS chats
FROM projects p ORDER BY p.path, p.runner;

-- name: AuditGrants :many
SELECT DISTINCT grant_id FROM audit_entries WHERE grant_id <> '' ORDER BY grant_id;

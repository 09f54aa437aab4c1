-- name: ExecutionOrigin :one
SELECT p.path, coalesce((SELECT min(c.key) FROM chats c WHERE c.execution_id = e.id), '')::text AS chat
FROM executions e JOIN projects p ON p.ref = e.project_ref WHERE e.id = $1;

-- name: AnyExecution :one
SELECT EXISTS (SELECT FROM executions);

-- name: AuditEvents :many
SELECT DISTINCT event FROM audit_entries ORDER BY event;

-- name: AuditProjects :many
SELECT DISTINCT project FROM audit_entries WHERE project <> '' ORDER BY project;

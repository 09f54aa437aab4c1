-- name: LiveChats :many
SELECT p.runner, p.path, t.title, count(*) OVER () AS total,
       (SELECT count(*) FROM commands c WHERE c.execution_id = e.id AND c.ending IS NULL) AS running
FROM executions e JOIN projects p ON p.ref = e.project_ref JOIN threads t ON t.ref = e.thread_ref
WHERE e.ended_at IS NULL AND EXISTS (SELECT FROM chats WHERE chats.execution_id = e.id)
ORDER BY running DESC, greatest(e.last_used_at, t.updated_at) DESC
LIMIT @most::bigint;

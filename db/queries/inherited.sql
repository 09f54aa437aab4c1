-- The live executions that the same Actor and grant have on this one's Task.
-- name: OtherExecutionsOfTask :many
SELECT other.id FROM executions own
JOIN threads own_thread ON own_thread.ref = own.thread_ref
JOIN executions other ON other.grant_id = own.grant_id AND other.task_ref = own.task_ref AND other.id <> own.id
JOIN threads other_thread ON other_thread.ref = other.thread_ref AND other_thread.actor = own_thread.actor
WHERE own.id = $1 AND other.ended_at IS NULL;

-- name: InheritCommands :exec
INSERT INTO inherited_commands (execution_id, session)
SELECT @execution_id, c.session FROM commands c WHERE c.session = ANY(@sessions::bigint[]) ON CONFLICT DO NOTHING;

-- name: InheritedCommands :many
SELECT c.execution_id, c.session FROM inherited_commands i JOIN commands c USING (session) WHERE i.execution_id = $1;

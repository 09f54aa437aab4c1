-- A transaction changes chat_work after Threads, so that no two wait for each other.

-- name: StartChatWork :one
WITH work AS (
    INSERT INTO chat_work (chat, project_ref, worktree, task_ref, title)
    SELECT @chat, e.project_ref, e.worktree, e.task_ref, coalesce(t.title, '')
    FROM executions e LEFT JOIN tasks t ON t.ref = e.task_ref WHERE e.id = @execution_id
    ON CONFLICT (chat, project_ref, coalesce(worktree::text, '')) DO UPDATE
    SET active_at = now(), task_ref = coalesce(excluded.task_ref, chat_work.task_ref),
        title = coalesce(nullif(excluded.title, ''), chat_work.title)
    RETURNING chat_work.id)
UPDATE executions SET work_id = (SELECT id FROM work) WHERE executions.id = @execution_id RETURNING work_id;

-- name: TouchChatWork :exec
UPDATE chat_work w SET active_at = now(), last_ending = coalesce(sqlc.narg(ending)::jsonb, w.last_ending),
    task_ref = coalesce(sqlc.narg(task_ref), w.task_ref), title = coalesce(sqlc.narg(title), w.title)
WHERE w.id = (SELECT e.work_id FROM executions e WHERE e.id = @execution_id);

-- name: CountChatWork :exec
UPDATE chat_work SET counted_at = $2, files = $3, additions = $4, removals = $5, first_path = $6, tests = $7 WHERE id = $1;

-- name: ListChatWork :many
SELECT sqlc.embed(w), sqlc.embed(p), now()::timestamptz AS read_at,
       coalesce(t.branch, '')::text AS branch, coalesce(t.state, '')::text AS worktree_state,
       coalesce(t.gone, false)::boolean AS worktree_gone,
       coalesce(NOT t.gone AND t.checked_at < greatest(w.active_at, now() - interval '30 seconds'), false)::boolean
           AS worktree_stale,
       -- A command's step may be recorded a few seconds after its exit.
       (w.counted_at < w.active_at + interval '6 seconds')::boolean AS totals_stale,
       EXISTS (SELECT FROM paused_chats c WHERE c.chat = w.chat) AS paused,
       EXISTS (SELECT FROM executions e JOIN commands c ON c.execution_id = e.id
               WHERE e.work_id = w.id AND c.ending IS NULL) AS running,
       array(SELECT e.id::text FROM executions e WHERE e.work_id = w.id AND NOT e.released)::text[] AS executions
FROM chat_work w JOIN projects p ON p.ref = w.project_ref LEFT JOIN worktrees t ON t.id = w.worktree
WHERE w.id = ANY(@ids::bigint[])
ORDER BY w.active_at DESC, w.id DESC;

-- name: PageOfChatWork :many
SELECT id FROM chat_work
WHERE (active_at, id) < (@before_time::timestamptz, @before_id::bigint) AND @project_ref::text IN ('', project_ref)
ORDER BY active_at DESC, id DESC LIMIT @most::bigint;

-- name: UncountedChatWork :many
SELECT id FROM chat_work WHERE counted_at < active_at + interval '6 seconds' ORDER BY active_at DESC LIMIT 200;

-- name: LatestExecutionOfWork :one
SELECT id FROM executions WHERE work_id = @work_id::bigint ORDER BY ended_at DESC NULLS FIRST, last_used_at DESC LIMIT 1;

-- name: CommandEndings :many
SELECT session, ending FROM commands WHERE session = ANY(@sessions::bigint[]) AND ending IS NOT NULL;

-- name: DeleteOldHistory :exec
WITH events AS (DELETE FROM thread_events WHERE thread_events.created_at < @before),
     notices AS (DELETE FROM chat_notices WHERE chat_notices.created_at < @before)
DELETE FROM chat_work w
WHERE w.active_at < @before AND NOT EXISTS (SELECT FROM executions e WHERE e.work_id = w.id);

-- name: PauseChat :execrows
INSERT INTO paused_chats (chat) VALUES ($1) ON CONFLICT DO NOTHING;

-- name: UnpauseChat :execrows
DELETE FROM paused_chats WHERE chat = $1;

-- name: ChatIsPaused :one
SELECT EXISTS (SELECT FROM paused_chats WHERE chat = $1);

-- name: AddChatNotice :one
INSERT INTO chat_notices (chat, message) VALUES ($1, $2) RETURNING id;

-- name: ChatsWithNotices :many
SELECT DISTINCT chat FROM chat_notices;

-- name: ChatNotices :many
SELECT id, message FROM chat_notices WHERE chat = $1 ORDER BY id;

-- name: DeleteChatNotices :exec
DELETE FROM chat_notices WHERE id = ANY(@ids::bigint[]);

-- name: UseWorktree :exec
INSERT INTO worktrees (id, project_ref) VALUES ($1, $2)
ON CONFLICT (id) DO UPDATE SET gone = false, state = '', checked_at = 'epoch';

-- name: SetWorktreeState :exec
UPDATE worktrees SET branch = $2, state = $3, gone = $4, checked_at = now() WHERE id = $1;

-- name: WorktreesByID :many
SELECT sqlc.embed(t), sqlc.embed(p), coalesce(w.id, 0)::bigint AS work_id, coalesce(w.title, '')::text AS title,
       coalesce(w.files, 0)::integer AS files, coalesce(w.first_path, '')::text AS first_path,
       greatest(w.active_at, (SELECT max(h.updated_at) FROM threads h WHERE h.worktree = t.id),
                (SELECT max(e.last_used_at) FROM executions e WHERE e.worktree = t.id), 'epoch')::timestamptz AS active_at,
       -- A Task that is no longer stored was completed, or deleted by the Owner.
       (EXISTS (SELECT FROM threads h WHERE h.worktree = t.id AND h.task_ref IS NOT NULL) AND
        NOT EXISTS (SELECT FROM tasks k WHERE k.worktree = t.id AND k.status = 'resumable'))::boolean AS task_done
FROM worktrees t JOIN projects p ON p.ref = t.project_ref
LEFT JOIN chat_work w
    ON w.id = (SELECT l.id FROM chat_work l WHERE l.worktree = t.id ORDER BY l.active_at DESC LIMIT 1)
WHERE t.id = ANY(@ids::uuid[]);

-- name: ChatsInWorktree :many
SELECT chat FROM chat_work WHERE worktree = @worktree::uuid;

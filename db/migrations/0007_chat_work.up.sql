-- What the runner last said of a managed worktree, so that lists need not ask again.
CREATE TABLE worktrees (
    id          uuid PRIMARY KEY,
    project_ref text NOT NULL REFERENCES projects,
    branch      text NOT NULL DEFAULT '',
    state       text NOT NULL DEFAULT '',
    -- Whether its folder and its branch are both gone, so that the state is final.
    gone        boolean NOT NULL DEFAULT false,
    checked_at  timestamptz NOT NULL DEFAULT 'epoch'
);
INSERT INTO worktrees (id, project_ref)
SELECT DISTINCT ON (worktree) worktree, project_ref FROM threads WHERE worktree IS NOT NULL;

-- One chat's work on one checkout, as the Owner lists it. It outlives the chat's executions.
CREATE TABLE chat_work (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    chat        text NOT NULL,
    project_ref text NOT NULL REFERENCES projects,
    worktree    uuid REFERENCES worktrees,
    task_ref    text,
    title       text NOT NULL DEFAULT '',
    started_at  timestamptz NOT NULL DEFAULT now(),
    active_at   timestamptz NOT NULL DEFAULT now(),
    last_ending jsonb,
    -- Whether it patched or ran anything before steps were kept.
    predates_steps boolean NOT NULL DEFAULT false,
    -- Totals of its steps, as the runner gave them at counted_at. They stay after the steps have expired.
    counted_at  timestamptz NOT NULL DEFAULT 'epoch',
    files       integer NOT NULL DEFAULT 0,
    additions   integer NOT NULL DEFAULT 0,
    removals    integer NOT NULL DEFAULT 0,
    first_path  text NOT NULL DEFAULT '',
    tests       text NOT NULL DEFAULT ''
);
CREATE UNIQUE INDEX chat_work_of_checkout ON chat_work (chat, project_ref, coalesce(worktree::text, ''));
CREATE INDEX chat_work_by_time ON chat_work (active_at, id);
CREATE INDEX chat_work_in_worktree ON chat_work (worktree) WHERE worktree IS NOT NULL;

ALTER TABLE executions ADD COLUMN work_id bigint REFERENCES chat_work ON DELETE SET NULL;
CREATE INDEX executions_of_work ON executions (work_id);

INSERT INTO chat_work (chat, project_ref, worktree, task_ref, title, started_at, active_at, predates_steps)
SELECT c.key, e.project_ref, e.worktree, e.task_ref, CASE WHEN e.task_ref IS NULL THEN '' ELSE t.title END,
       least(e.last_used_at, t.updated_at), t.updated_at,
       EXISTS (SELECT FROM operations o WHERE o.execution_id = e.id AND o.kind IN ('apply_patch', 'exec_command'))
FROM chats c JOIN executions e ON e.id = c.execution_id JOIN threads t ON t.ref = e.thread_ref;
UPDATE executions e SET work_id = w.id FROM chats c JOIN chat_work w ON w.chat = c.key WHERE c.execution_id = e.id;

CREATE TABLE paused_chats (
    chat text PRIMARY KEY
);

-- What the Owner did to a chat, until the chat has been told.
CREATE TABLE chat_notices (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    chat       text NOT NULL,
    message    text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX chat_notices_of_chat ON chat_notices (chat, id);

CREATE INDEX threads_in_worktree ON threads (worktree) WHERE worktree IS NOT NULL;
CREATE INDEX thread_events_by_time ON thread_events (created_at);

-- work_id and session are 0 where there is none. ending is how the session's command ended.
ALTER TABLE audit_entries
    ADD COLUMN work_id bigint NOT NULL DEFAULT 0,
    ADD COLUMN session bigint NOT NULL DEFAULT 0,
    ADD COLUMN ending jsonb;
CREATE INDEX audit_entries_of_work ON audit_entries (work_id, happened_at) WHERE work_id <> 0;
CREATE INDEX audit_entries_of_session ON audit_entries (session) WHERE session <> 0;

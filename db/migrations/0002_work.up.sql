CREATE TABLE tasks (
    ref         text PRIMARY KEY,
    project_ref text NOT NULL REFERENCES projects,
    title       text NOT NULL,
    progress    text NOT NULL,
    status      text NOT NULL CHECK (status IN ('resumable', 'completed')),
    version     integer NOT NULL,
    worktree    uuid,
    updated_at  timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX tasks_of_project ON tasks (project_ref, status, updated_at DESC);

-- task_ref has no foreign key here or in executions: both outlive a completed Task's record.
CREATE TABLE threads (
    ref           text PRIMARY KEY,
    actor         text NOT NULL,
    project_ref   text NOT NULL REFERENCES projects,
    task_ref      text,
    worktree      uuid,
    title         text NOT NULL,
    status        text NOT NULL DEFAULT 'active' CHECK (status IN ('active', 'paused', 'archived', 'completed', 'closed')),
    version       integer NOT NULL DEFAULT 1,
    last_sequence bigint NOT NULL DEFAULT 0,
    checkpoint    jsonb,
    updated_at    timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX threads_of_actor ON threads (actor, project_ref);
CREATE INDEX threads_of_task ON threads (task_ref) WHERE task_ref IS NOT NULL;

CREATE TABLE thread_events (
    thread_ref text NOT NULL REFERENCES threads ON DELETE CASCADE,
    sequence   bigint NOT NULL,
    type       text NOT NULL,
    payload    jsonb NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (thread_ref, sequence)
);

CREATE TABLE executions (
    id             uuid PRIMARY KEY,
    grant_id       uuid NOT NULL REFERENCES grants ON DELETE CASCADE,
    project_ref    text NOT NULL REFERENCES projects,
    thread_ref     text NOT NULL REFERENCES threads,
    task_ref       text,
    worktree       uuid,
    -- Whether the last page of root instructions was delivered, and the hash of each delivered file.
    briefed        boolean NOT NULL DEFAULT false,
    seen           jsonb NOT NULL DEFAULT '{}',
    loaded_skills  text[] NOT NULL DEFAULT '{}',
    last_used_at   timestamptz NOT NULL DEFAULT now(),
    ended_at       timestamptz,
    -- Whether its runner has confirmed that nothing of it is left.
    released       boolean NOT NULL DEFAULT false
);
CREATE INDEX executions_of_grant ON executions (grant_id);
CREATE INDEX executions_of_thread ON executions (thread_ref);
CREATE INDEX executions_in_worktree ON executions (worktree) WHERE worktree IS NOT NULL;
CREATE INDEX executions_to_release ON executions (project_ref) WHERE ended_at IS NOT NULL AND NOT released;

CREATE TABLE chats (
    key          text PRIMARY KEY,
    execution_id uuid NOT NULL REFERENCES executions ON DELETE CASCADE
);
CREATE INDEX chats_of_execution ON chats (execution_id);

-- A command's sessionId is the id of the operation that started it.
CREATE TABLE operations (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    namespace    text NOT NULL,
    operation_id text NOT NULL,
    kind         text NOT NULL,
    digest       bytea NOT NULL,
    phase        text NOT NULL CHECK (phase IN ('pending', 'committed', 'outcome_unknown')),
    project_ref  text NOT NULL REFERENCES projects,
    execution_id uuid REFERENCES executions ON DELETE CASCADE,
    attempt      uuid NOT NULL,
    runner_store text NOT NULL,
    -- Bytes, since text and jsonb refuse NUL. The payload is a patch, or a command's text for the audit trail.
    payload      bytea,
    receipt      bytea,
    created_at   timestamptz NOT NULL DEFAULT now(),
    UNIQUE (namespace, operation_id)
);
CREATE INDEX operations_of_execution ON operations (execution_id, kind, id);
CREATE INDEX operations_pending ON operations (id) WHERE phase = 'pending';
CREATE INDEX operations_patches ON operations (id) WHERE kind = 'apply_patch';
CREATE INDEX operations_expiring ON operations (created_at) WHERE execution_id IS NULL;

CREATE TABLE commands (
    session      bigint PRIMARY KEY,
    execution_id uuid NOT NULL REFERENCES executions ON DELETE CASCADE,
    ending       jsonb
);
CREATE INDEX commands_of_execution ON commands (execution_id);
CREATE INDEX commands_running ON commands (session) WHERE ending IS NULL;

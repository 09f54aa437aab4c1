CREATE TABLE runners (
    name       text PRIMARY KEY,
    token_hash bytea NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE projects (
    ref    text PRIMARY KEY,
    runner text NOT NULL,
    path   text NOT NULL,
    UNIQUE (runner, path)
);

CREATE TABLE grants (
    id           uuid PRIMARY KEY,
    scopes       text[] NOT NULL,
    project_refs text[] NOT NULL,
    created_at   timestamptz NOT NULL DEFAULT now(),
    ended_at     timestamptz
);

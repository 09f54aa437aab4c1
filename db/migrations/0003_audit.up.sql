-- No foreign keys: an entry outlives what it names.
CREATE TABLE audit_entries (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    happened_at timestamptz NOT NULL,
    event       text NOT NULL,
    grant_id    text NOT NULL,
    project     text NOT NULL,
    runner      text NOT NULL,
    paths       text[] NOT NULL,
    outcome     text NOT NULL,
    command     text NOT NULL,
    detail      text NOT NULL,
    duration_ms bigint NOT NULL
);
CREATE INDEX audit_entries_by_time ON audit_entries (happened_at, id);

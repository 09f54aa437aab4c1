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

CREATE TABLE oauth_clients (
    id            text PRIMARY KEY,
    name          text NOT NULL,
    redirect_uris text[] NOT NULL,
    -- NULL for a public client.
    secret_hash   bytea,
    approved      boolean NOT NULL DEFAULT false,
    created_at    timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX oauth_clients_unapproved ON oauth_clients (created_at) WHERE NOT approved;

-- The defaults make a grant that no token can use.
CREATE TABLE grants (
    id            uuid PRIMARY KEY,
    scopes        text[] NOT NULL,
    project_refs  text[] NOT NULL,
    created_at    timestamptz NOT NULL DEFAULT now(),
    ended_at      timestamptz,
    client_id     text REFERENCES oauth_clients,
    redirect_host text NOT NULL DEFAULT '',
    resource      text NOT NULL DEFAULT '',
    epoch         text NOT NULL DEFAULT '',
    -- Whether its code has been exchanged.
    redeemed      boolean NOT NULL DEFAULT false,
    -- When its code expires, and after the exchange its newest refresh token.
    expires_at    timestamptz NOT NULL DEFAULT now(),
    last_used_at  timestamptz
);

CREATE TABLE oauth_tokens (
    hash           text PRIMARY KEY,
    kind           text NOT NULL CHECK (kind IN ('code', 'access', 'refresh')),
    grant_id       uuid NOT NULL REFERENCES grants ON DELETE CASCADE,
    -- Read for access tokens, which a client may narrow. The others stand for the whole grant.
    scopes         text[] NOT NULL,
    expires_at     timestamptz NOT NULL,
    -- A refresh token's first use.
    spent_at       timestamptz,
    -- What a code's exchange must match.
    redirect_uri   text NOT NULL,
    code_challenge text NOT NULL
);
CREATE INDEX oauth_tokens_grant ON oauth_tokens (grant_id);

-- Whichever process ends a grant, the server hears of it.
CREATE FUNCTION announce_ended_grant() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('devspace_grants', '');
    RETURN NULL;
END
$$;

CREATE TRIGGER grant_ended AFTER UPDATE OF ended_at ON grants
    FOR EACH ROW WHEN (OLD.ended_at IS NULL AND NEW.ended_at IS NOT NULL)
    EXECUTE FUNCTION announce_ended_grant();

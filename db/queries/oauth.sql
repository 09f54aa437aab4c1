-- name: CreateOAuthClient :exec
INSERT INTO oauth_clients (id, name, redirect_uris, secret_hash) VALUES ($1, $2, $3, $4);

-- name: GetOAuthClient :one
SELECT name, redirect_uris, secret_hash FROM oauth_clients WHERE id = $1;

-- name: ApproveOAuthClient :exec
UPDATE oauth_clients SET approved = true WHERE id = $1;

-- name: ForgetUnapprovedClients :exec
DELETE FROM oauth_clients c
WHERE NOT c.approved AND (c.created_at < @registered_before OR c.id IN (
    SELECT n.id FROM oauth_clients n WHERE NOT n.approved ORDER BY n.created_at DESC OFFSET @keep::int));

-- name: ApproveProject :one
INSERT INTO projects (ref, runner, path) VALUES ($1, $2, $3)
ON CONFLICT (runner, path) DO UPDATE SET path = excluded.path
RETURNING ref;

-- name: ApproveGrant :execrows
-- A form that is sent twice makes one grant, and changes nothing once a client holds its tokens.
INSERT INTO grants (id, scopes, project_refs, client_id, redirect_host, resource, epoch, expires_at, hide_secrets)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
ON CONFLICT (id) DO UPDATE
SET scopes = excluded.scopes, project_refs = excluded.project_refs, expires_at = excluded.expires_at,
    hide_secrets = excluded.hide_secrets
WHERE NOT grants.redeemed AND grants.ended_at IS NULL;

-- name: RedeemGrant :execrows
UPDATE grants SET redeemed = true
WHERE NOT redeemed AND id = (SELECT grant_id FROM oauth_tokens WHERE hash = $1);

-- name: ExtendGrant :exec
UPDATE grants SET expires_at = $2 WHERE id = $1;

-- name: TouchGrant :exec
UPDATE grants SET last_used_at = now() WHERE id = $1;

-- name: EndGrant :execrows
UPDATE grants SET ended_at = now() WHERE id = $1 AND ended_at IS NULL;

-- name: EndAllGrants :execrows
UPDATE grants SET ended_at = now() WHERE ended_at IS NULL;

-- name: EndLapsedGrants :many
UPDATE grants SET ended_at = now()
WHERE ended_at IS NULL AND (expires_at <= now() OR epoch <> $1)
RETURNING id, epoch;

-- name: DeleteEndedGrants :exec
DELETE FROM grants WHERE ended_at < @ended_before::timestamptz;

-- name: ListLiveGrants :many
SELECT g.id, coalesce(c.name, '') AS client_name, g.redirect_host, g.resource, g.scopes, g.created_at, g.last_used_at,
       g.hide_secrets, g.epoch, g.expires_at,
       (SELECT coalesce(jsonb_agg(p ORDER BY p.path, p.runner), '[]') FROM projects p
        WHERE p.ref = ANY (g.project_refs))::jsonb AS projects
FROM grants g LEFT JOIN oauth_clients c ON c.id = g.client_id
WHERE g.ended_at IS NULL
ORDER BY g.created_at DESC;

-- name: CreateOAuthToken :exec
INSERT INTO oauth_tokens (hash, kind, grant_id, scopes, expires_at, redirect_uri, code_challenge)
VALUES ($1, $2, $3, $4, $5, $6, $7);

-- name: GetOAuthToken :one
SELECT t.kind, t.grant_id, t.redirect_uri, t.code_challenge, g.client_id, g.scopes, g.redeemed, g.resource,
       coalesce(t.spent_at <= now() - make_interval(secs => @grace_seconds::float8), false)::boolean AS past_grace
FROM oauth_tokens t JOIN grants g ON g.id = t.grant_id
WHERE t.hash = @hash AND t.expires_at > now() AND g.ended_at IS NULL AND g.epoch = @epoch;

-- name: GetBearer :one
-- The Owner may have taken scopes from the grant since the token was issued.
SELECT g.id, array(SELECT s FROM unnest(t.scopes) s WHERE s = ANY(g.scopes))::text[] AS scopes,
       g.project_refs, g.redirect_host, g.hide_secrets,
       coalesce(g.last_used_at < now() - interval '1 minute', true)::boolean AS touch
FROM oauth_tokens t JOIN grants g ON g.id = t.grant_id
WHERE t.hash = @hash AND t.kind = 'access' AND t.expires_at > now()
  AND g.ended_at IS NULL AND g.expires_at > now() AND g.epoch = @epoch AND g.resource = @resource;

-- name: SpendRefreshToken :execrows
-- The grace runs from the first use, so that reuse cannot stretch it.
UPDATE oauth_tokens SET spent_at = coalesce(spent_at, now())
WHERE hash = @hash
  AND (spent_at IS NULL OR spent_at > clock_timestamp() - make_interval(secs => @grace_seconds::float8));

-- name: DeleteOAuthToken :exec
DELETE FROM oauth_tokens WHERE hash = $1;

-- name: DeleteDeadOAuthTokens :exec
DELETE FROM oauth_tokens
WHERE oauth_tokens.expires_at <= now() OR grant_id IN (SELECT id FROM grants WHERE ended_at IS NOT NULL);

-- name: LockLiveGrant :one
SELECT scopes, project_refs FROM grants WHERE id = $1 AND ended_at IS NULL FOR NO KEY UPDATE;

-- name: EditGrant :exec
UPDATE grants SET scopes = $2, project_refs = $3 WHERE id = $1;

-- name: LastGrantOfClient :one
SELECT id, project_refs, created_at, (ended_at IS NULL)::boolean AS live FROM grants
WHERE client_id = @client_id::text AND redeemed ORDER BY created_at DESC LIMIT 1;

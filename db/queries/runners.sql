-- name: ListRunners :many
SELECT * FROM runners ORDER BY name;

-- name: RunnerByToken :one
SELECT name FROM runners WHERE token_hash = $1;

-- name: PairRunner :exec
INSERT INTO runners (name, token_hash) VALUES ($1, $2)
ON CONFLICT (name) DO UPDATE SET token_hash = excluded.token_hash, created_at = now();

-- name: RevokeRunner :execrows
DELETE FROM runners WHERE name = $1;

-- name: AnnounceRevocation :exec
SELECT pg_notify('devspace_grants', '');

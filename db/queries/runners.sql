-- name: ListRunners :many
SELECT name, created_at FROM runners ORDER BY name;

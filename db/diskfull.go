package db

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"

	"devspace/runner/api/disk"
)

const diskFullCode = "53100" // disk_full

// DiskFull says whether a failure comes from a full disk: Postgres said so, or the
// private Postgres is down while its disk is full, or one of our own writes found no room.
func DiskFull(err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.Code == diskFullCode || disk.IsFull(err)
}

// unreachable returns ErrUnreachable, joined with ENOSPC if the private Postgres has no room:
// Postgres stops when it cannot write its log, and cannot start again until there is space.
func (o Options) unreachable() error {
	if o.URL == "" {
		if space, err := disk.Measure(string(o.privateFolder())); err == nil && space.Full() {
			return fmt.Errorf("%w: %w", ErrUnreachable, syscall.ENOSPC)
		}
	}
	return ErrUnreachable
}

package db

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"

	"devspace/runner/api/disk"
)

// diskFullCode is Postgres's disk_full.
const diskFullCode = "53100"

// DiskFull says whether a failure comes from a full disk: Postgres said so, or the
// private Postgres is down while its disk is full, or one of our own writes found no room.
func DiskFull(err error) bool {
	answer, answered := errors.AsType[*pgconn.PgError](err)
	return answered && answer.Code == diskFullCode || disk.IsFull(err)
}

// unreachable is the error for a Postgres that is away. One that cannot write
// its log stops, and cannot start again until there is room.
func (o Options) unreachable() error {
	if o.URL == "" {
		if space, err := disk.Measure(string(o.private())); err == nil && space.Full() {
			return fmt.Errorf("%w: %w", ErrUnreachable, syscall.ENOSPC)
		}
	}
	return ErrUnreachable
}

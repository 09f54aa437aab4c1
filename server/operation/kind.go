// Package operation is the ledger that keeps a retried call from having its effect twice.
//
// An operation is a call with an operationId. If its effect is in Postgres, it is recorded in the same transaction
// (Once). If its effect is on a runner, it is recorded as pending before the runner hears of it, and only the runner
// can say how it ended (Perform). The ledger knows no particular effect: each one's owner registers a Kind.
package operation

import (
	"context"
	"time"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/server/audit"
	"devspace/server/core"
	"devspace/server/hub"
)

// Kind is what the ledger needs to know about one kind of effect. Only Name is required.
type Kind struct {
	// Name is stored with each operation and is part of its digest, so it never changes.
	Name string
	// Ordered makes the operations of one namespace wait for each other, and run in the order they came.
	Ordered bool
	// Recover finds out how a pending operation ended, after a crash or a lost answer. The default is AskRunner.
	Recover func(context.Context, *core.Env, Record) (api.Outcome, error)
	// RecoverAfter is how long the sweeper leaves a pending operation to its caller's retries.
	RecoverAfter time.Duration
	// OnCommit runs once, in the transaction that stores a runner's receipt. It may add to the audit entry.
	OnCommit func(context.Context, *store.Queries, Record, *audit.Entry) error
}

// Record is an operation with where it belongs. Execution is empty for one that belongs to none.
type Record struct {
	store.Operation
	Execution store.Execution
	Project   store.Project
}

// kinds is written only while packages are initialized.
var kinds = map[string]*Kind{}

// Register makes a Kind known, so that its pending operations can be recovered after a restart.
// Call it in the declaration of a package-level variable.
func Register(kind Kind) *Kind {
	if kinds[kind.Name] != nil {
		panic("two kinds of operation are named " + kind.Name)
	}
	kinds[kind.Name] = &kind
	return &kind
}

// kindNamed returns the defaults for an unknown name, which a later release may have stored.
func kindNamed(name string) *Kind {
	if kind := kinds[name]; kind != nil {
		return kind
	}
	return &Kind{Name: name}
}

// lockName names the lock that is held while an operation of this kind is worked on.
func (k *Kind) lockName(namespace, operationID string) string {
	if k.Ordered {
		return namespace
	}
	return namespace + "/" + operationID
}

// AskRunner returns what the runner's journal knows of an operation.
// If the runner has not heard of it, the runner also makes sure that it cannot arrive late and run.
func AskRunner(ctx context.Context, env *core.Env, op Record) (api.Outcome, error) {
	return hub.Call(ctx, env.Hub, op.Project.Runner, api.Resolve, op.attempt())
}

func (r Record) attempt() api.Attempt {
	return api.Attempt{ID: r.Attempt, Store: r.RunnerStore, IssuedAt: r.CreatedAt, Operation: r.OperationID}
}

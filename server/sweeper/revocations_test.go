package sweeper

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"devspace/db/dbtest"
	"devspace/server/core"
)

// As under compose, the pool's config is of no use without its hook.
func TestRevocationsAreHeardOnAConnectionFromThePool(t *testing.T) {
	config, err := pgxpool.ParseConfig(dbtest.URL(t))
	if err != nil {
		t.Fatal(err)
	}
	user := config.ConnConfig.User
	config.MaxConns, config.ConnConfig.User = 1, "nobody"
	config.BeforeConnect = func(_ context.Context, conn *pgx.ConnConfig) error { conn.User = user; return nil }
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	s := &Sweeper{Env: core.New(pool, nil, nil, nil, slog.New(slog.DiscardHandler))}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	var listening sync.WaitGroup
	defer listening.Wait()
	defer cancel()
	listening.Go(func() { s.listenForRevocations(ctx) })
	awaitRequest := func(after string) {
		select {
		case <-s.ReconcileRequests:
		case <-ctx.Done():
			t.Fatal("nothing was heard after " + after)
		}
	}
	awaitRequest("the start")
	if err := s.Queries.AnnounceRevocation(ctx); err != nil {
		t.Fatal(err)
	}
	awaitRequest("a revocation")
}

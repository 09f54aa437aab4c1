package main

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"devspace/db/store"
	"devspace/runner/api/disk"
	"devspace/server/audit"
	"devspace/server/config"
	"devspace/server/hub"
)

func runnerPairCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "pair NAME",
		Short: "Print a new token for the runner of that name, and end its earlier one",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withDatabase(cmd.Context(), func(settings *config.Settings, pool *pgxpool.Pool) error {
				token := hub.NewToken()
				if err := hub.Pair(cmd.Context(), pool, args[0], token); err != nil {
					return err
				}
				if _, err := fmt.Fprintln(cmd.OutOrStdout(), token); err != nil {
					return err
				}
				entry := audit.Entry{Event: "runner_paired", Runner: args[0], Detail: onCommandLine}
				return auditOwner(cmd.Context(), settings, pool, entry)
			})
		},
	}
}

func runnerListCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the paired runners",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withDatabase(cmd.Context(), func(_ *config.Settings, pool *pgxpool.Pool) error {
				runners, err := store.New(pool).ListRunners(cmd.Context())
				if err != nil {
					return err
				}
				rows := [][]string{{"NAME", "PAIRED"}}
				for _, runner := range runners {
					rows = append(rows, []string{runner.Name, runner.CreatedAt.Local().Format(time.DateTime)})
				}
				return printTable(cmd.OutOrStdout(), rows)
			})
		},
	}
}

func runnerRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke NAME",
		Short: "End a runner's token, which stops that runner and its commands",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withDatabase(cmd.Context(), func(settings *config.Settings, pool *pgxpool.Pool) error {
				if err := hub.Revoke(cmd.Context(), pool, args[0]); err != nil {
					return err
				}
				entry := audit.Entry{Event: "runner_revoked", Runner: args[0], Detail: onCommandLine}
				return auditOwner(cmd.Context(), settings, pool, entry)
			})
		},
	}
}

// pairComposeRunner leaves a working token in the file that compose's runner reads.
func pairComposeRunner(ctx context.Context, runners *hub.Hub, pool *pgxpool.Pool, tokenFile string) error {
	if token, err := readToken(tokenFile); err == nil {
		if known, err := runners.IsPaired(ctx, token); known || err != nil {
			return err
		}
	}
	token := hub.NewToken()
	if err := hub.Pair(ctx, pool, config.ComposeRunner, token); err != nil {
		return err
	}
	// The runner runs as another user, so the file is world-readable. Its folder's mode keeps it private.
	return disk.WriteFile(tokenFile, []byte(token+"\n"), 0o644)
}

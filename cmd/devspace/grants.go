package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"devspace/db/store"
	"devspace/oauth"
	"devspace/server/audit"
	"devspace/server/config"
)

func grantsCommand() *cobra.Command {
	return commandGroup("grants", "List or revoke what you have approved", grantsListCommand(), grantsRevokeCommand())
}

func grantsListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the live grants",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withDatabase(cmd.Context(), func(_ *config.Settings, pool *pgxpool.Pool) error {
				grants, err := oauth.ListGrants(cmd.Context(), pool)
				if err != nil {
					return err
				} else if asJSON {
					return printJSON(cmd.OutOrStdout(), grants)
				} else if len(grants) == 0 {
					remark(cmd, "No grants. One is made when you approve ChatGPT's connection.")
					return nil
				}
				rows := [][]string{{"ID", "CLIENT", "APPROVED", "LAST USED", "SCOPES", "PROJECTS"}}
				for _, g := range grants {
					lastUsed := "never"
					if g.LastUsedAt != nil {
						lastUsed = g.LastUsedAt.Local().Format(time.DateTime)
					}
					var projects []string
					for _, p := range g.Projects {
						projects = append(projects, projectName(p.Runner, p.Path))
					}
					rows = append(rows, []string{g.ID, g.ClientName + " (" + g.RedirectHost + ")", g.CreatedAt.Local().Format(time.DateOnly),
						lastUsed, strings.Join(g.Scopes, " "), strings.Join(projects, ", ")})
				}
				return printTable(cmd.OutOrStdout(), rows)
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

func grantsRevokeCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "revoke {ID... | --all}",
		Short: "End grants and their commands; files, branches and Tasks stay",
		Long:  "End grants and their commands; files, branches and Tasks stay. The start of an id is enough.",
		RunE: func(cmd *cobra.Command, ids []string) error {
			if all == (len(ids) > 0) {
				return errors.New("give ids from `devspace grants list`, or --all")
			}
			ctx := cmd.Context()
			return withDatabase(ctx, func(settings *config.Settings, pool *pgxpool.Pool) error {
				if all {
					count, err := revokeAllGrants(ctx, settings, pool, "revoked on the command line")
					if err == nil {
						say(cmd, "Grants revoked: %d", count)
					}
					return err
				}
				ids, err := matchGrants(ctx, pool, ids)
				if err != nil {
					return err
				}
				for _, id := range ids {
					if err := oauth.RevokeGrant(ctx, pool, id); err != nil {
						return fmt.Errorf("%s: %w", id, err)
					}
					say(cmd, "Revoked %s", id)
					if err := auditOwner(ctx, settings, pool, audit.Entry{Event: "grant_ended", GrantID: id, Detail: "revoked on the command line"}); err != nil {
						return err
					}
				}
				return nil
			})
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "revoke every grant")
	return cmd
}

// matchGrants completes each start of an id, and fails unless every one names exactly one grant.
func matchGrants(ctx context.Context, pool *pgxpool.Pool, starts []string) (ids []string, err error) {
	grants, err := oauth.ListGrants(ctx, pool)
	if err != nil {
		return nil, err
	}
	for _, start := range starts {
		matches := slices.DeleteFunc(slices.Clone(grants), func(g oauth.GrantInfo) bool {
			return start == "" || !strings.HasPrefix(g.ID, strings.ToLower(start))
		})
		if len(matches) != 1 {
			return nil, fmt.Errorf("%d live grants have an id that starts with %q; see `devspace grants list`", len(matches), start)
		}
		if !slices.Contains(ids, matches[0].ID) {
			ids = append(ids, matches[0].ID)
		}
	}
	return ids, nil
}

func revokeAllGrants(ctx context.Context, settings *config.Settings, pool *pgxpool.Pool, reason string) (int, error) {
	count, err := oauth.RevokeAll(ctx, pool)
	if err != nil {
		return 0, err
	}
	return count, auditOwner(ctx, settings, pool, audit.Entry{Event: "grant_ended", Detail: fmt.Sprintf("all %d: %s", count, reason)})
}

// auditOwner records what the Owner did on the command line.
func auditOwner(ctx context.Context, settings *config.Settings, pool *pgxpool.Pool, entry audit.Entry) error {
	if !settings.Log.Audit {
		return nil
	}
	return audit.Insert(ctx, store.New(pool), entry)
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"devspace/oauth"
	"devspace/runner/api"
	"devspace/server/audit"
	"devspace/server/config"
	"devspace/server/owner"
)

func grantsCommand() *cobra.Command {
	return commandGroup("grants", "List, edit or revoke what you have approved",
		grantsListCommand(), grantsEditCommand(), grantsRevokeCommand())
}

func grantsListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the live grants",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			grants, err := checkedGrants(cmd)
			if err != nil {
				return err
			} else if asJSON {
				return printJSON(cmd.OutOrStdout(), grants)
			} else if len(grants) == 0 {
				printErr(cmd, "No grants. One is made when you approve ChatGPT's connection.")
				return nil
			}
			return printGrants(cmd, grants)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

// checkedGrants lists the grants, marked by a running server or else by what this machine can tell.
func checkedGrants(cmd *cobra.Command) (grants []oauth.GrantInfo, err error) {
	if grants, err = callServer(cmd.Context(), owner.ListGrants, api.None{}); err == nil {
		return grants, nil
	} else if !errors.Is(err, errNoServer) {
		printErr(cmd, "The Projects of attached runners were not checked: %v", err)
	}
	err = withDatabase(cmd.Context(), func(settings *config.Settings, pool *pgxpool.Pool) error {
		var known oauth.Config
		if settings.PublicBaseURL != "" { // else only the server knows the tunnel's name
			known.Resource = settings.Resource()
		}
		grants, err = oauth.ListGrants(cmd.Context(), pool)
		for i := range grants {
			for j, project := range grants[i].Projects {
				_, err := os.Stat(project.Path)
				grants[i].Projects[j].Missing = project.Runner == config.BuiltInRunner && errors.Is(err, fs.ErrNotExist)
			}
			grants[i].Dead = grants[i].WhyDead(known)
		}
		return err
	})
	return grants, err
}

func printGrants(cmd *cobra.Command, grants []oauth.GrantInfo) error {
	rows := [][]string{{"ID", "CLIENT", "APPROVED", "LAST USED", "SCOPES", "PROJECTS", "STATE"}}
	for _, g := range grants {
		lastUsed, state := "never", "live"
		if g.LastUsedAt != nil {
			lastUsed = g.LastUsedAt.Local().Format(time.DateTime)
		}
		if g.Dead != "" {
			state = "dead: " + g.Dead
		}
		var projects []string
		for _, p := range g.Projects {
			name := projectName(p.Runner, p.Path)
			if p.Missing {
				name += " (renamed or gone)"
			}
			projects = append(projects, name)
		}
		rows = append(rows, []string{g.ID, g.ClientName + " (" + g.RedirectHost + ")",
			g.CreatedAt.Local().Format(time.DateOnly), lastUsed, strings.Join(g.Scopes, " "),
			strings.Join(projects, ", "), state})
	}
	return printTable(cmd.OutOrStdout(), rows)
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
			ended, err := revokeGrants(cmd.Context(), ids, "revoked on the command line")
			for _, id := range ended {
				printOut(cmd, "Revoked %s", id)
			}
			if err == nil && all {
				printOut(cmd, "Grants revoked: %d", len(ended))
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "revoke every grant")
	return cmd
}

// revokeGrants ends the grants whose ids have these prefixes, or every grant if there are none, and audits the reason.
func revokeGrants(ctx context.Context, prefixes []string, reason string) (ended []string, err error) {
	err = withDatabase(ctx, func(settings *config.Settings, pool *pgxpool.Pool) error {
		grants, err := oauth.ListGrants(ctx, pool)
		if err == nil && len(prefixes) > 0 {
			grants, err = matchGrants(grants, prefixes)
		}
		if err != nil {
			return err
		}
		for _, g := range grants {
			if err := oauth.RevokeGrant(ctx, pool, g.ID); errors.Is(err, oauth.ErrNoGrant) {
				continue // named twice, or the server has just ended it and said why
			} else if err != nil {
				return fmt.Errorf("%s: %w", g.ID, err)
			}
			ended = append(ended, g.ID)
			entry := audit.Entry{Event: oauth.EventEnded, GrantID: g.ID, Detail: reason}
			if err := auditOwner(ctx, settings, pool, entry); err != nil {
				return err
			}
		}
		return nil
	})
	return ended, err
}

// matchGrants fails unless each prefix matches the id of exactly one grant.
func matchGrants(grants []oauth.GrantInfo, prefixes []string) (named []oauth.GrantInfo, err error) {
	for _, prefix := range prefixes {
		matches := slices.DeleteFunc(slices.Clone(grants), func(g oauth.GrantInfo) bool {
			return prefix == "" || !strings.HasPrefix(g.ID, strings.ToLower(prefix))
		})
		if len(matches) != 1 {
			return nil, fmt.Errorf("%d live grants have an id that starts with %q; see `devspace grants list`",
				len(matches), prefix)
		}
		named = append(named, matches[0])
	}
	return named, nil
}

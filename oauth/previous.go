package oauth

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// previousGrant is the last one that the client was given. A new approval starts from it.
type previousGrant struct {
	ID         string
	ApprovedAt time.Time
	// Live means that it can be replaced, and Replace that the Owner ticked that.
	Live, Replace bool
}

// loadPrevious marks the folders that the client's last grant had.
func (a *approval) loadPrevious(c *choices) error {
	last, err := a.queries.LastGrantOfClient(a.r.Context(), a.request.GetClient().GetID())
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	} else if err != nil {
		return fmt.Errorf("read the client's last grant: %w", err)
	}
	c.Previous = &previousGrant{
		ID: last.ID, ApprovedAt: last.CreatedAt, Live: last.Live, Replace: a.r.PostForm.Get("replace") == last.ID,
	}
	for _, f := range c.Folders {
		f.hadBefore = slices.Contains(last.ProjectRefs, f.Ref)
	}
	return nil
}

// toReplace returns the grant's id if the Owner chose to replace it, and else "".
func (p *previousGrant) toReplace() string {
	if p == nil || !p.Live || !p.Replace {
		return ""
	}
	return p.ID
}

package mirror

import (
	"context"
	"fmt"
	"os"
)

// DeliverAll is for a caller that is about to delete the store. It fails if that would lose a container's commits.
func (s *Store) DeliverAll(ctx context.Context) error {
	entries, _ := os.ReadDir(s.Home) // absent until the first mirror
	for _, entry := range entries {
		m := s.load(entry.Name(), Checkout{})
		if m == nil {
			continue
		}
		if err := m.Deliver(ctx); err != nil {
			return fmt.Errorf("a container's Git changes have not reached %s: %w; fix that, or give them up by deleting %s",
				m.state.Checkout.Project, err, m.dir)
		}
	}
	return nil
}

package hub

import (
	"errors"
	"fmt"
	"slices"
	"sync"
)

// Gather calls ask for all attached runners at once, so that a slow one does not use up the others' time.
func Gather[T any](h *Hub, ask func(*Runner) []T) []T {
	runners := h.Runners()
	answers := make([][]T, len(runners))
	var group sync.WaitGroup
	for i, runner := range runners {
		group.Go(func() { answers[i] = ask(runner) })
	}
	group.Wait()
	return slices.Concat(answers...)
}

// ForEach calls work for all attached runners at once, and joins their errors.
func (h *Hub) ForEach(work func(*Runner) error) error {
	return errors.Join(Gather(h, func(runner *Runner) []error {
		if err := work(runner); err != nil {
			return []error{fmt.Errorf("runner %s: %w", runner.Name, err)}
		}
		return nil
	})...)
}

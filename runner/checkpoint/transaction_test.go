package checkpoint_test

import (
	"errors"
	"log/slog"

	"devspace/runner/checkpoint"
	"devspace/runner/edit"
	"devspace/runner/files"
)

// The tests write through the real transaction. Its package imports this one, so only an external test can name it.
func init() {
	checkpoint.WriteEdits = func(root *files.Root, edits []checkpoint.Edit) error {
		plan, err := edit.Restore(root, edits)
		if err != nil {
			return err
		}
		t := plan.Transaction(root, "test", slog.New(slog.DiscardHandler), func(_, _ string) {})
		defer t.Close()
		if err := t.Run(); err != nil {
			return errors.Join(err, t.Rollback())
		}
		return t.Cleanup()
	}
}

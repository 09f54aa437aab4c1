package undo

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"devspace/runner/api"
	"devspace/runner/checkpoint"
	"devspace/runner/files"
	"devspace/runner/journal"
)

// BenchmarkTwoThousandFiles has one command change 3 of the 300 lines in each of 2,000 files.
func BenchmarkTwoThousandFiles(b *testing.B) {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	dir, err := filepath.EvalSymlinks(b.TempDir())
	must(err)
	write := func(word string) {
		for i := range 2000 {
			var text strings.Builder
			for line := range 300 {
				if fmt.Fprintf(&text, "line %d of the file %d, as before", line, i); line%100 == 50 {
					text.WriteString(word)
				}
				text.WriteString("\n")
			}
			must(os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), []byte(text.String()), 0o644))
		}
	}
	log, ws := slog.New(slog.DiscardHandler), api.Workspace{Chat: "chat"}
	store, err := checkpoint.Open(b.TempDir(), log)
	must(err)
	defer store.Close()
	j, err := journal.Open(b.TempDir(), store, log)
	must(err)
	root, err := files.Open(dir, nil)
	must(err)
	defer root.Close()
	write("")
	store.Begin(b.Context(), root, checkpoint.Origin{Chat: ws.Chat, ID: "command"})
	write(" and now")
	if outcome := store.End(b.Context(), dir, ws.Chat, "command"); len(outcome.Files) != 2000 {
		b.Fatal(outcome.Unwatched)
	}
	s := New(store, j)
	firstPage := func() {
		page, err := s.Diff(dir, root, api.DiffRequest{Workspace: ws})
		if must(err); page.Summary.Additions != 6000 {
			b.Fatal(page.Summary)
		}
	}
	b.Run("first-page", func(b *testing.B) {
		for b.Loop() {
			s.counts.Purge()
			firstPage()
		}
	})
	b.Run("later-page", func(b *testing.B) {
		for b.Loop() {
			firstPage()
		}
	})
	b.Run("undo", func(b *testing.B) {
		last := "command"
		for b.Loop() {
			a := api.Attempt{ID: uuid.NewString(), Store: j.Store(), IssuedAt: time.Now()}
			result, err := s.Undo(root, api.UndoRequest{Workspace: ws, Attempt: a, Selection: api.Selection{Step: last}})
			must(err)
			last = result.Step
		}
	})
}

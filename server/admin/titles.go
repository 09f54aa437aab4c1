package admin

import (
	"context"
	"slices"
	"time"

	"devspace/runner/api/backoff"
	"devspace/runner/api/clip"
)

// titleInterval is how soon a title that changes without a call, as a count of files does, is shown.
const titleInterval = 5 * time.Second

// chatTitle names the calls and commands of one chat's page.
type chatTitle struct {
	Work int64 `json:"work"`
	// Chat is the tag that its calls have, also those that belong to no page.
	Chat  string `json:"chat"`
	Title string `json:"title"`
}

// followTitles runs beside followCalls, so that calls are shown at once even when Postgres hangs.
func (w *watcher) followTitles(ctx context.Context) {
	for sent := []chatTitle(nil); ctx.Err() == nil; backoff.Sleep(ctx, pollInterval) {
		calls, _, more := w.Feed.Since(0)
		works := make([]int64, len(calls))
		for i, call := range calls {
			works[i] = call.Work
		}
		if titles := w.titlesOf(ctx, works...); len(titles) > 0 && !slices.Equal(titles, sent) {
			w.send(ctx, update{Titles: titles})
			sent = titles
		}
		select {
		case <-more:
		case <-time.After(titleInterval):
		case <-ctx.Done():
		}
	}
}

// titlesOf returns the titles of chats' pages, the last active last. Without Postgres there are none.
func (w *watcher) titlesOf(ctx context.Context, works ...int64) (titles []chatTitle) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	chats, _ := w.Owner.StoredChats(ctx, works)
	for _, c := range slices.Backward(chats) {
		titles = append(titles, chatTitle{c.ID, clip.Head(c.Key(), chatTagBytes), c.Title})
	}
	return titles
}

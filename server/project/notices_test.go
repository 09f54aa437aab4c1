package project

import (
	"fmt"
	"testing"

	"devspace/server/core/coretest"
)

func TestNoticesOutliveARestartAndComeOnce(t *testing.T) {
	t.Parallel()
	f, ctx := coretest.New(t), t.Context()
	before := New(f.Env).Notices
	for _, message := range []string{"First.", "Second.", "Third."} {
		if err := before.Add(ctx, "chat", message, "deploy --key hunter2"); err != nil {
			t.Fatal(err)
		}
	}
	f.Expect("0", "SELECT count(*) FROM chat_notices n WHERE n::text LIKE '%hunter2%'")
	after := New(f.Env).Notices
	for _, turn := range []struct {
		from *Notices
		room int
		want string
	}{
		{before, 5, "[] true"}, {before, 50, `[First. It was "deploy --key hunter2".] true`},
		{after, 50, "[Second. Third.] false"},
	} {
		if !turn.from.Waiting(ctx, "chat") || turn.from.Waiting(ctx, "another chat") {
			t.Fatal("the wrong chats have notices")
		}
		texts, err := turn.from.Take(ctx, "chat", turn.room)
		if got := fmt.Sprint(texts, turn.from.Waiting(ctx, "chat")); err != nil || got != turn.want {
			t.Errorf("got %s (%v), want %s", got, err, turn.want)
		}
	}
}

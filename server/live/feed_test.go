package live

import "testing"

func TestAWatcherGetsEachChangeAndASlowOneOnlyTheNewest(t *testing.T) {
	var feed Feed
	first := Call{Tool: "exec_command"}
	feed.Publish(&first)
	calls, revision, more := feed.Since(0)
	if len(calls) != 1 || calls[0].Outcome != "" {
		t.Fatalf("got %+v", calls)
	}
	first.Outcome = "ok"
	feed.Publish(&first)
	<-more
	if calls, _, _ = feed.Since(revision); len(calls) != 1 || calls[0].Outcome != "ok" {
		t.Fatalf("got %+v", calls)
	}
	for range 3 * keptCalls {
		feed.Publish(&Call{Tool: "inspect"})
	}
	feed.Publish(&first) // long gone, and must not take a newer call's place
	if calls, _, _ = feed.Since(revision); len(calls) != keptCalls || calls[0].ID != 2*keptCalls+2 ||
		calls[keptCalls-1].Tool != "inspect" {
		t.Fatalf("got %d calls from %d", len(calls), calls[0].ID)
	}
}

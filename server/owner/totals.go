package owner

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"golang.org/x/sync/singleflight"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/server/hub"
)

// The values of Chat.Tests.
const (
	TestsPassed = "passed"
	TestsFailed = "failed"
	// TestsOutdated means that a later step changed files.
	TestsOutdated = "outdated"
)

const refreshTimeout = time.Minute

var (
	// testCommand matches the usual ways to run tests, at the start of a command or after a shell operator.
	testCommand = regexp.MustCompile(`(^|[;&|(\n]\s*)(\w+=\S*\s+)*` +
		`((npx|bunx|timeout \S+|uv run|poetry run|bundle exec|bash|sh)\s+)*(\S*/)?` +
		`(pytest|jest|vitest|mocha|rspec|phpunit|tox|ctest|python[\d.]*\s+-m\s+(pytest|unittest)|node\s+--test|` +
		`(go|cargo|npm|pnpm|yarn|bun|deno|make|mvn|gradlew?|dotnet|mix|swift|rake)\s+(run\s+)?test|` +
		`(run[-_])?tests?\.sh)\b`)
	// hidesFailure matches what follows it if the exit code may be another program's, as in "pytest | tail",
	// or if the rest of the command is not known.
	hidesFailure = regexp.MustCompile(`[|;\n]\s*\S|…$`)
)

// CountChats brings the totals of recently active chats up to date, so that they outlast the chats' steps.
func (s *Service) CountChats(ctx context.Context) error {
	ids, err := s.Queries.UncountedChatWork(ctx)
	if err != nil {
		return fmt.Errorf("finding the chats to count: %w", err)
	}
	chats, err := s.StoredChats(ctx, ids)
	for _, chat := range chats {
		s.refresh(ctx, []Chat{chat})
	}
	return err
}

// refresh asks the runners for what is out of date in chats, and stores it. It waits until ctx ends,
// and reports whether it asked at all. A failure leaves the old figures, and the chat's own page names it.
func (s *Service) refresh(ctx context.Context, chats []Chat) bool {
	var started []<-chan singleflight.Result
	start := func(key string, work func(context.Context) error) {
		started = append(started, s.Refreshes.DoChan(key, func() (any, error) {
			ctx, cancel := context.WithTimeout(s.Stopping, refreshTimeout)
			defer cancel()
			return nil, work(ctx)
		}))
	}
	for _, c := range chats {
		if _, offline := s.Hub.Runner(c.Runner); offline != nil {
			continue
		}
		if c.row.TotalsStale {
			start(strconv.FormatInt(c.ID, 10), func(ctx context.Context) error { return s.count(ctx, c) })
		}
		if c.row.WorktreeStale {
			start(c.Worktree, func(ctx context.Context) error {
				_, err := s.Worktree(ctx, c.Worktree)
				return err
			})
		}
	}
	for _, done := range started {
		select {
		case result := <-done:
			if result.Err != nil {
				s.Log.Debug("a chat's totals are out of date", "error", result.Err)
			}
		case <-ctx.Done():
		}
	}
	return len(started) > 0
}

func (s *Service) count(ctx context.Context, c Chat) error {
	request := api.DiffRequest{Workspace: s.workspace(c), FileRange: api.FileRange{Limit: 1, NoText: true}}
	diff, err := hub.Call(ctx, s.Hub, c.Runner, api.DiffSteps, request)
	if err != nil {
		return err
	}
	counted := store.CountChatWorkParams{
		ID: c.ID, CountedAt: c.row.ReadAt,
		Files: int32(diff.Summary.Files), Additions: int32(diff.Summary.Additions), Removals: int32(diff.Summary.Removals),
	}
	if len(diff.Files) > 0 {
		counted.FirstPath = storable(diff.Files[0].Path)
	}
	steps, _, err := s.steps(ctx, c, 0, stepsToSearch)
	if err != nil {
		return err
	}
	counted.Tests = lastTests(steps)
	return s.Queries.CountChatWork(ctx, counted)
}

// stepsToSearch is how far back a test run still says something about a chat.
const stepsToSearch = 50

// lastTests returns how the newest test run among steps ended, or "" if that cannot be told.
func lastTests(steps []Step) string {
	changedSince := false
	for _, step := range steps {
		match := testCommand.FindStringIndex(step.Label)
		switch {
		case match == nil || step.Ending == nil:
			changedSince = changedSince || step.FileCount() > 0
			continue
		case changedSince:
			return TestsOutdated
		case hidesFailure.MatchString(step.Label[match[1]:]):
			return ""
		case step.Ending.Succeeded():
			return TestsPassed
		}
		return TestsFailed
	}
	return ""
}

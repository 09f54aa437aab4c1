package git_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"devspace/runner/api"
)

// folder.review fails on a page that takes more than the room.
func TestPagesFitAnyRoomAndJoinToTheWholeDiff(t *testing.T) {
	t.Parallel()
	pieces := []string{"plain ", `"`, `\`, "\t", "\x01", "汉", "🙂", "\u2028", "<&>", "\xff", "\n"}
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 2))
		text := func(length int) string {
			var text strings.Builder
			for kinds := 1 + random.IntN(len(pieces)); text.Len() < length; {
				text.WriteString(pieces[random.IntN(kinds)])
			}
			return text.String()
		}
		repo := newRepo(t)
		for n := range 60 {
			folders := strings.Repeat(text(100)+"/", random.IntN(7))
			repo.write(strings.ToValidUTF8(fmt.Sprint(folders, n), "_"), text(random.IntN(1<<random.IntN(16))))
		}
		whole, _ := repo.review(api.ReviewRequest{Workspace: api.Workspace{AnswerBytes: 8 << 20}})
		equal(t, len(whole.Files), api.ReviewFiles)
		for range 3 {
			paged, _ := repo.review(api.ReviewRequest{Workspace: api.Workspace{AnswerBytes: 2_000 + random.IntN(40_000)}})
			equal(t, paged.Patch, whole.Patch)
			equal(t, paged.Summary, whole.Summary)
		}
	}
}

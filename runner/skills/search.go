package skills

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/files"
)

const (
	defaultLimit  = 10
	maxLimit      = 50
	maxSkipped    = 20
	maxQueryWords = 32
)

// stopWords are in most descriptions, and would make every Skill match a query that is a sentence.
var stopWords = strings.Fields("a an and for how in of on or the to with")

// Search returns one page of the Skills that match any of the query's words, best first.
// The query * lists them all. Unusable ones are named on the first page.
func Search(root *files.Root, settings api.ContextSettings, query api.SkillQuery) (api.SkillPage, error) {
	wanted, all := words(query.Query), strings.TrimSpace(query.Query) == "*"
	if !all && len(wanted) == 0 {
		return api.SkillPage{}, api.Errorf(api.InvalidInput, "The query has no words; give some, or * to list every Skill.")
	}
	wanted = wanted[:min(len(wanted), maxQueryWords)]
	type hit struct {
		api.SkillSummary
		score int
	}
	var hits []hit
	found := scan(root, settings)
	for _, s := range found.skills {
		m, err := s.manifest()
		if err != nil {
			found.skip(s.source, path.Join(s.name, manifestName), err.Error())
		} else if score := m.score(wanted); all || score > 0 {
			hits = append(hits, hit{api.SkillSummary{
				SkillID: s.id, Name: m.name, Description: m.description, Trust: s.trust(),
				ExplicitOnly: s.isExplicitOnly(m),
			}, score})
		}
	}
	// Skills with equal scores stay in the order of their sources.
	slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Compare(b.score, a.score) })

	page := api.SkillPage{Skills: []api.SkillSummary{}, Total: len(hits)}
	room := query.Workspace.Room()
	if query.Offset == 0 {
		page.Skipped = clip.Items(found.skipped[:min(len(found.skipped), maxSkipped)], room/3)
		page.MoreSkipped = len(found.skipped) - len(page.Skipped)
	}
	room -= clip.JSONSize(page)
	hits = hits[min(max(query.Offset, 0), len(hits)):]
	for _, h := range hits[:min(cmp.Or(max(query.Limit, 0), defaultLimit), maxLimit, len(hits))] {
		page.Skills = append(page.Skills, h.SkillSummary)
	}
	page.Skills = clip.Items(page.Skills, room)
	return page, nil
}

// score puts a Skill of exactly that name first, then those that match more
// words, and among them those that match in the name or match whole words.
func (m manifest) score(wanted []string) int {
	const perWord, exactName = 1 << 10, 1 << 20
	name, description := words(m.name), words(m.description)
	if len(wanted) > 0 && slices.Equal(wanted, name) {
		return exactName
	}
	score := 0
	for _, word := range wanted {
		if len(wanted) > 1 && slices.Contains(stopWords, word) {
			continue
		}
		if points := 3*wordScore(word, name) + wordScore(word, description); points > 0 {
			score += perWord + points
		}
	}
	return score
}

// wordScore is 2 if word is among the words, 1 if a form or a part of it is, and else 0.
func wordScore(word string, among []string) int {
	if slices.Contains(among, word) {
		return 2
	}
	// Scripts without spaces make one word of a whole phrase.
	unspaced := len(word) > 2*utf8.RuneCountInString(word)
	for _, other := range among {
		if len(word) >= 3 && strings.HasPrefix(other, word) || len(other) >= 4 && strings.HasPrefix(word, other) ||
			(unspaced || len(word) >= 5) && strings.Contains(other, word) {
			return 1
		}
	}
	return 0
}

func words(text string) []string {
	isSeparator := func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) }
	return strings.FieldsFunc(strings.ToLower(text), isSeparator)
}

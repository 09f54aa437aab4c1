package files

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"devspace/runner/api"
)

const (
	suggestTimeout = 300 * time.Millisecond
	maxSuggestions = 3
)

// withSuggestions replaces a plain not_found with one that names the paths which the model may have meant.
func (r *Root) withSuggestions(name string, failure error) error {
	if api.CodeOf(failure) != api.NotFound || strings.Contains(name, "*") {
		return failure
	}
	wanted, err := r.resolve(name, false)
	if _, pointedTo := r.Lookalike(name); err != nil || pointedTo {
		return failure
	}
	similar := r.similarPaths(wanted.path)
	if len(similar) == 0 {
		return failure
	}
	for i := range similar {
		similar[i] = strconv.Quote(similar[i])
	}
	return api.Errorf(api.NotFound, "%s does not exist. Similar paths: %s.", subject(name), strings.Join(similar, ", "))
}

// similarPaths returns the files and folders whose names are closest to that of a missing path.
func (r *Root) similarPaths(wanted string) []string {
	wantedName := strings.ToLower(path.Base(wanted))
	distances := map[string]int{}
	consider := func(candidate string) {
		if distance, near := nameDistance(wantedName, strings.ToLower(path.Base(candidate))); near && candidate != wanted {
			distances[candidate] = distance
		}
	}
	// The named folder comes first, because it may be ignored, or the walk may not reach it in time.
	siblings, _ := r.entries(path.Dir(wanted)) // it may be missing too
	for _, e := range siblings {
		consider(join(path.Dir(wanted), strings.TrimSuffix(e.name, "/")))
	}
	ctx, cancel := context.WithTimeout(context.Background(), suggestTimeout)
	defer cancel()
	w := walker{root: r, filter: &filter{}, visit: func(file walkedPath) bool {
		consider(file.path)
		consider(path.Dir(file.path))
		return true
	}}
	_ = w.walk(ctx, ".") // suggestions are optional

	folders := strings.Split(path.Dir(wanted), "/")
	otherFolders := map[string]int{}
	for candidate := range distances {
		otherFolders[candidate] = editDistance(folders, strings.Split(path.Dir(candidate), "/"))
	}
	sorted := slices.SortedFunc(maps.Keys(distances), func(a, b string) int {
		return cmp.Or(distances[a]+otherFolders[a]-distances[b]-otherFolders[b], distances[a]-distances[b], cmp.Compare(a, b))
	})
	return sorted[:min(len(sorted), maxSuggestions)]
}

// nameDistance says how far apart two file names are, and whether one could be a mistake for the other.
func nameDistance(a, b string) (distance int, near bool) {
	stemA, stemB := strings.TrimSuffix(a, path.Ext(a)), strings.TrimSuffix(b, path.Ext(b))
	switch {
	case a == b:
		return 0, true
	case stemA == stemB && stemA != "":
		return 2, true
	}
	typos := min(len(cmp.Or(stemA, a))/3, 2)
	if max(len(a)-len(b), len(b)-len(a)) > typos {
		return 0, false
	}
	distance = editDistance([]byte(a), []byte(b))
	return distance + 1, distance <= typos
}

// editDistance returns the fewest insertions, deletions and replacements that turn a into b.
func editDistance[T comparable](a, b []T) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

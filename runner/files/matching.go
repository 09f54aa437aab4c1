package files

import (
	"context"
	"slices"

	"devspace/runner/api"
)

// MatchingFiles returns the files in which a grep finds a line, in path order, each once and with links resolved.
// It fails rather than leave one out.
func (r *Root) MatchingFiles(ctx context.Context, search api.Search) ([]string, error) {
	search.Operation, search.Output = api.Grep, api.OutputFiles
	var out result
	if err := r.search(ctx, search, &out); err != nil {
		return nil, r.withSuggestions(search.Path, r.explain(search.Path, err))
	}
	if out.incomplete {
		return nil, api.Errorf(api.Unreadable,
			"Not every file could be searched, for lack of time or because of a disk error; narrow path or include.")
	}
	names := make([]string, len(out.counts))
	for i, file := range out.counts {
		found, err := r.resolve(file.path, true)
		if err != nil {
			return nil, err
		}
		names[i] = found.path
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

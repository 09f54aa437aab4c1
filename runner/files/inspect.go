package files

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"math"
	"path"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/api/panics"
)

const maxPatternBytes = 4096

var defaultLimits = map[string]int{api.Grep: 100, api.Glob: 1000, api.List: 500, api.Outline: 1000, api.Symbol: 20}

// Inspect returns one item for each search. Together they take at most room bytes as a JSON array.
// The searches run concurrently. One that runs out of time returns what it has, marked as truncated.
// A search that fails has the error in its item. Inspect itself fails only if one panicked.
func Inspect(ctx context.Context, root *Root, searches []api.Search, room int) ([]api.SearchItem, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	results := make([]result, len(searches))
	failures, panicked := make([]error, len(searches)), make([]error, len(searches))
	var running sync.WaitGroup
	for i, search := range searches {
		results[i] = result{limit: cmp.Or(search.Limit, defaultLimits[search.Operation]), room: room}
		running.Go(func() {
			panicked[i] = panics.Catch(func() error { failures[i] = root.search(ctx, search, &results[i]); return nil })
		})
	}
	running.Wait()
	if err := cmp.Or(panicked...); err != nil {
		return nil, fmt.Errorf("search files: %w", err)
	}

	items := make([]api.SearchItem, len(searches))
	costs := make([][]int, len(searches))
	textRoom := room - len("[]")
	for i, search := range searches {
		item := &items[i]
		item.Operation, item.Path = search.Operation, cmp.Or(search.Path, ".")
		if err := failures[i]; err != nil {
			item.Error = itemError(search.Path, root.withSuggestions(search.Path, root.explain(search.Path, err)))
		} else {
			item.Result, item.Truncated, costs[i] = new(""), true, results[i].sizes
			if search.Operation == api.Grep {
				item.Total = results[i].total()
			}
		}
		shortenLabels(&item.Path, item.Error, len(items), room)
		textRoom -= clip.JSONSize(item) + len(",")
	}
	counts, _ := shareRoom(costs, textRoom)
	for i := range items {
		if items[i].Error == nil {
			results[i].fill(&items[i], counts[i])
			root.rememberShown(ctx, results[i].lines[:counts[i]])
		}
	}
	return items, nil
}

func (r *Root) search(ctx context.Context, search api.Search, out *result) error {
	if max(len(search.Pattern), len(search.Include)) > maxPatternBytes {
		return api.Errorf(api.InvalidPattern, "A pattern may hold 4,096 bytes at most; split it into several searches.")
	}
	if search.Pattern == "" && search.Operation != api.List && search.Operation != api.Outline {
		return api.Errorf(api.InvalidPattern, "The %s operation needs a pattern.", search.Operation)
	}
	start, err := r.resolveInput(search.Path, true)
	if err != nil {
		return err
	}
	if start.kind == 0 && strings.Contains(search.Path, "*") {
		return api.Errorf(api.NotFound,
			"%s does not exist, and path takes no wildcard; put that in grep's include or glob's pattern.", subject(search.Path))
	}
	if start.kind != 0 && start.kind != unix.S_IFDIR && start.kind != unix.S_IFREG {
		return notAFile(search.Path, false)
	}
	switch search.Operation {
	case api.Grep:
		return r.grep(ctx, search, start, out)
	case api.Glob:
		return r.glob(ctx, search, start, out)
	case api.List:
		return r.list(search, start, out)
	case api.Outline:
		return r.outline(search, start, out)
	case api.Symbol:
		return r.symbol(ctx, search, start, out)
	}
	return api.Errorf(api.InvalidInput, "The operation must be grep, glob, ls, outline or symbol.")
}

func (r *Root) glob(ctx context.Context, search api.Search, start resolved, out *result) error {
	filter, err := r.newFilter(globList(search.Pattern), start.path)
	if err != nil {
		return err
	}
	visit := func(file walkedPath) bool { return out.add(line{text: shownName(file.path)}) }
	if start.kind == unix.S_IFREG {
		if filter.accepts(path.Dir(start.path), path.Base(start.path)) {
			visit(walkedPath{path: start.path})
		}
		return nil
	}
	w := walker{root: r, filter: filter, includeIgnored: search.IncludeIgnored, visit: visit}
	err = w.walk(ctx, start.path)
	out.incomplete = w.incomplete
	return err
}

// TopLevel returns the names in the root as ls shows them, without .git.
func (r *Root) TopLevel() ([]string, error) {
	out := result{limit: math.MaxInt, room: math.MaxInt}
	err := r.list(api.Search{}, resolved{".", unix.S_IFDIR}, &out)
	names := []string{}
	for _, l := range out.lines {
		if l.text != ".git" && l.text != ".git/" {
			names = append(names, l.text)
		}
	}
	return names, err
}

func (r *Root) list(search api.Search, start resolved, out *result) error {
	if start.kind == unix.S_IFREG {
		return api.Errorf(api.NotDirectory, "%s is a file, not a folder; read it with read_files.", subject(search.Path))
	}
	entries, err := r.entries(start.path)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if e.kind == fs.ModeSymlink {
			if to, err := r.resolve(join(start.path, e.name), true); err == nil && to.kind == unix.S_IFDIR {
				e.name += "/"
			}
		}
		if !out.add(line{text: shownName(e.name)}) {
			break
		}
	}
	return nil
}

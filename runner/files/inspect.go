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

// finding is what one operation of an Inspect found, before the room is shared.
type finding struct {
	result
	err error
	// read is set in place of the others for a read.
	read *inspectRead
}

// Inspect returns one item for each search. Together they take at most room bytes as a JSON array.
// The searches run concurrently. One that runs out of time returns what it has, marked as truncated.
// A search that fails has the error in its item. Inspect itself fails only if one panicked.
func Inspect(ctx context.Context, root *Root, searches []api.Search, room int) ([]api.SearchItem, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	findings, panicked := make([]finding, len(searches)), make([]error, len(searches))
	var running sync.WaitGroup
	var reading sync.Mutex // one read at a time, because each may hold a whole file in memory
	for i, search := range searches {
		out := &findings[i]
		run := func() error {
			if search.Operation == api.Read {
				reading.Lock()
				defer reading.Unlock()
				out.read = root.readForInspect(ctx, search, room)
				return nil
			}
			out.result = result{limit: cmp.Or(search.Limit, defaultLimits[search.Operation]), room: room}
			out.err = root.search(ctx, search, &out.result)
			return nil
		}
		running.Go(func() { panicked[i] = panics.Catch(run) })
	}
	running.Wait()
	if err := cmp.Or(panicked...); err != nil {
		return nil, fmt.Errorf("search files: %w", err)
	}
	return root.fitItems(ctx, searches, findings, room), nil
}

// fitItems shares room among the findings, and remembers which files the chat has then seen.
func (r *Root) fitItems(ctx context.Context, searches []api.Search, findings []finding, room int) []api.SearchItem {
	items := make([]api.SearchItem, len(searches))
	textRoom := room - len("[]")
	for i, search := range searches {
		item, out := &items[i], &findings[i]
		item.Operation, item.Path = search.Operation, cmp.Or(search.Path, ".")
		switch {
		case out.read != nil:
			out.read.reserve(item)
		case out.err != nil:
			item.Error = itemError(search.Path, r.withSuggestions(search.Path, r.explain(search.Path, out.err)))
		default:
			item.Result, item.Truncated = new(""), true
			if search.Operation == api.Grep {
				item.Total = out.total()
			}
		}
		shortenLabels(&item.Path, item.Error, len(items), room)
		textRoom -= clip.JSONSize(item) + len(",")
	}
	costs := make([][]int, len(searches))
	for i, out := range findings {
		switch {
		case items[i].Error != nil:
		case out.read != nil:
			costs[i] = out.read.page.costs(textRoom)
		default:
			costs[i] = out.sizes
		}
	}
	counts, spare := shareRoom(costs, textRoom)
	for i, out := range findings {
		switch {
		case out.read != nil:
			if items[i].Error == nil {
				spare = out.read.fill(&items[i], counts[i], textRoom, spare)
			}
			r.RememberRead(out.read.window, out.read.file)
		case out.err == nil:
			out.fill(&items[i], counts[i])
			r.rememberShown(ctx, out.lines[:counts[i]])
		}
	}
	return items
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
	return api.Errorf(api.InvalidInput, "The operation must be grep, glob, ls, outline, symbol or read.")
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
	w := walker{root: r, filter: filter, includeIgnored: search.IncludeIgnored, listsAhead: true, visit: visit}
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

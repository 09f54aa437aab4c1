package files

import (
	"cmp"
	"context"
	"errors"
	"regexp/syntax"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/api/panics"
	"devspace/runner/files/match"
	"devspace/runner/secret"
)

const (
	maxWorkers = 8
	batchFiles = 32
	// batchesAhead bounds the results that wait behind a slow file.
	batchesAhead = 64
	// countTimeout is how long a grep goes on counting after its result is full.
	countTimeout = 2 * time.Second
)

// batch is a run of files in walk order, searched by one worker.
type batch struct {
	files    []walkedPath
	out      result
	panicked error
	done     chan struct{}
}

func (r *Root) grep(ctx context.Context, search api.Search, start resolved, out *result) error {
	matcher, err := match.Compile(search.Pattern, search.Literal, search.IgnoreCase)
	if err != nil {
		return patternError(err)
	}
	filter, err := r.newFilter(includeList(search.Include), start.path)
	if err != nil {
		return err
	}
	template := scanner{root: r, matcher: matcher, contextLines: search.Context, countOnly: new(atomic.Bool)}
	template.seeksMarker = strings.Contains(strings.ReplaceAll(search.Pattern, `\`, ""), secret.MarkerName)
	template.asRead = out.asRead
	if search.Output == api.OutputFiles {
		template.countOnly.Store(true)
		defer out.listCounts()
	}
	if start.kind != unix.S_IFREG {
		w := &walker{root: r, filter: filter, includeIgnored: search.IncludeIgnored}
		return grepFolder(ctx, w, start.path, template, out)
	}
	err = template.search(ctx, walkedPath{path: start.path, target: start.path}, out)
	if errors.Is(err, errBinary) {
		err = template.searchDocument(ctx, start.path, out)
	}
	if errors.Is(err, errBinary) {
		return api.Errorf(api.BinaryFile, "%s holds NUL bytes, so it is binary and is not searched.", subject(search.Path))
	}
	return err
}

// grepFolder hands batches to workers as the walk finds them, and merges their results in the same order,
// so the outcome does not depend on which worker is quicker. A panic in its goroutines is raised again in the caller's.
func grepFolder(ctx context.Context, w *walker, start string, template scanner, out *result) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	work, order := make(chan *batch, batchesAhead), make(chan *batch, batchesAhead)
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
		workers.Go(func() {
			s := template
			for b := range work {
				b.panicked = panics.Catch(func() error { s.searchAll(ctx, b.files, &b.out); return nil })
				close(b.done)
			}
		})
	}

	var files []walkedPath
	empty := result{limit: out.limit, room: out.room}
	send := func() {
		b := &batch{files: files, out: empty, done: make(chan struct{})}
		files = make([]walkedPath, 0, batchFiles)
		order <- b
		work <- b
	}
	w.visit = func(file walkedPath) bool {
		if files = append(files, file); len(files) == batchFiles {
			send()
		}
		return true
	}
	var walkErr, walkPanic, workerPanic error
	workers.Go(func() {
		walkPanic = panics.Catch(func() error { walkErr = w.walk(ctx, start); return nil })
		send()
		close(work)
		close(order)
	})

	for b := range order {
		<-b.done
		if out.merge(&b.out); out.full && !template.countOnly.Swap(true) {
			time.AfterFunc(countTimeout, stop)
		}
		if workerPanic = cmp.Or(workerPanic, b.panicked); workerPanic != nil || out.full && template.symbol != nil {
			stop()
		}
	}
	workers.Wait()
	if err := cmp.Or(workerPanic, walkPanic); err != nil {
		panic(err)
	}
	out.incomplete = out.incomplete || w.incomplete
	return walkErr
}

func patternError(err error) error {
	if errors.Is(err, match.ErrMultiline) {
		return api.Errorf(api.InvalidPattern,
			"The pattern holds a line break, but grep sees one line at a time; search for one line and set context.")
	}
	cause := "it cannot be read"
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		switch bad.Code {
		case syntax.ErrLarge, syntax.ErrNestingDepth:
			return api.Errorf(api.InvalidPattern, "The pattern is too large or too deeply nested once its repeats "+
				"are written out; use + or * in place of large counts, or split it into several searches.")
		case syntax.ErrInvalidRepeatSize:
			return api.Errorf(api.InvalidPattern, "The count in `%s` is out of order or too large: counts, also nested "+
				"ones multiplied, go up to 1,000. Use + or * instead.", excerpt([]byte(bad.Expr), 0, 0))
		default:
		}
		cause = string(bad.Code) + " in `" + excerpt([]byte(bad.Expr), 0, 0) + "`"
	}
	return api.Errorf(api.InvalidPattern, "The pattern is not valid RE2, which has no lookaround or backreferences: "+
		"%s. Escape the character, or set literal to search for plain text.", cause)
}

// MatchingFiles returns the files in which a grep finds a line, in path order, each once and with links resolved.
// A file is searched in the encoding that the chat read it in. It fails rather than leave one out.
func (r *Root) MatchingFiles(ctx context.Context, search api.Search) ([]string, error) {
	search.Operation, search.Output = api.Grep, api.OutputFiles
	out := result{asRead: true}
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

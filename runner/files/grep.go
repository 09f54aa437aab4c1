package files

import (
	"cmp"
	"context"
	"errors"
	"regexp/syntax"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/files/match"
)

const (
	maxWorkers = 8
	batchFiles = 32
	// batchesAhead bounds the results that wait behind a slow file.
	batchesAhead = 64
)

// batch is some neighbouring files, searched by one worker.
type batch struct {
	files []found
	out   result
	// err is set if the worker panicked.
	err  error
	done chan struct{}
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
	template := scanner{root: r, matcher: matcher, context: search.Context}
	if start.kind != unix.S_IFREG {
		w := &walker{root: r, filter: filter, includeIgnored: search.IncludeIgnored}
		return grepFolder(ctx, w, start.path, template, out)
	}
	err = template.search(ctx, found{start.path, start.path}, out)
	if errors.Is(err, errBinary) {
		return api.Errorf(api.BinaryFile, "%s holds NUL bytes, so it is binary and is not searched.", subject(search.Path))
	}
	return err
}

// grepFolder hands batches to workers as the walk finds them, and takes their results
// in the same order, so the outcome does not depend on which worker is quicker.
func grepFolder(ctx context.Context, w *walker, start string, template scanner, out *result) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	work, order := make(chan *batch, batchesAhead), make(chan *batch, batchesAhead)
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
		workers.Go(func() {
			s := template
			for b := range work {
				b.err = recovering(func() error {
					s.searchAll(ctx, b.files, &b.out)
					return nil
				})
				close(b.done)
			}
		})
	}

	var files []found
	empty := result{limit: out.limit, room: out.room}
	send := func() {
		b := &batch{files: files, out: empty, done: make(chan struct{})}
		files = make([]found, 0, batchFiles)
		order <- b
		work <- b
	}
	w.visit = func(file found) bool {
		if files = append(files, file); len(files) == batchFiles {
			send()
		}
		return true
	}
	var walkErr, workErr error
	workers.Go(func() {
		walkErr = recovering(func() error { return w.walk(ctx, start) })
		send()
		close(work)
		close(order)
	})

	for b := range order {
		if <-b.done; !out.full {
			out.merge(&b.out)
		}
		if workErr = cmp.Or(workErr, b.err); out.full || workErr != nil {
			stop()
		}
	}
	workers.Wait()
	out.incomplete = out.incomplete || w.incomplete
	return cmp.Or(workErr, walkErr)
}

func patternError(err error) error {
	if errors.Is(err, match.ErrMultiline) {
		return api.Errorf(api.InvalidPattern, "The pattern holds a line break, but grep sees one line at a time; search for one line and set context.")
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
	return api.Errorf(api.InvalidPattern,
		"The pattern is not valid RE2, which has no lookaround or backreferences: %s. Escape the character, or set literal to search for plain text.", cause)
}

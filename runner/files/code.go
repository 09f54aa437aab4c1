package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/files/match"
	"devspace/runner/source"
)

const (
	// outlineLineBytes is how much of a definition's first line an outline shows.
	outlineLineBytes = 240
	// maxDefinitionLines keeps one large class from crowding out the other definitions of a name.
	maxDefinitionLines = 400
	maxSkippedNames    = 5
)

// readSource returns a file's decoded text. Past source.MaxBytes it fails with source.ErrTooLarge.
func (r *Root) readSource(file walkedPath) ([]byte, *matchedFile, error) {
	fd, err := openNoLinks(r.fd, file.target, fileFlags)
	if err != nil {
		return nil, nil, err
	}
	defer CloseFD(fd)
	read := &matchedFile{file.target, stampOf(fd)}
	if read.stamp.size > source.MaxBytes {
		return nil, nil, source.ErrTooLarge
	}
	raw := bytes.NewBuffer(make([]byte, 0, read.stamp.size+bytes.MinRead))
	if _, err := raw.ReadFrom(io.LimitReader(&preadReader{fd: fd}, source.MaxBytes+1)); err != nil {
		return nil, nil, err
	}
	text := r.declaredCharset(file.target).Decode(raw.Bytes())
	if isBinary(text) {
		return nil, nil, errBinary
	}
	text, _ = replaceInvalid(text)
	return r.Secrets.ForFile(file.target, text).Mask(text), read, nil
}

// outlineOf reads one file that a search names, and says why if it has no outline.
func (r *Root) outlineOf(name string, start resolved) (*source.Outline, *matchedFile, error) {
	text, read, err := r.readSource(walkedPath{path: start.path, target: start.path})
	var outline *source.Outline
	if err == nil {
		outline, err = source.Read(start.path, text)
	} else if errors.Is(err, source.ErrTooLarge) && !source.MayHaveOutline(start.path) {
		err = source.ErrLanguage
	}
	if _, refused := errors.AsType[source.Refusal](err); refused {
		return nil, nil, api.Errorf(api.NoOutline, "%s %v; use grep or read_files on it.", subject(name), err)
	}
	if errors.Is(err, errBinary) {
		return nil, nil, api.Errorf(api.BinaryFile, "%s holds NUL bytes, so it is binary and has no outline.",
			subject(name))
	}
	return outline, read, err
}

func (r *Root) outline(search api.Search, start resolved, out *result) error {
	if start.kind == unix.S_IFDIR {
		return api.Errorf(api.IsDirectory, "%s is a folder, and outline takes one file; list it with ls or glob.",
			subject(search.Path))
	}
	outline, _, err := r.outlineOf(search.Path, start)
	if err != nil {
		return err
	}
	if p := outline.Problem; p != nil {
		out.add(line{text: problemNote(p), role: contextAfter})
	}
	for _, d := range outline.Definitions {
		if !d.Listed() {
			continue
		}
		first := shorten(strings.TrimRight(outline.Line(d.First), " \t\r"), outlineLineBytes)
		if d.NamedLater() {
			first += " … " + shorten(d.Name, outlineLineBytes)
		}
		if !out.add(line{text: fmt.Sprintf("%d-%d: %s", d.First, d.Last, first)}) {
			break
		}
	}
	return nil
}

func problemNote(p *source.Problem) string {
	return fmt.Sprintf("(The file does not parse at line %d, so ranges may be wrong or missing: %s)",
		p.Line, shorten(p.Message, outlineLineBytes))
}

func (r *Root) symbol(ctx context.Context, search api.Search, start resolved, out *result) error {
	query := source.ParseQuery(search.Pattern)
	if query.Name() == "" || strings.ContainsAny(search.Pattern, "\r\n") {
		return api.Errorf(api.InvalidPattern,
			"The pattern of symbol is a name, or Type.name; for anything else use grep.")
	}
	if start.kind == unix.S_IFREG {
		outline, read, err := r.outlineOf(search.Path, start)
		if err == nil {
			addDefinitions(out, start.path, read, outline, query)
		}
		return err
	}
	matcher, err := match.Compile(query.Name(), true, false)
	if err != nil {
		return patternError(err)
	}
	filter, err := r.newFilter(includeList(search.Include), start.path)
	if err != nil {
		return err
	}
	template := scanner{root: r, matcher: matcher, symbol: &query, countOnly: new(atomic.Bool)}
	template.countOnly.Store(true)
	w := &walker{root: r, filter: filter, includeIgnored: search.IncludeIgnored}
	err = grepFolder(ctx, w, start.path, template, out)
	addSkipped(out)
	return err
}

// searchSymbol outlines a file only if a plain search finds the name in it.
// A file that has the name and no outline goes into out.counts.
func (s *scanner) searchSymbol(ctx context.Context, file walkedPath, out *result) error {
	if out.full || !source.MayHaveOutline(file.path) {
		return nil
	}
	var probe result
	err := s.search(ctx, file, &probe)
	if out.incomplete = out.incomplete || probe.incomplete; err != nil || s.matches == 0 {
		return err
	}
	text, read, err := s.root.readSource(file)
	if err == nil && s.symbol.MayDefine(file.path, text) {
		var outline *source.Outline
		if outline, err = source.Read(file.path, text); err == nil {
			addDefinitions(out, file.path, read, outline, *s.symbol)
		}
	}
	if _, refused := errors.AsType[source.Refusal](err); refused {
		out.counts = append(out.counts, probe.counts...)
		return nil
	}
	return err
}

func addDefinitions(out *result, name string, read *matchedFile, outline *source.Outline, query source.Query) {
	for _, d := range outline.Find(query) {
		if !out.add(line{text: fmt.Sprintf("%s:%d-%d", shownName(name), d.First, d.Last)}) {
			return
		}
		last := min(d.Last, d.First+maxDefinitionLines-1)
		for n := d.Lead; n <= last && !out.full; n++ {
			out.add(line{shorten(outline.Line(n), cutLineBytes), contextAfter, read})
		}
		if last < d.Last {
			out.add(line{text: fmt.Sprintf("(Lines %d-%d are left out; read them with read_files.)", last+1, d.Last),
				role: contextAfter})
			out.incomplete = true
		}
		if outline.Problem != nil {
			out.add(line{text: problemNote(outline.Problem), role: contextAfter})
		}
	}
}

// addSkipped names the files that hold a symbol's name but could not be outlined.
func addSkipped(out *result) {
	if len(out.counts) == 0 {
		return
	}
	var names []string
	for _, file := range out.counts[:min(len(out.counts), maxSkippedNames)] {
		names = append(names, shownName(file.path))
	}
	if more := len(out.counts) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	note := "(The name is also in files that are minified, too large or too deeply nested to outline; use grep on: "
	out.add(line{text: note + strings.Join(names, ", ") + ")", role: contextAfter})
}

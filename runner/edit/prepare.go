package edit

import (
	"cmp"
	"path"
	"strconv"
	"strings"
	"unicode/utf8"

	"devspace/runner/api"
	"devspace/runner/checkpoint"
	"devspace/runner/files"
	"devspace/runner/files/charset"
	"devspace/runner/patch"
)

// Prepared is a patch that has passed every check.
type Prepared struct {
	Plan        *Plan
	planner     *planner
	effects     []effect
	warnings    []string
	diagnostics []api.Diagnostic
	unread      bool
}

// Options say how a patch is checked and reported.
type Options struct {
	IfMatch api.Expected
	// Unread is set if IfMatch did not come from the chat, which then learns nothing of the files from the patch.
	Unread bool
	// RefuseDoubtful refuses a hunk whose place is in doubt, which is otherwise applied with a warning.
	RefuseDoubtful bool
	// Encoding is a WHATWG label for all files that have no BOM.
	Encoding string
	// Room is the size that an answer may take. The lists of hunks, warnings and problems each get a share of it.
	Room int
	// Origin names the step that the patch makes.
	Origin checkpoint.Origin
}

type effect struct {
	api.FileEffect
	// file is the entry whose final version the effect reports.
	file *entry
}

// Prepare checks paths, versions and hunks, in that order, and changes nothing. A failure is an *api.Error.
func Prepare(root *files.Root, p patch.Patch, options Options) (*Prepared, error) {
	if len(p.Files) > MaxFiles {
		return nil, tooLarge("The patch has more than 5,000 file sections")
	}
	if _, err := charset.Lookup(cmp.Or(options.Encoding, "utf-8")); err != nil {
		return nil, err
	}
	pl := newPlanner(root)
	defer pl.tree.close()
	pl.encoding = options.Encoding
	targets, err := pl.targets(p)
	if err != nil {
		return nil, err
	}
	if err := pl.refuseLookalikes(p, targets); err != nil {
		return nil, err
	}
	if err := pl.checkVersions(p.Paths(), targets, options.IfMatch); err != nil {
		return nil, err
	}
	prepared, err := pl.applySections(p, targets, options)
	if err != nil {
		return nil, err
	}
	if err := pl.checkNothingUnreadIsLost(); err != nil {
		return nil, err
	}
	prepared.diagnostics = pl.diagnostics(options.Room / 8)
	prepared.Plan, err = pl.plan()
	return prepared, err
}

// applySections goes on past a bad section, so that one refusal names them all.
func (pl *planner) applySections(p patch.Patch, targets map[string]*target, options Options) (*Prepared, error) {
	prepared := Prepared{planner: pl, unread: options.Unread}
	var bad refusals
	failed, hunkRoom, moreWarnings := map[*entry]bool{}, options.Room/4, 0
	for _, f := range p.Files {
		t, to := targets[f.Path], targets[cmp.Or(f.MoveTo, f.Path)]
		if failed[t.self] || failed[to.self] {
			// This section builds on one that was refused, so any error in it could be a false one.
			failed[t.self], failed[to.self] = true, true
			continue
		}
		f.Path = t.name
		how := patch.Options{RefuseDoubtful: options.RefuseDoubtful, EarlierProblems: len(bad.found)}
		how.Secrets = pl.tree.root.Secrets
		e := effect{FileEffect: api.FileEffect{Path: to.name, Operation: string(f.Operation)}}
		var report patch.Report
		var err error
		switch f.Operation {
		case patch.Add:
			e.file, report, err = pl.add(f, t)
		case patch.Delete:
			err = t.remove()
		case patch.Update:
			e.file, report, err = pl.update(f, t, how)
		case patch.Move:
			e.PreviousPath = t.name
			e.file, report, err = pl.move(f, t, to, how)
		}
		if err != nil {
			if !bad.add(err) {
				return nil, cmp.Or(bad.err(options.Room), err)
			}
			failed[t.self], failed[to.self] = true, true
			continue
		}
		e.FuzzyMatch, hunkRoom = report.Fuzzy, fitHunks(&e.FileEffect, report.Hunks, report.HunkCount, hunkRoom)
		prepared.effects = append(prepared.effects, e)
		prepared.warnings = append(prepared.warnings, report.Warnings...)
		moreWarnings += report.MoreWarnings
	}
	prepared.warnings = fitWarnings(prepared.warnings, moreWarnings, options.Room/8)
	return &prepared, bad.err(options.Room)
}

// Result is the receipt, once the transaction has run.
func (p *Prepared) Result(t *Transaction) api.PatchResult {
	result := api.PatchResult{Changes: p.Plan.changes(), Warnings: append(t.WriterWarnings(), p.warnings...)}
	result.Diagnostics = p.diagnostics
	for _, e := range p.effects {
		if e.file != nil && e.file.after.Kind == file {
			mtime, written := t.mtimes[e.file.path]
			if !written {
				mtime = e.file.mtimeNs
			}
			e.Version = &api.FileVersion{ContentHash: e.file.after.Hash, MtimeNs: strconv.FormatInt(max(mtime, 0), 10)}
		}
		result.Files = append(result.Files, e.FileEffect)
	}
	return result
}

func (pl *planner) add(f patch.File, t *target) (e *entry, report patch.Report, err error) {
	if e, err = t.current(); err != nil {
		return nil, report, err
	}
	if err := pl.mayReplace(e, t.name); err != nil {
		return nil, report, err
	}
	f.Charset = pl.charsetOf(e)
	content, report, err := f.Content(pl.contents[e.after.Hash])
	if err != nil {
		return nil, report, err
	}
	if e.after.Kind != file {
		// A file that is deleted and added again is being rewritten, and keeps its mode.
		if e.after = e.before; e.before.Kind != file {
			e.after = node{Kind: file, Mode: 0o666, New: true}
		}
	}
	e.origin = ""
	return e, report, pl.write(e, f, content)
}

// mayReplace refuses to put a file where that would lose more than the version that the chat saw.
func (pl *planner) mayReplace(e *entry, name string) error {
	switch {
	case e.written:
		return refuse(name, "is replaced after an earlier section of the patch wrote it, "+
			"which would lose that section; merge the two")
	case e.after.Kind == special:
		return refuse(name, "is not a regular file")
	case e.after.Kind == folder:
		for _, other := range pl.order {
			if other.before.hasContent() && strings.HasPrefix(other.path, e.path+"/") {
				return nil // plan checks that the patch empties the folder
			}
		}
		return refuse(name, "is a folder; give the path of a file")
	}
	return nil
}

func (pl *planner) write(e *entry, f patch.File, content []byte) error {
	if len(content) > MaxFileBytes {
		return refuse(f.Path, "would be larger than 16 MiB, the most that a patch writes")
	}
	if err := cmp.Or(pl.keepDocument(e, f.Path, content), pl.keepEncodedData(e, f.Path, content)); err != nil {
		return err
	}
	if f.Executable != nil {
		if e.after.Mode &^= 0o111; *f.Executable {
			e.after.Mode |= e.after.Mode & 0o444 >> 2
		}
	}
	// An edit of a file whose encoding is known has been checked against that one, so it stays.
	if pl.encoding != "" && !utf8.Valid(content) && (f.Operation == patch.Add || !pl.knownCharset(e).Applies(nil)) {
		e.encoding = pl.encoding
	}
	e.after.Hash, e.written = files.Hash(content), true
	return pl.addContent(e.after.Hash, content)
}

func (e *entry) mustHaveContent(name string) error {
	switch {
	case e.after.Kind == folder:
		return refuse(name, "is a folder; name each file in it instead")
	case e.after.Kind == special:
		return refuse(name, "is not a regular file")
	case e.after.Kind == absent && e.before.Kind != absent:
		return refuse(name, "was already deleted or moved by an earlier section of the patch")
	case e.after.Kind == absent:
		return refuse(name, `does not exist; check the path, or make a new file with "*** Add File:"`)
	}
	return nil
}

func (t *target) remove() error {
	if err := t.self.mustHaveContent(t.name); err != nil {
		return err
	}
	t.self.after, t.self.origin, t.self.written, t.self.encoding = node{}, "", false, ""
	return nil
}

func (pl *planner) update(f patch.File, t *target, how patch.Options) (e *entry, report patch.Report, err error) {
	if e, err = t.current(); err != nil {
		return nil, report, err
	}
	if err := e.mustHaveContent(t.name); err != nil {
		return nil, report, err
	}
	if e.after.Kind == link {
		return nil, report, refuse(t.name, "is a link that this patch moves; edit the file under its own path")
	}
	content := pl.contents[e.after.Hash]
	if f.HasHunks() {
		if err := RefuseDocument(e.path, t.name, content); err != nil {
			return nil, report, err
		}
		f.Charset = pl.charsetOf(e)
		if content, report, err = f.Edit(content, how); err == nil {
			old := pl.contents[e.after.Hash]
			err = cmp.Or(pl.checkNotUTF8(e, t.name, old, content), pl.checkNotOtherLegacy(e, t.name, old, content))
		}
		if err != nil {
			return nil, report, err
		}
	}
	return e, report, pl.write(e, f, content)
}

func (pl *planner) move(f patch.File, from, to *target, how patch.Options) (e *entry, report patch.Report, err error) {
	source, destination := from.self, to.self
	if err := source.mustHaveContent(from.name); err != nil {
		return nil, report, err
	}
	if source.before.hasContent() && source.origin != source.path && source.written {
		return nil, report, refuse(from.name, "is moved after an earlier section of the patch replaced it, "+
			"which would lose the old file; move it first")
	}
	if f.HasHunks() || f.Executable != nil {
		if _, report, err = pl.update(f, from, how); err != nil {
			return nil, report, err
		}
	}
	e = destination
	if source.after.Kind == link {
		e = from.followed
	}
	if source == destination {
		return e, report, nil
	}
	if err := pl.mayReplace(destination, to.name); err != nil {
		return nil, report, err
	}
	if destination.after.Kind == link && (to.followed == nil || to.followed.before.Kind != file) {
		return nil, report, refuse(to.name, "is a link that has no version to replace; delete it first")
	}
	if source.after.Kind == link {
		relative := !path.IsAbs(string(pl.contents[source.after.Hash]))
		if destination == from.followed || relative && path.Dir(source.path) != path.Dir(destination.path) {
			return nil, report, refuse(from.name,
				"is a link, which would no longer lead to its file from there; use a command")
		}
	}
	destination.after, destination.origin, destination.written = source.after, source.origin, true
	destination.encoding = source.encoding
	return e, report, from.remove()
}

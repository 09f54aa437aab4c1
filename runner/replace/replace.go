// Package replace turns find-and-replace rules into a patch. It only reads the Project.
//
// Every rule is matched against the files as they are before the call. So a count can be taken from a grep, and two
// rules can swap names.
package replace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/edit"
	"devspace/runner/files"
	"devspace/runner/patch"
)

// timeout leaves the transaction time to run within one tool call.
const timeout = 20 * time.Second

// maxMatches bounds the matches of all rules together, since each takes memory until its file is rewritten.
const maxMatches = 500_000

// planner builds the patch, file by file.
type planner struct {
	root     *files.Root
	patch    patch.Patch
	versions map[string]string
	bytes    int
	// fault is the first reason why a file cannot be changed. A wrong count is reported first, as the likely cause.
	fault error
}

// Plan returns the patch that makes the replacements, and the versions of the files that it was made from.
// room is the size that an answer may take.
func Plan(
	ctx context.Context, root *files.Root, replacements []api.Replacement, room int,
) (patch.Patch, api.Expected, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	p := planner{root: root, versions: map[string]string{}}
	err := p.plan(ctx, replacements, room)
	return p.patch, api.Expected{ByPath: p.versions}, err
}

func (p *planner) plan(ctx context.Context, replacements []api.Replacement, room int) error {
	expected := 0
	for _, replacement := range replacements {
		expected += replacement.Count
	}
	if expected > maxMatches {
		return api.Errorf(api.InvalidPatch, "The counts add up to more than 500,000 matches; split them into several calls.")
	}
	var rules []*rule
	rulesOf := map[string][]*rule{}
	for i, replacement := range replacements {
		if refusal := p.root.Secrets.Refuse("A replacement", replacement.Find+" "+replacement.With); refusal != nil {
			refusal.Code = api.InvalidPatch
			return refusal
		}
		r, err := compile(i, replacement)
		if err != nil {
			return err
		}
		names, err := p.root.MatchingFiles(ctx, r.search())
		if public, ok := errors.AsType[*api.Error](err); ok && public.Code != api.PathDenied {
			return r.refuse("%s", public.Message)
		} else if err != nil {
			return err
		}
		for _, name := range names {
			rulesOf[name] = append(rulesOf[name], r)
		}
		rules = append(rules, r)
	}
	for _, name := range slices.Sorted(maps.Keys(rulesOf)) {
		if err := p.addFile(ctx, name, rulesOf[name]); err != nil {
			return err
		}
		if ctx.Err() != nil {
			return api.Errorf(api.InvalidPatch, "The replacements took too long; narrow path or include, or simplify find.")
		}
	}
	if err := cmp.Or(checkCounts(rules, room), p.fault); err != nil || len(p.patch.Files) > 0 {
		return err
	}
	return api.Errorf(api.InvalidPatch, "The replacements change nothing: each match is already what with gives.")
}

func (p *planner) read(name string) ([]byte, error) {
	file, _, err := p.root.OpenFile(name)
	if err != nil {
		return nil, refuse(name, "can no longer be opened; repeat the call")
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, edit.MaxFileBytes+1))
	switch {
	case err != nil:
		return nil, refuse(name, "cannot be read; leave it out with include")
	case len(raw) > edit.MaxFileBytes:
		return nil, refuse(name, "matches, but is over the 16 MiB that a patch changes; leave it out with include")
	}
	return raw, nil
}

// ruleSplice is a change together with the rule that asks for it.
type ruleSplice struct {
	patch.Splice
	rule *rule
}

// addFile counts the rules' matches in one file, and adds its section to the patch.
func (p *planner) addFile(ctx context.Context, name string, rules []*rule) error {
	raw, err := p.read(name)
	if err != nil {
		return err
	}
	if err := edit.RefuseDocument(name, name, raw); err != nil {
		return err
	}
	label := ""
	if last, _ := p.root.Seen.Get(name); last.Encoding != "" && last.Hash == files.Hash(raw) {
		label = last.Encoding
	}
	declared, err := p.root.Charset(name, label)
	if err != nil {
		return err
	}
	text, room := patch.NewText(raw, declared), edit.MaxFileBytes
	hidden := p.root.Secrets.ForFile(name, text.Bytes).Hides(text.Bytes)
	var changes []ruleSplice
	for _, r := range rules {
		before := r.found
		for groups := range r.matches(ctx, text.Bytes) {
			if hidden(groups[0], groups[1]) {
				continue
			}
			// Once a refusal is certain, matches are only counted, which takes no memory.
			if r.found++; r.found <= r.Count && p.fault == nil {
				with := r.expand(text.Bytes, groups, room)
				changes = append(changes, ruleSplice{patch.Splice{Start: groups[0], End: groups[1], With: with}, r})
				if room -= len(with); room < 0 {
					p.fault = refuse(name, "would be larger than 16 MiB, the most that a patch writes")
				}
			}
		}
		if r.found > before {
			r.files = append(r.files, fileCount{name, r.found - before})
		}
	}
	if len(changes) > 0 && p.fault == nil {
		p.fault = p.addSection(name, raw, text, changes)
	}
	return nil
}

func (p *planner) addSection(name string, raw []byte, text patch.Text, changes []ruleSplice) error {
	slices.SortStableFunc(changes, func(a, b ruleSplice) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	splices := make([]patch.Splice, len(changes))
	for i, change := range changes {
		if splices[i] = change.Splice; i > 0 && change.Start < splices[i-1].End {
			line := 1 + bytes.Count(text.Bytes[:change.Start], []byte{'\n'})
			return refuse(name, "has text on line %d that both %s and %s match; set word, or make two calls",
				line, changes[i-1].rule.name, change.rule.name)
		}
	}
	content, err := text.Apply(name, splices)
	if err != nil || bytes.Equal(content, raw) {
		return err
	}
	if p.bytes += len(raw) + len(content); p.bytes > edit.MaxTotalBytes || len(p.patch.Files) == edit.MaxFiles {
		return api.Errorf(api.InvalidPatch, "The replacements change more than 5,000 files, or 128 MiB of old and new "+
			"contents; split them by path into several calls.")
	}
	name = "./" + name // a name from the disk may start with "~"
	p.patch.Files = append(p.patch.Files, patch.Exact(patch.Update, name, content))
	p.versions[name] = files.Hash(raw)
	return nil
}

func refuse(name, format string, args ...any) error {
	return api.Errorf(api.InvalidPatch, "%s %s.", patch.Quote(name), fmt.Sprintf(format, args...)).With("path", name)
}

// wrongCount lists where a rule matched, the files with the most matches first.
type wrongCount struct {
	Replace   int      `json:"replace"`
	Found     int      `json:"found"`
	Files     []string `json:"files"`
	MoreFiles int      `json:"moreFiles,omitempty"`
}

// checkCounts refuses all rules at once that did not find as many matches as expected.
func checkCounts(rules []*rule, room int) error {
	var wrong []wrongCount
	var sentences []string
	for i, r := range rules {
		if r.found == r.Count {
			continue
		}
		slices.SortStableFunc(r.files, func(a, b fileCount) int { return b.matches - a.matches })
		lines := make([]string, len(r.files))
		for n, file := range r.files {
			lines[n] = fmt.Sprintf("%s: %d", file.path, file.matches)
		}
		wrong = append(wrong, wrongCount{Replace: i, Found: r.found, Files: lines})
		sentences = append(sentences, fmt.Sprintf("%s has count %d, but finds %d.", r.name, r.Count, r.found))
	}
	if len(wrong) == 0 {
		return nil
	}
	for i, w := range wrong {
		// An error's data is repeated in its text, so the lists take only a third of the room.
		wrong[i].Files = clip.Items(w.Files, room/3/len(wrong))
		wrong[i].MoreFiles = len(w.Files) - len(wrong[i].Files)
	}
	return api.Errorf(api.InvalidPatch, "%s", strings.Join(sentences, " ")).With("counts", wrong).
		Advise("If all those matches should change, call again with the number found as count; otherwise adjust find, " +
			"word, path or include. Every find is matched against the files as they are before the call.")
}

package source

import (
	"regexp"
	"unicode/utf8"
)

// maxTreeBytes is the size of the largest file that is given to a parser which builds a tree, at 20 to 100 times
// that size. Larger Go files are checked by their brackets.
const maxTreeBytes = 1 << 20

// Problem is the first fault in a file's syntax. Its message may quote the file.
type Problem struct {
	Line    int
	Message string
}

// Checks reports whether Broken could say anything about a file of this name.
func Checks(name string) bool {
	language := Detect(name, []byte("#!/bin/sh"))
	return language != "" && language != Markdown
}

// Broken returns the fault that a change put into a file. Both texts must be decoded, and before is empty for a new
// file. It returns nil if the file did not parse before either, and wherever it is in doubt.
func Broken(name string, before, after []byte) *Problem {
	if len(after) == 0 || max(len(before), len(after)) > MaxBytes || !utf8.Valid(after) {
		return nil
	}
	defer waitForTurn(after)()
	changed := newFile(name, after)
	if changed.language == JSON {
		return brokenJSON(newFile(name, before), changed)
	}
	problem := check(changed)
	if problem == nil || len(before) > 0 && check(newFile(name, before)) != nil {
		return nil
	}
	// A template need not parse until it is filled in. Marks that parsed before are only text.
	isSettings := changed.language == YAML || changed.language == TOML
	if isSettings && templateMark.Match(after) && !templateMark.Match(before) {
		return nil
	}
	return problem
}

func check(f *file) *Problem {
	switch {
	case f.language == "" || f.language == Markdown:
		return nil
	case f.language == Shell:
		return checkShell(f)
	case f.language == YAML || f.language == TOML:
		return checkSettings(f)
	case f.language == Go && len(f.text) <= maxTreeBytes && !tooDeepForGo(f.text):
		return checkGo(f)
	}
	if l := lex(f); l.err == nil {
		return l.problem
	}
	return nil
}

// templateMark matches what Helm, Jinja, Mustache or ERB would replace, other than in quotes or in GitHub's ${{ }}.
var templateMark = regexp.MustCompile(`(?m)^(?:[^"'#\n]*[^"'#$\n{])?\{\{|[:=] +\{\{|\{\{-? ?[.$]|\{%|<%`)

package admin

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"devspace/runner/api"
)

const (
	filesPerPage = 50
	// firstDiffLines is how many lines a page draws at first. A file that does not fit is drawn when it is opened.
	firstDiffLines = 1500
)

// shownDiff is a page of a diff.
type shownDiff struct {
	Files []shownFile
	// First and Last count the page's files from 1, among Total. Previous and Next are offsets.
	First, Last, Total int
	Previous, Next     int
	// Uncounted is how many files the totals of lines leave out.
	Uncounted int
}

type shownFile struct {
	api.FileDiff
	// Key stays the same while the file is in the diff, and Version while its lines do.
	Key, Version string
	Lines        []markedLine
	// Part is where to get the lines that did not fit the page, or empty.
	Part string
}

// diffLine is one line of a diff. Old is 0 for an added line, and New is 0 for a removed one.
type diffLine struct {
	Kind     string
	Old, New int
	Text     string
}

// fileRange returns the files that a request asks for: a page from offset, or with only, one file in full.
func fileRange(form url.Values, offset int) api.FileRange {
	if form.Has("only") {
		return api.FileRange{Offset: offset, Limit: 1}
	}
	return api.FileRange{Offset: offset, Limit: filesPerPage}
}

// showDiff prepares the page at offset. part and form are the request, to ask again for a file that does not fit.
func showDiff(page api.DiffPage, offset int, part string, form url.Values) shownDiff {
	shown := shownDiff{
		First: offset + 1, Last: offset + len(page.Files), Total: page.Summary.Files + page.SharedFiles,
		Previous: max(0, offset-filesPerPage), Next: page.NextOffset, Uncounted: page.Uncounted,
	}
	room := firstDiffLines
	for i, diff := range page.Files {
		file := shownFile{FileDiff: diff, Key: digest(fmt.Sprint(diff.Shared, diff.Path))}
		if lines := strings.Count(diff.Patch, "\n"); lines <= room || form.Has("only") {
			room -= lines
			for _, lines := range parseDiff(diff.Patch) {
				file.Lines = append(file.Lines, markChanges(lines)...)
			}
		} else {
			only := url.Values{}
			maps.Copy(only, form)
			only.Set("offset", strconv.Itoa(offset+i))
			only.Set("only", "1")
			file.Part, file.Version = part+"?"+only.Encode(), digest(diff.Patch)
		}
		shown.Files = append(shown.Files, file)
	}
	return shown
}

// onlyFile is the view for a request with only.
func (d shownDiff) onlyFile() (view, error) {
	if len(d.Files) == 0 {
		return view{}, api.Errorf(api.NotFound, "This file is no longer in the diff.")
	}
	return view{"lines", d.Files[0]}, nil
}

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

var shownHeader = regexp.MustCompile(`^(Binary|old mode|new mode) `)

// parseDiff gives the lines of each file of a Git diff, without the headers that only name the file.
func parseDiff(diff string) (files [][]diffLine) {
	var oldLine, newLine int
	inHunks := false
	for text := range strings.Lines(diff) {
		text = strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r")
		line := diffLine{Kind: "note", Text: text}
		switch {
		case strings.HasPrefix(text, "diff --git "):
			files, inHunks = append(files, nil), false
			continue
		case files == nil || text == "":
			continue
		case strings.HasPrefix(text, "@@ "):
			oldRange, newRange, _ := strings.Cut(text, " +")
			_, _ = fmt.Sscanf(oldRange, "@@ -%d", &oldLine)
			_, _ = fmt.Sscanf(newRange, "%d", &newLine)
			inHunks = true
		case !inHunks:
			if !shownHeader.MatchString(text) {
				continue
			}
		case text[0] == '+':
			line = diffLine{"added", 0, newLine, text[1:]}
			newLine++
		case text[0] == '-':
			line = diffLine{"removed", oldLine, 0, text[1:]}
			oldLine++
		case text[0] == ' ':
			line = diffLine{"same", oldLine, newLine, text[1:]}
			oldLine, newLine = oldLine+1, newLine+1
		}
		files[len(files)-1] = append(files[len(files)-1], line)
	}
	return files
}

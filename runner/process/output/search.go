package output

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/runner/api/clip"
)

const (
	maxMatches = 200
	matchBytes = 500
	// A longer line is searched in overlapping parts.
	partBytes = 256 << 10
	// MaxQueryBytes keeps a query within the overlap of two parts.
	MaxQueryBytes = 4096
)

// A Matcher gives the index of its first match in a line, or -1.
type Matcher func(line []byte) int

// Containing matches the lines that hold query as it is written.
func Containing(query string, ignoreCase bool) Matcher {
	needle := []byte(query)
	if !ignoreCase {
		return func(line []byte) int { return bytes.Index(line, needle) }
	}
	needle = bytes.ToLower(needle)
	return func(line []byte) int { return min(bytes.Index(bytes.ToLower(line), needle), len(line)) }
}

// A failure is one kind of error line. Go's regexp is slow, so the pattern runs only on lines that hold the hint.
type failure struct {
	hint    []byte
	pattern *regexp.Regexp
}

func lineWith(hint, expr string) failure { return failure{[]byte(hint), regexp.MustCompile(expr)} }

var failures = []failure{
	// Go, pytest, Jest, Cargo, Gradle, Maven
	lineWith("FAIL", `^\s*(?:--- )?FAIL(?:ED|URE)?\b|\bFAILED\b|\bBUILD FAILURE\b|\[FAIL\]`),
	lineWith(".go:", `^(?:vet: )?\S+\.go:\d+:\d+: |^\s+\S+_test\.go:\d+: `),
	lineWith("panic", `^panic: |^thread '.*' .*panicked at`),
	lineWith("DATA RACE", `^WARNING: DATA RACE`),
	// gcc, Clang, ld, make, rustc, tsc, javac, ESLint, Git, npm
	lineWith("rror", `(?:^|: |- )(?:fatal |internal compiler )?error(?:\[\w+\]| [A-Z]+\d+)?:`+
		`|^\s*\d+:\d+\s+error\s|^npm error |\*\*\* .* Error \d+`+
		// Python, Node and Java exceptions, and pytest's location of one
		`|^\s*(?:Uncaught |Caused by: )?[\w.$]*Error(?: \[\w+\])?(?::|$)|^\S+:\d+: \w*Error$`),
	lineWith("Exception", `^\s*(?:Caused by: )?[\w.$]*Exception(?::|$)|^Exception in thread `),
	lineWith("ERR", `^\s*\[?ERROR\b|^npm ERR!|==ERROR: `),
	lineWith("fatal", `^fatal: `),
	lineWith("undefined ", `undefined (?:reference to|symbol)`),
	lineWith("*** ", `^g?make(?:\[\d+\])?: \*\*\* `),
	lineWith("Traceback", `^Traceback \(most recent call last\)`),
	// pytest's explanation, and the summaries of pytest, Jest and Vitest
	lineWith("E   ", `^E   `),
	lineWith(" fail", `\b[1-9]\d* fail(?:ed|ing|ures?)\b|Assertion .* failed`),
	// TAP, node:test, Jest, Vitest
	lineWith("not ok", `^\s*not ok\b`),
	lineWith("✖", `^\s*✖ `), lineWith("✕", `^\s*✕ `), lineWith("×", `^\s*× `), lineWith("●", `^\s*● .* › `),
	// Shells
	lineWith("not found", `: (?:command )?not found$`),
	lineWith("Segmentation", `Segmentation fault`),
}

// Failures matches the lines in which common compilers and test runners report a failure.
func Failures(line []byte) int {
	start := line[:min(len(line), 2*matchBytes)]
	for _, failure := range failures {
		if bytes.Contains(start, failure.hint) && failure.pattern.Match(start) {
			return 0
		}
	}
	return -1
}

// Search gives the matching lines from an offset on, and the offset to go on
// from, which is zero when all were found.
func (s Source) Search(ctx context.Context, from int64, match Matcher) (api.OutputMatches, int64, error) {
	found := api.OutputMatches{Matches: []api.OutputMatch{}}
	room := s.Room
	for _, span := range s.Kept(from) {
		lines := bufio.NewReaderSize(io.NewSectionReader(s, span.Start, span.Len()), partBytes)
		for offset, count := span.Start, 0; offset < span.End; count++ {
			if count%1024 == 0 && ctx.Err() != nil {
				return found, 0, ctx.Err()
			}
			text, matched, size, err := s.searchLine(lines, offset, match)
			if err != nil {
				return found, 0, err
			}
			if matched {
				line := api.OutputMatch{OffsetBytes: offset, Text: text}
				room -= clip.JSONSize(line) + len(",")
				if count := len(found.Matches); room < 0 && count > 0 || count == maxMatches {
					found.Truncated = true
					return found, offset, nil
				}
				found.Matches = append(found.Matches, line)
			}
			offset += size
		}
	}
	return found, 0, nil
}

// searchLine reads the line at an offset, of any length, and gives the text around its first match.
func (s Source) searchLine(
	lines *bufio.Reader, offset int64, match Matcher,
) (text string, matched bool, size int64, err error) {
	var overlap []byte
	for {
		part, err := lines.ReadSlice('\n')
		size += int64(len(part))
		more := errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !more && !errors.Is(err, io.EOF) {
			return "", false, size, err
		}
		if !matched {
			if overlap != nil {
				part = append(overlap, part...)
			}
			// Masking reads the output around a line, so only one that matches as it is gets masked.
			if raw := bytes.TrimRight(part, "\r\n"); match(render(raw)) >= 0 {
				line, err := s.show(raw, offset+size-int64(len(part)))
				if err != nil {
					return "", false, size, err
				}
				if at := match(line); at >= 0 {
					text, matched = matchExcerpt(line, at), true
				}
			}
		}
		if !more {
			return text, matched, size, nil
		}
		overlap = slices.Clone(clip.TrimPartial(part[len(part)-MaxQueryBytes:]))
	}
}

func matchExcerpt(line []byte, at int) string {
	start := max(min(at-matchBytes/4, len(line)-matchBytes), 0)
	line = clip.TrimPartial(line[start:min(start+matchBytes, len(line))])
	return strings.ReplaceAll(string(line[:completeLen(line)]), "\n", " ")
}

package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"
)

var (
	// lenientJSON matches the files whose readers allow comments and trailing commas.
	lenientJSON = regexp.MustCompile(`(?i)\.jsonc$|(^|/)\.(vscode|devcontainer|zed)/|(^|/)(\.?[tj]sconfig|\.eslintrc|` +
		`\.babelrc|tslint|\.?devcontainer|deno|turbo|biome|typedoc|api-extractor|rush|appsettings|launchsettings|` +
		`settings|keybindings|language-configuration|\.?cspell)[^/]*$`)
	strictJSON = regexp.MustCompile(`(^|/)(package|package-lock|composer)\.json$|\.ipynb$`)
)

// brokenJSON holds a file to strict JSON, unless its name or its own habits show that its reader allows more.
func brokenJSON(before, after *file) *Problem {
	isNew := strings.TrimSpace(before.text) == ""
	problem := checkJSON(after, []byte(after.text), false)
	if problem == nil || strings.TrimSpace(after.text) == "" || isNew && templateMark.MatchString(after.text) {
		return nil
	}
	lenient := lenientJSON.MatchString(after.name)
	if !lenient && (strictJSON.MatchString(after.name) && isNew || json.Valid([]byte(before.text))) {
		return problem
	}
	if old, _ := blankExtras(before.text); checkJSON(before, old, true) != nil {
		return nil
	}
	if plain, hasComments := blankExtras(after.text); lenient || hasComments || !isNew {
		return checkJSON(after, plain, true)
	}
	return checkJSON(after, []byte(after.text), true)
}

// checkJSON parses text, whose offsets are those of f. If several is set, it may hold any number of values.
func checkJSON(f *file, text []byte, several bool) *Problem {
	if json.Valid(text) {
		return nil
	}
	var err error
	start := 0
	for decoder := json.NewDecoder(bytes.NewReader(text)); several; start = int(decoder.InputOffset()) {
		if err = decoder.Decode(new(json.RawMessage)); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			break
		}
	}
	// A decoder's offsets do not count from the start, so the value that failed is parsed again.
	err = json.Unmarshal(text[start:], new(json.RawMessage))
	bad, ok := errors.AsType[*json.SyntaxError](err)
	if !ok || strings.Contains(bad.Error(), "max depth") {
		return nil
	}
	return &Problem{Line: f.lineAt(start + int(bad.Offset) - 1), Message: bad.Error()}
}

// blankExtras puts spaces in place of comments and trailing commas.
func blankExtras(text string) (plain []byte, hasComments bool) {
	plain = []byte(text)
	comma := -1
	for at := 0; at < len(text); at++ {
		switch b, rest := text[at], text[at:]; {
		case strings.HasPrefix(rest, "//"), strings.HasPrefix(rest, "/*"):
			closer := "\n"
			if rest[1] == '*' {
				closer = "*/"
			}
			size := len(rest)
			if n := strings.Index(rest[2:], closer); n >= 0 {
				size = 2 + n + len(closer)
			}
			copy(plain[at:], strings.Repeat(" ", size))
			at, hasComments = at+size-1, true
		case b == '"':
			for at++; at < len(text) && text[at] != '"'; at++ {
				if text[at] == '\\' {
					at++
				}
			}
			comma = -1
		case b == ',':
			comma = at
		case b > ' ':
			if comma >= 0 && (b == '}' || b == ']') {
				plain[comma] = ' '
			}
			comma = -1
		}
	}
	return plain, hasComments
}

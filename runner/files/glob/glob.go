// Package glob matches slash-separated paths against wildcard patterns, for ignore rules and for searches.
// A pattern is translated to a regular expression, so matching takes time linear in the path. Most paths are
// decided by the pattern's literal parts, without running it.
package glob

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// Dialect is a pattern syntax. Both dialects have *, ?, [classes], ** and \ escapes.
type Dialect int

const (
	// Git is the dialect of ignore files.
	Git Dialect = iota
	// Search adds {braces}, and lets a class also match its own text, for folders named like "[id]".
	Search
)

// Pattern is a compiled pattern. It is not safe for concurrent use.
type Pattern struct {
	// Every match starts with prefix, holds infix and ends with suffix.
	prefix, infix, suffix string
	// wildcards lists the translated parts between the literal ones.
	wildcards []string
	source    string
	compiled  *regexp.Regexp
}

const anyName = `[^/]*`

// Compile parses a pattern, which must match a whole path.
func Compile(pattern string, dialect Dialect) (*Pattern, error) {
	p := &Pattern{}
	var source, literal strings.Builder
	depth := 0
	for i := 0; i < len(pattern); {
		wildcard, size, err := nextWildcard(pattern, i, dialect, depth)
		if err != nil {
			return nil, err
		}
		if size == 0 {
			if pattern[i] == '\\' {
				if i++; i == len(pattern) {
					return nil, errors.New(`it ends in a \ that escapes nothing`)
				}
			}
			r, size := utf8.DecodeRuneInString(pattern[i:])
			source.WriteString(regexp.QuoteMeta(string(r)))
			if depth == 0 {
				literal.WriteString(pattern[i : i+size])
			}
			i += size
			continue
		}
		switch pattern[i] {
		case '{':
			depth++
		case '}':
			depth--
		}
		if len(p.wildcards) == 0 {
			p.prefix = literal.String()
		} else if literal.Len() > len(p.infix) {
			p.infix = literal.String()
		}
		literal.Reset()
		p.wildcards = append(p.wildcards, wildcard)
		source.WriteString(wildcard)
		i += size
	}
	if depth > 0 {
		return nil, errors.New("a { is never closed")
	}
	if p.suffix = literal.String(); len(p.wildcards) == 0 {
		p.prefix = p.suffix
	}
	p.source = `(?s)^` + source.String() + `$`
	return p, nil
}

// nextWildcard translates the wildcard at pattern[i:] and returns its length there, or zero for a literal character.
func nextWildcard(pattern string, i int, dialect Dialect, depth int) (source string, size int, err error) {
	rest := pattern[i:]
	switch c := rest[0]; {
	case c == '?':
		return `[^/]`, 1, nil
	case c == '[':
		source, size, err = class(rest)
		if dialect == Search {
			source = `(?:` + source + `|` + regexp.QuoteMeta(strings.ToValidUTF8(rest[:size], "")) + `)`
		}
		return source, size, err
	case c == '*':
		after := strings.TrimLeft(rest, "*")
		size = len(rest) - len(after)
		startsName := i == 0 || pattern[i-1] == '/' || depth > 0 && strings.Contains("{,", pattern[i-1:i])
		switch {
		case size == 1 || !startsName:
		case after == "" || depth > 0 && strings.Contains(",}", after[:1]):
			return `.*`, size, nil
		case after[0] == '/':
			return `(?:.*/)?`, size + 1, nil
		}
		return anyName, size, nil
	case c == '{' && dialect == Search:
		return `(?:`, 1, nil
	case c == ',' && depth > 0:
		return `|`, 1, nil
	case c == '}' && depth > 0:
		return `)`, 1, nil
	}
	return "", 0, nil
}

var namedClass = regexp.MustCompile(`^\[:(alnum|alpha|blank|cntrl|digit|graph|lower|print|punct|space|upper|xdigit):\]`)

// class translates the [class] that pattern starts with. A class never matches a slash.
func class(pattern string) (source string, size int, err error) {
	rest := pattern[1:]
	negated := strings.HasPrefix(rest, "!") || strings.HasPrefix(rest, "^")
	if negated {
		rest = rest[1:]
	}
	take := func() rune {
		rest = strings.TrimPrefix(rest, `\`)
		r, size := utf8.DecodeRuneInString(rest)
		rest = rest[size:]
		return r
	}
	var members strings.Builder
	add := func(low, high rune) {
		if low <= high {
			fmt.Fprintf(&members, `\x{%x}-\x{%x}`, low, high)
		}
	}
	for first := true; first || !strings.HasPrefix(rest, "]"); first = false {
		if rest == "" {
			return "", 0, errors.New("a [ is never closed")
		}
		if name := namedClass.FindString(rest); name != "" {
			members.WriteString(withoutSlash.Replace(name))
			rest = rest[len(name):]
			continue
		}
		low := take()
		high := low
		if len(rest) > 1 && rest[0] == '-' && rest[1] != ']' {
			rest = rest[1:]
			high = max(take(), low)
		}
		add(low, min(high, '/'-1))
		add(max(low, '/'+1), high)
	}
	size = len(pattern) - len(rest) + 1
	if negated {
		return `[^/` + members.String() + `]`, size, nil
	}
	// NUL is in no name, and keeps the class from being empty.
	return `[\x00` + members.String() + `]`, size, nil
}

var withoutSlash = strings.NewReplacer("[:graph:]", `!-.0-~`, "[:print:]", ` -.0-~`, "[:punct:]", "!-.:-@\\[-`{-~")

// Prefix returns the text that every matching path starts with.
func (p *Pattern) Prefix() string { return p.prefix }

// Match reports whether the whole of path matches.
func (p *Pattern) Match(path string) bool {
	if len(p.wildcards) == 0 {
		return path == p.prefix
	}
	middle, ok := strings.CutSuffix(path, p.suffix)
	if !ok {
		return false
	}
	if middle, ok = strings.CutPrefix(middle, p.prefix); !ok || !strings.Contains(middle, p.infix) {
		return false
	}
	if len(p.wildcards) == 1 && p.wildcards[0] == anyName {
		return !strings.Contains(middle, "/")
	}
	if p.compiled == nil {
		var err error
		// Only a pattern too large or too deep for regexp fails, and then matches nothing.
		if p.compiled, err = regexp.Compile(p.source); err != nil {
			p.compiled = regexp.MustCompile(`^\x00`)
		}
	}
	return p.compiled.MatchString(path)
}

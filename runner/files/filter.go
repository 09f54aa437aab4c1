package files

import (
	"path"
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/runner/files/glob"
)

// filter picks files by a model's globs: those that one of take matches, or all if there is none, less those of skip.
type filter struct{ take, skip []rule }

// rule is one glob, which looks at a name alone or at the whole path in the Project.
type rule struct {
	*glob.Pattern
	byName bool
}

func (r rule) matches(dir, name string) bool {
	if r.byName {
		return r.Match(name)
	}
	return r.Match(join(dir, name))
}

// globList reads a model's text as one glob or several. A name may hold what
// separates them, so the text also counts as it stands.
func globList(text string) []string {
	if text == "" {
		return nil
	}
	globs := glob.Split(text)
	if len(globs) == 0 || globs[0] != text && !slices.ContainsFunc(globs, func(g string) bool { return g[0] == '!' }) {
		globs = append(globs, text)
	}
	return globs
}

// includeList is globList for grep's include, where a plain name may as well be a folder's.
func includeList(text string) []string {
	globs := globList(text)
	for _, pattern := range globs {
		if !strings.ContainsAny(pattern, "*?!") && !strings.HasSuffix(pattern, "/") {
			globs = append(globs, pattern+"/")
		}
	}
	return globs
}

var escapeGlob = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `{`, `\{`)

// newFilter reads globs that are relative to the folder start.
func (r *Root) newFilter(globs []string, start string) (*filter, error) {
	f := &filter{}
	for _, pattern := range globs {
		pattern, negated := strings.CutPrefix(pattern, "!")
		rules, err := r.rules(pattern, start)
		if err != nil {
			return nil, err
		}
		if negated {
			f.skip = append(f.skip, rules...)
		} else {
			f.take = append(f.take, rules...)
		}
	}
	return f, nil
}

// rules compiles one glob. One that spells start out again is also tried from the root, as that is how results are shown.
func (r *Root) rules(pattern, start string) ([]rule, error) {
	if inside, ok := cutFolder(pattern, r.dir); ok {
		pattern, start = "/"+inside, "."
	}
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	if slices.Contains(strings.Split(pattern, "/"), "..") {
		return nil, api.Errorf(api.InvalidPattern, `A glob cannot hold ".."; name the folder to search in path.`)
	}
	spellings := []string{strings.TrimPrefix(pattern, "**/")}
	byName := !strings.Contains(spellings[0], "/")
	if !byName {
		pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
		if spellings[0] = join(escapeGlob.Replace(start), pattern); strings.HasPrefix(pattern, start+"/") {
			spellings = append(spellings, pattern)
		}
	}
	var rules []rule
	for _, spelling := range spellings {
		compiled, err := glob.Compile(spelling, glob.Search)
		if err != nil {
			return nil, api.Errorf(api.InvalidPattern, `The glob is not valid, because %v; put a \ before a character to take it literally.`, err)
		}
		rules = append(rules, rule{compiled, byName})
	}
	return rules, nil
}

func (f *filter) takes(dir, name string) bool {
	matches := func(r rule) bool { return r.matches(dir, name) }
	return (len(f.take) == 0 || slices.ContainsFunc(f.take, matches)) && !slices.ContainsFunc(f.skip, matches)
}

func (f *filter) mayTakeUnder(dir string) bool {
	if slices.ContainsFunc(f.skip, func(r rule) bool { return r.matches(path.Dir(dir), path.Base(dir)) }) {
		return false
	}
	dir += "/"
	return len(f.take) == 0 || slices.ContainsFunc(f.take, func(r rule) bool {
		return r.byName || strings.HasPrefix(dir, r.Prefix()) || strings.HasPrefix(r.Prefix(), dir)
	})
}

package files

import (
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/runner/files/glob"
)

// filter picks files by a model's glob. A nil one takes all.
type filter struct {
	// name is set for a glob that looks at names alone. Else any of paths must match the path in the Project.
	name    *glob.Pattern
	paths   []*glob.Pattern
	negated bool
}

var escapeGlob = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `{`, `\{`)

// newFilter reads a glob that is relative to the folder start. One that spells
// start out again is also tried from the root, as that is how results are shown.
func (r *Root) newFilter(pattern, start string) (*filter, error) {
	if pattern == "" {
		return nil, nil
	}
	f := &filter{}
	pattern, f.negated = strings.CutPrefix(pattern, "!")
	if inside, ok := cutFolder(pattern, r.dir); ok {
		pattern, start = "/"+inside, "."
	}
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	if slices.Contains(strings.Split(pattern, "/"), "..") {
		return nil, api.Errorf(api.InvalidPattern, `A glob cannot hold ".."; name the folder to search in path.`)
	}
	var err error
	if name := strings.TrimPrefix(pattern, "**/"); !strings.Contains(name, "/") {
		f.name, err = glob.Compile(name, glob.Search)
		return f, globError(err)
	}
	pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
	spellings := []string{join(escapeGlob.Replace(start), pattern)}
	if strings.HasPrefix(pattern, start+"/") {
		spellings = append(spellings, pattern)
	}
	for _, spelling := range spellings {
		compiled, err := glob.Compile(spelling, glob.Search)
		if err != nil {
			return nil, globError(err)
		}
		f.paths = append(f.paths, compiled)
	}
	return f, nil
}

func globError(err error) error {
	if err == nil {
		return nil
	}
	return api.Errorf(api.InvalidPattern, `The glob is not valid, because %v; put a \ before a character to take it literally.`, err)
}

func (f *filter) takes(dir, name string) bool {
	if f == nil {
		return true
	}
	if f.name != nil {
		return f.name.Match(name) != f.negated
	}
	name = join(dir, name)
	return slices.ContainsFunc(f.paths, func(p *glob.Pattern) bool { return p.Match(name) }) != f.negated
}

func (f *filter) mayTakeUnder(dir string) bool {
	if f == nil || f.name != nil || f.negated {
		return true
	}
	dir += "/"
	return slices.ContainsFunc(f.paths, func(p *glob.Pattern) bool {
		return strings.HasPrefix(dir, p.Prefix()) || strings.HasPrefix(p.Prefix(), dir)
	})
}

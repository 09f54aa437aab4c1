package manifest

import (
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"devspace/runner/checkpoint/blob"
	"devspace/runner/checkpoint/gitdir"
	"devspace/runner/files/ignore"
)

// Rules are a checkout's ignore rules and tracked files as one scan found them.
// They stay the same whatever a command then does to .gitignore or to the index.
type Rules struct {
	dir     string
	indexes *gitdir.Cache

	// mu also guards the ignore.Rules, which compile their patterns on first use.
	mu      sync.Mutex
	sources map[string]source
	scopes  map[string]*scope
}

// source is what one folder adds to the rules.
type source struct {
	ignoreFile string
	hasGit     bool
}

// scope is what is in force inside one folder.
type scope struct {
	ignored bool
	rules   *ignore.Rules
	tracked gitdir.Tracked
	// top is the length of the host path of the repository's top level, with its slash.
	top int
}

// NewRules returns empty rules for the checkout dir, which a scan fills as its Learn.
func NewRules(dir string, indexes *gitdir.Cache) *Rules {
	return &Rules{dir: dir, indexes: indexes, sources: map[string]source{}, scopes: map[string]*scope{}}
}

// Encode returns the blob that LoadRules reads. It holds the checkout's .gitignore files.
// The index and the rules from outside the checkout are read again when it is loaded.
func (r *Rules) Encode() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	data := []byte{format}
	for _, dir := range slices.Sorted(maps.Keys(r.sources)) {
		data = appendBool(appendString(appendString(data, dir), r.sources[dir].ignoreFile), r.sources[dir].hasGit)
	}
	return data
}

// LoadRules reads stored rules.
func LoadRules(blobs *blob.Store, hash blob.Hash, dir string, indexes *gitdir.Cache) (*Rules, error) {
	d, err := newDecoder(blobs, hash)
	if err != nil {
		return nil, err
	}
	r := NewRules(dir, indexes)
	for d.more() {
		dir := d.string()
		r.sources[dir] = source{d.string(), d.number() == 1}
	}
	return r, d.err()
}

func (r *Rules) learn(dir string, from source) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if from != (source{}) {
		r.sources[dir] = from
	}
	r.scope(dir) // reads the index now, before the command can change it
}

func (r *Rules) hostPath(name string) string { return strings.TrimSuffix(r.dir, "/") + "/" + name }

func (r *Rules) scope(dir string) *scope {
	if s := r.scopes[dir]; s != nil {
		return s
	}
	var s scope
	host, from := r.hostPath(dir), r.sources[dir]
	if dir != "" {
		s = *r.scope(parent(dir))
		s.ignored = s.ignores(host, true)
	} else if !from.hasGit {
		if top := gitdir.Top(path.Dir(r.dir)); top != "" {
			s = r.repository(top, ignore.Above(r.dir))
		}
	}
	if from.hasGit && !s.ignored {
		top := path.Clean(host)
		s = r.repository(top, ignore.Repository(top))
	}
	if from.ignoreFile != "" && !s.ignored {
		s.rules = s.rules.With(host, from.ignoreFile)
	}
	r.scopes[dir] = &s
	return &s
}

func (r *Rules) repository(top string, rules *ignore.Rules) scope {
	return scope{rules: rules, tracked: r.indexes.Tracked(top), top: len(strings.TrimSuffix(top, "/")) + 1}
}

// ignores reports whether an entry of the scope's folder is ignored. What is tracked never is.
func (s *scope) ignores(host string, folder bool) bool {
	return (s.ignored || s.rules.Ignores(host, folder)) && !s.tracked.Has(host[s.top:])
}

// watchesAllIn reports whether every file directly in dir is watched.
func (r *Rules) watchesAllIn(dir string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return !r.scope(dir).ignored
}

// watches reports whether a file is watched, or a folder is entered.
func (r *Rules) watches(name string, folder bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	s, host := r.scope(parent(name)), r.hostPath(name)
	if folder {
		return !s.ignores(host, true) || s.tracked.HasUnder(host[s.top:])
	}
	return !s.ignored || !s.ignores(host, false)
}

func (r *Rules) ignoresFile(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.scope(parent(name)).ignores(r.hostPath(name), false)
}

// Filter returns the changes that these rules watch, with those to single ignored files marked Unlisted.
func (r *Rules) Filter(changes []Change) []Change {
	var kept []Change
	for _, c := range changes {
		isFile := c.Before.Kind.HasContent() || c.After.Kind.HasContent()
		if r.watches(c.Path, !isFile && c.Before.Kind != Unknown) {
			c.Unlisted = !isFile || r.ignoresFile(c.Path)
			kept = append(kept, c)
		}
	}
	unlistMoved(kept)
	return kept
}

// unlistMoved keeps an ignored file unlisted when it has moved with its folder, where the old rules do not reach.
func unlistMoved(changes []Change) {
	type file struct {
		name string
		hash blob.Hash
	}
	gone := map[file]bool{}
	for _, c := range changes {
		if c.Unlisted && !c.Before.Hash.IsZero() && c.After.Kind == Absent {
			gone[file{path.Base(c.Path), c.Before.Hash}] = true
		}
	}
	for i, c := range changes {
		if c.Before.Kind == Absent && gone[file{path.Base(c.Path), c.After.Hash}] {
			changes[i].Unlisted = true
		}
	}
}

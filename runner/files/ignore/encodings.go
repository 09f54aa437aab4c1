package ignore

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

const encodingAttribute = "working-tree-encoding"

// Encodings finds the working-tree-encoding attribute of files. It is here because attribute files have the patterns
// of ignore files. It is safe for concurrent use, and reads each file once.
type Encodings struct {
	// top returns the outermost folder whose attributes count.
	top      func() string
	mu       sync.Mutex
	byFolder map[string]folderEncodings
}

// folderEncodings are the rules that apply in a folder. The last that matches decides, and those of info/attributes
// come after all others.
type folderEncodings struct{ tree, info []encodingRule }

type encodingRule struct {
	rule
	base int
	// encoding is empty for a rule that unsets the attribute.
	encoding string
}

// NewEncodings returns the attributes of the files under root, with those of a repository above it.
func NewEncodings(root string) *Encodings {
	return &Encodings{byFolder: map[string]folderEncodings{}, top: sync.OnceValue(func() string {
		for dir := root; dir != "/"; dir = path.Dir(dir) {
			if isTopLevel(dir) {
				return dir
			}
		}
		return root
	})}
}

// Of returns the attribute of a file under the root, or "".
func (e *Encodings) Of(file string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	folder := e.in(path.Dir(file))
	for _, rules := range [][]encodingRule{folder.info, folder.tree} {
		for _, r := range slices.Backward(rules) {
			subject := path.Base(file)
			if r.anchored {
				subject = file[r.base:]
			}
			if r.pattern.Match(subject) {
				return r.encoding
			}
		}
	}
	return ""
}

// AnyIn reports whether any rule about encodings applies in a folder under the root.
func (e *Encodings) AnyIn(dir string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	rules := e.in(dir)
	return len(rules.tree)+len(rules.info) > 0
}

func (e *Encodings) in(dir string) folderEncodings {
	rules, known := e.byFolder[dir]
	if known {
		return rules
	}
	isTop := len(dir) <= len(e.top())
	if !isTop {
		rules = e.in(path.Dir(dir))
	}
	// A nested repository starts afresh. Looking for one costs a system call, so it is skipped if nothing is inherited.
	if isTop || len(rules.tree)+len(rules.info) > 0 && isTopLevel(dir) {
		_, common := GitDirs(dir)
		rules = folderEncodings{info: encodingRules(dir, read(common+"/info/attributes", 0))}
	}
	own := encodingRules(dir, read(path.Join(dir, ".gitattributes"), syscall.O_NOFOLLOW))
	rules.tree = append(slices.Clip(rules.tree), own...)
	e.byFolder[dir] = rules
	return rules
}

func encodingRules(dir, text string) (rules []encodingRule) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		if !strings.Contains(line, encodingAttribute) {
			continue
		}
		line = strings.TrimSpace(line)
		written := strings.Fields(line)[0]
		pattern := written
		if quoted, err := strconv.QuotedPrefix(line); err == nil && line[0] == '"' {
			written = quoted
			pattern, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it
		}
		r, ok := parse(pattern)
		if !ok || r.negated || r.folderOnly || strings.HasPrefix(line, "[attr]") {
			continue
		}
		for attribute := range strings.FieldsSeq(line[len(written):]) {
			if name, value, _ := strings.Cut(attribute, "="); strings.TrimLeft(name, "-!") == encodingAttribute {
				rules = append(rules, encodingRule{r, baseOf(dir), value})
			}
		}
	}
	return rules
}

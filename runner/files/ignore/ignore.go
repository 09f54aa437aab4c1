// Package ignore applies Git's ignore rules: .gitignore files, info/exclude and the user's own file.
//
// Paths are absolute, so that the rules of a repository above the Project need
// no special case. What is read here only decides what a search skips, and is
// never shown. Git's index says which files are tracked in spite of the rules.
package ignore

import (
	"cmp"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"

	"devspace/runner/api/disk"
	"devspace/runner/files/glob"
)

// MaxFileBytes bounds the rules taken from one file.
const MaxFileBytes = 1 << 20

// Rules are the ignore rules that apply in one folder; nil ignores nothing. They are not safe for concurrent use.
type Rules struct {
	outer *Rules
	// base is the length of the path of the rules' folder, with its slash.
	base  int
	rules []rule
	// ignoreAll is set under an ignored folder.
	ignoreAll bool
	// repository is nil outside a Git repository.
	repository *repository
}

type rule struct {
	pattern                       *glob.Pattern
	negated, folderOnly, anchored bool
}

// Above returns the rules that apply in dir from the folders above it, if it is inside a repository.
// It returns none if that repository ignores dir itself, because dir is then no part of it.
func Above(dir string) *Rules {
	var chain []string
	for top := dir; !isTopLevel(top); top = path.Dir(top) {
		if top == "/" {
			return nil
		}
		chain = append(chain, top)
	}
	var rules *Rules
	for i, child := range slices.Backward(chain) {
		parent := path.Dir(child)
		if i == len(chain)-1 {
			rules = Repository(parent)
		}
		rules = rules.With(parent, read(path.Join(parent, ".gitignore"), syscall.O_NOFOLLOW))
		if rules.Ignores(child, true) {
			return nil
		}
	}
	return rules
}

func isTopLevel(dir string) bool {
	_, err := os.Lstat(path.Join(dir, ".git"))
	return err == nil
}

// GitDirs returns a top level's Git folder, and the one that it shares with the repository's other worktrees.
func GitDirs(top string) (gitDir, common string) {
	follow := func(from, to string) string {
		if to = strings.TrimSpace(to); path.IsAbs(to) {
			return to
		}
		return from + "/" + to
	}
	gitDir = path.Join(top, ".git")
	// In a linked worktree or a submodule, .git is a file that names the folder.
	if target, ok := strings.CutPrefix(read(gitDir, 0), "gitdir:"); ok {
		gitDir = follow(top, target)
	}
	return gitDir, follow(gitDir, read(gitDir+"/commondir", 0))
}

// Repository returns the first rules of a Git top level: the user's, then those of its info/exclude.
func Repository(top string) *Rules {
	gitDir, common := GitDirs(top)
	empty := &Rules{repository: &repository{
		base:  baseOf(top),
		paths: sync.OnceValues(func() ([]string, error) { return TrackedPaths(gitDir, common) }),
	}}
	return empty.With(top, read(userFile(), 0)).With(top, read(common+"/info/exclude", 0))
}

var excludesFile = regexp.MustCompile(`(?im)^[ \t]*excludesFile[ \t]*=[ \t]*(?:"(.*)"|([^#;\r\n]*))`)

// userFile names the user's core.excludesFile, without the cost of starting Git.
// A repository's own setting is not followed, since it could name any file of the host.
func userFile() string {
	home := os.Getenv("HOME")
	folder := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), home+"/.config") + "/git"
	name := folder + "/ignore"
	config := read(folder+"/config", 0) + "\n" + read(home+"/.gitconfig", 0)
	for _, setting := range excludesFile.FindAllStringSubmatch(config, -1) {
		name = setting[1] + strings.TrimSpace(setting[2])
	}
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return home + "/" + rest
	}
	return name
}

// read returns a file of rules or settings. Like Git, it treats one that cannot be read as empty.
func read(name string, flags int) string {
	text, _ := disk.ReadStart(name, flags, MaxFileBytes)
	return text
}

// With adds the text of dir's ignore file, whose rules take precedence over the earlier ones.
func (r *Rules) With(dir, text string) *Rules {
	inner := &Rules{outer: r, base: baseOf(dir)}
	if r != nil {
		inner.ignoreAll, inner.repository = r.ignoreAll, r.repository
	}
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		if rule, ok := parse(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")); ok {
			inner.rules = append(inner.rules, rule)
		}
	}
	if len(inner.rules) == 0 {
		return r
	}
	return inner
}

func baseOf(dir string) int { return len(strings.TrimSuffix(dir, "/")) + 1 }

func parse(line string) (r rule, ok bool) {
	pattern := strings.TrimRight(line, " ")
	if escapes := len(pattern) - len(strings.TrimRight(pattern, `\`)); escapes%2 == 1 && pattern != line {
		pattern += " "
	}
	if pattern == "" || pattern[0] == '#' {
		return r, false
	}
	pattern, r.negated = strings.CutPrefix(pattern, "!")
	pattern, r.folderOnly = strings.CutSuffix(pattern, "/")
	r.anchored = strings.Contains(pattern, "/")
	var err error
	r.pattern, err = glob.Compile(strings.TrimPrefix(pattern, "/"), glob.Git)
	return r, err == nil
}

// Ignores reports whether an entry of the rules' folder is ignored. The last rule that matches decides.
func (r *Rules) Ignores(entry string, folder bool) bool {
	if r != nil && r.ignoreAll {
		return true
	}
	name := entry[strings.LastIndexByte(entry, '/')+1:]
	for ; r != nil; r = r.outer {
		for _, rule := range slices.Backward(r.rules) {
			subject := name
			if rule.anchored {
				subject = entry[r.base:]
			}
			if (folder || !rule.folderOnly) && rule.pattern.Match(subject) {
				return !rule.negated
			}
		}
	}
	return false
}

// InsideIgnored returns the rules for what is under an ignored folder: all of it is ignored, whatever
// its own ignore files say.
func (r *Rules) InsideIgnored() *Rules { return &Rules{repository: r.repository, ignoreAll: true} }

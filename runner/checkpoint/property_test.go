package checkpoint

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"devspace/runner/api"
)

// simulation has a chat and a user edit one checkout. The user's edits also go to a second folder,
// which is therefore what undoing the whole chat must give.
type simulation struct {
	*world
	*rand.Rand
	userOnly string
	// intact are the first files that still have their name and their lines.
	intact map[string]bool
	serial int
}

var (
	firstFiles = []string{"a", "b", "d/a", "d/e/b", "naïve name", "x.log"}
	chatPaths  = append([]string{"c", "d", "d/c", "d/e", "n/m/o", "n", "a/under"}, firstFiles...)
	userLine   = regexp.MustCompile(`(?m)^user.*`)
)

func TestUndoRestoresExactlyAndKeepsTheUsersEdits(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := &simulation{world: newWorld(t, ""), Rand: rand.New(rand.NewPCG(seed, 1)), userOnly: t.TempDir()}
			s.setUp()
			server := ""
			if seed%3 == 0 {
				server = s.begin("other")
			}
			for range 25 {
				s.act()
			}
			done := s.snapshot()
			s.checkDiff()
			undo, plan := s.undo(api.Selection{})
			s.equal(plan.NotRestored, []string(nil))
			s.holds(s.snapshotOf(s.userOnly))
			_, net := s.diff()
			s.equal(net, "")
			s.undo(api.Selection{Step: undo})
			s.holds(done)
			if server != "" {
				// Only the user's edits were made outside the chat's steps.
				for _, f := range s.end("other", server).Files {
					s.equal(f.Change == "modified" || strings.HasPrefix(f.Path, "user-"), true)
				}
			}
		})
	}
}

func (s *simulation) setUp() {
	s.intact = map[string]bool{}
	s.must(os.Chmod(s.userOnly, 0o755))
	for _, name := range firstFiles {
		text, end := "", []string{"\n", "\r\n"}[s.IntN(2)]
		for i := range 4 {
			text += fmt.Sprintf("chat %d%s}%suser %d%s", i, end, end, i, end)
		}
		s.intact[name] = true
		s.userWrites(name, func([]byte) []byte { return []byte(text) })
	}
	s.userWrites(".gitignore", func([]byte) []byte { return []byte("*.log\n") })
}

func (s *simulation) userWrites(name string, edit func([]byte) []byte) {
	for _, dir := range []string{s.dir, s.userOnly} {
		path := filepath.Join(dir, name)
		s.must(os.MkdirAll(filepath.Dir(path), 0o755))
		s.must(os.WriteFile(path, edit(readVersion(path).Content), 0o644))
	}
}

// lineEdit returns an edit of one of a side's lines, which sometimes adds another.
func (s *simulation) lineEdit(side string) func([]byte) []byte {
	s.serial++
	line := s.IntN(4)
	replacement := fmt.Sprintf("%s %d v%d", side, line, s.serial)
	if s.IntN(3) == 0 {
		replacement += fmt.Sprintf("\n%s extra %d", side, s.serial)
	}
	pattern := regexp.MustCompile(fmt.Sprintf(`(?m)^%s %d[^\r\n]*`, side, line))
	return func(text []byte) []byte { return pattern.ReplaceAll(text, []byte(replacement)) }
}

func (s *simulation) pick(names []string) string { return names[s.IntN(len(names))] }

func (s *simulation) act() {
	intact := slices.Sorted(maps.Keys(s.intact))
	switch n := s.IntN(20); {
	case n < 4 && len(intact) > 0:
		s.userWrites(s.pick(intact), s.lineEdit("user"))
	case n < 5:
		s.serial++
		s.userWrites(fmt.Sprint("user-", s.IntN(3)), func([]byte) []byte { return fmt.Append(nil, s.serial) })
	case n < 9 && len(intact) > 0:
		name := s.pick(intact)
		s.patch(chat, name, string(s.lineEdit("chat")([]byte(s.read(name)))))
	case n < 10:
		s.restart()
	case n < 11:
		s.must(s.store.collect())
	case n < 13:
		before, wasIntact := s.snapshot(), maps.Clone(s.intact)
		first := s.command()
		s.command()
		s.undo(api.Selection{From: first})
		s.holds(before)
		s.intact = wasIntact
	default:
		s.command()
	}
}

func (s *simulation) command() string {
	id := s.begin(chat)
	for range 1 + s.IntN(3) {
		s.mutate()
		if s.IntN(15) == 0 {
			s.restart()
		}
	}
	s.equal(s.end(chat, id).Unwatched, "")
	return id
}

// mutate does something that a command might. Errors, such as a file where a folder is needed, are part of that.
func (s *simulation) mutate() {
	name := s.pick(chatPaths)
	path := filepath.Join(s.dir, name)
	remove := func(name string) {
		maps.DeleteFunc(s.intact, func(f string, _ bool) bool { return f == name || strings.HasPrefix(f, name+"/") })
		_ = os.RemoveAll(filepath.Join(s.dir, name))
		_ = os.MkdirAll(filepath.Dir(filepath.Join(s.dir, name)), 0o755)
	}
	switch n := s.IntN(12); {
	case n < 6 && s.intact[name]:
		s.must(os.WriteFile(path, s.lineEdit("chat")([]byte(s.read(name))), 0))
	case n < 8 && readVersion(path).Kind == Regular:
		s.must(os.Chmod(path, []fs.FileMode{0o600, 0o644, 0o755, 0o750}[s.IntN(4)]))
	case n < 8:
		remove(name)
		_ = os.WriteFile(path, fmt.Append([]byte{0, 0xff}, s.Uint64()), 0o640)
	case n < 9:
		remove(name)
		_ = os.Symlink("nowhere/"+s.pick(chatPaths), path)
	case n < 10:
		to := s.pick(chatPaths[:len(chatPaths)-1]) // a folder named x.log would be ignored, and so not watched
		remove(to)
		_ = os.Rename(path, filepath.Join(s.dir, to))
		remove(name)
	default:
		remove(name)
	}
}

// checkDiff checks that the net diff of a file that both sides edited shows none of the user's lines as changed.
func (s *simulation) checkDiff() {
	diffs, _ := s.diff()
	for _, d := range diffs {
		before, after, err := d.Load()
		s.must(err)
		// What commands do to the ignored file is left out of the diff, just as the user's edits are.
		if d.Mixed && d.Path != "x.log" || strings.HasPrefix(d.Path, "user-") {
			s.Fatalf("%+v", d.File)
		}
		if s.intact[d.Path] && !d.Mixed {
			users := func(v Version) string { return string(bytes.Join(userLine.FindAll(v.Content, -1), nil)) }
			s.equal(users(after), users(before))
		}
	}
}

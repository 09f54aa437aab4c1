package checkpoint

import (
	"errors"
	"fmt"
	"os"
	"path"
	"runtime/debug"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"devspace/runner/api"
	"devspace/runner/api/paths"
	"devspace/runner/checkpoint/blob"
	"devspace/runner/checkpoint/gitdir"
	"devspace/runner/checkpoint/manifest"
	"devspace/runner/files"
)

// maxPlanBytes bounds the contents that a plan holds in memory. Under a memory limit, it leaves a third for the rest.
func maxPlanBytes() int { return int(min(512<<20, debug.SetMemoryLimit(-1)/3*2)) }

// ErrTooLarge means that the files to restore have to be undone in several parts.
var ErrTooLarge = errors.New("the files to restore are too large for the runner's memory")

func tooLarge(limit int) error { return fmt.Errorf("%w: over %d MiB", ErrTooLarge, limit>>20) }

// Plan is an undo that has been worked out against the files as they are now. Its lists are sorted.
type Plan struct {
	// Edits are to be written all or not at all. Each Before is what the path must still hold. No path is in .git
	// or a hidden folder, or leads through a link that the plan leaves. A folder is removed only if the plan
	// empties it, and a parent folder that is missing and has no edit is to be made.
	Edits []Edit
	// Conflicts are the paths where a later edit is in the way. If there are any, there are no Edits.
	Conflicts []string
	// NotRestored are the paths that stay as they are: those with no copy, ignored folders that were removed,
	// ignored files that have been edited since, and renames that the file system cannot tell from no change.
	NotRestored []string
	// Kept counts the new files in NotRestored, which stay because they may be the last copy of something.
	Kept int
	// Shared are the paths whose shared changes stay, because no single step was named.
	Shared []string
	// Unwatched are the ids of the selected steps that were not fully watched, oldest first.
	// Running are those of the chat's commands that have not ended, whose changes stay.
	Unwatched, Running []string
	// HeadMoved reports that HEAD is not where it was before some step that is undone.
	HeadMoved bool
	// Expired reports that all steps were selected, but that the earliest are no longer kept.
	Expired bool
}

// PlanUndo works out how to take back some of a chat's steps while keeping all other edits. It changes nothing.
func (s *Store) PlanUndo(root *files.Root, chat string, which api.Selection) (*Plan, error) {
	steps, running := s.checkout(root.Dir()).chatSteps(chat)
	steps, err := pick(which, steps, running)
	if err != nil {
		return nil, err
	}
	p := &planner{store: s, root: root, targets: map[string]target{}, maxBytes: maxPlanBytes()}
	p.hidden = append(root.Hidden(), manifest.GitFolders(root)...)
	head := gitdir.Head(root.Dir())
	for _, st := range steps {
		p.HeadMoved = p.HeadMoved || st.Head != head && (len(st.Parts) > 0 || which.Step != "")
		p.Expired = p.Expired || st.EarlierExpired && which.Step == "" && which.From == ""
		if st.Unwatched != "" {
			p.Unwatched = append(p.Unwatched, st.ID)
		}
	}
	if which.Step == "" {
		p.Running = running
	}
	changes, err := s.changes(partsOf(steps))
	if err != nil {
		return nil, err
	}
	p.aliases, p.lastCopies = aliases(root, changes), s.lastCopies(root.Dir(), steps, changes)
	for name, history := range byPath(changes) {
		if which.Path != "" && !paths.Within(name, which.Path) {
			if !paths.Within(which.Path, name) {
				continue
			}
			// The folders that came or went with the file go back with it.
			history = without(history, func(c change) bool { return !isOfFolder(c) })
		}
		if which.Step == "" && slices.ContainsFunc(history, isShared) {
			shared := without(history, func(c change) bool { return !c.Shared })
			if len(s.list(shared)) > 0 {
				p.Shared = append(p.Shared, name)
			}
			history = without(history, isShared)
		}
		if p.add(name, history); p.bytes > p.maxBytes {
			return nil, tooLarge(p.maxBytes)
		}
	}
	p.checkFolders()
	return p.finish()
}

func pick(which api.Selection, steps []*step, running []string) ([]*step, error) {
	id := which.Step
	if id == "" {
		if id = which.From; id == "" {
			return steps, nil
		}
	}
	i := slices.IndexFunc(steps, func(st *step) bool { return st.ID == id })
	switch {
	case slices.Contains(running, id):
		return nil, ErrRunning
	case i < 0:
		return nil, ErrNoStep
	case which.Step != "":
		return steps[i : i+1], nil
	}
	return steps[i:], nil
}

type planner struct {
	Plan
	store   *Store
	root    *files.Root
	targets map[string]target
	aliases map[string]bool
	hidden  []string
	// bytes is the size of the contents so far.
	bytes, maxBytes int
	// lastCopies are the contents that the undo must not remove.
	lastCopies map[blob.Hash]bool
}

// target is a path that the undo changes.
type target struct {
	now, want        version
	unlisted, shared bool
}

// add works out what one path should hold.
func (p *planner) add(name string, history []change) {
	spans := p.store.fold(history)
	if len(spans) == 0 {
		return
	}
	t := target{shared: slices.ContainsFunc(history, isShared), unlisted: len(without(history, isUnlisted)) == 0}
	if !p.store.restorable(spans) || paths.WithinAny(name, p.hidden) || paths.InGit(name) || p.aliases[name] {
		before, now := spans[0].before, manifest.Stat(p.root, name)
		if !before.Same(now) && (before.Kind != manifest.Unknown || now.Kind != Folder) {
			p.NotRestored = append(p.NotRestored, name)
		}
		return
	}
	state, content, ok := manifest.Read(p.root, name)
	if t.now = (version{State: state}); ok {
		t.now = inMemory(state, content)
	}
	t.want = t.now
	for _, sp := range slices.Backward(spans) {
		want, clean := p.store.merge(sp.after, t.want, sp.before)
		// A folder is made or removed only for the sake of its files, whose own checks follow.
		if !clean && (sp.before.Kind.HasContent() || sp.after.Kind.HasContent()) {
			p.conflict(name, t)
			return
		}
		t.want = want
	}
	if t.want.Kind == Absent && t.now.Kind.HasContent() && p.isLastCopy(history) {
		p.NotRestored, p.Kept = append(p.NotRestored, name), p.Kept+1
	} else if !t.want.Same(t.now.State) && t.now.Known() {
		p.targets[name] = t
		p.bytes += len(t.now.content)
	}
}

// aliases returns the changed paths that are spellings of one file, as after "mv a A" on macOS.
// Undoing each by itself would find the old name already there, and then remove the file under its new one.
func aliases(root *files.Root, changes []change) map[string]bool {
	found, spellings := map[string]bool{}, map[string][]string{}
	for name := range byPath(changes) {
		key := strings.ToLower(norm.NFC.String(name))
		for _, other := range spellings[key] {
			a, errA := os.Lstat(path.Join(root.Dir(), name))
			b, errB := os.Lstat(path.Join(root.Dir(), other))
			if errA == nil && errB == nil && os.SameFile(a, b) {
				found[name], found[other] = true, true
			}
		}
		spellings[key] = append(spellings[key], name)
	}
	return found
}

// conflict stops the undo, except for an ignored file: a log or a cache that keeps changing must not block it.
func (p *planner) conflict(name string, t target) {
	delete(p.targets, name)
	if t.unlisted {
		p.NotRestored = append(p.NotRestored, name)
	} else {
		p.Conflicts = append(p.Conflicts, name)
	}
}

func (p *planner) finish() (*Plan, error) {
	for name, t := range p.targets {
		if len(p.Conflicts) > 0 {
			break
		}
		after, err := p.store.load(t.want)
		if errors.Is(err, ErrNoCopy) {
			p.NotRestored = append(p.NotRestored, name)
			continue
		} else if err != nil {
			return nil, fmt.Errorf("read the copy of %q: %w", name, err)
		}
		if p.bytes += len(after.Content); p.bytes > p.maxBytes {
			return nil, tooLarge(p.maxBytes)
		}
		before := Version{t.now.Kind, t.now.Mode, t.now.content}
		p.Edits = append(p.Edits, Edit{name, before, after, t.unlisted, t.shared})
	}
	slices.SortFunc(p.Edits, func(a, b Edit) int { return strings.Compare(a.Path, b.Path) })
	slices.Sort(p.Conflicts)
	slices.Sort(p.NotRestored)
	plan := p.Plan
	return &plan, nil
}

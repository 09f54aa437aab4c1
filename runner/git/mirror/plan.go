package mirror

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"devspace/runner/git"
)

// A plan is what the user's side becomes.
type plan struct {
	side
	// notes are told once the plan has been carried out.
	notes []string
}

func (pl *plan) note(format string, args ...any) {
	pl.notes = append(pl.notes, fmt.Sprintf(format, args...))
}

// A value is one thing that is synced: a ref, HEAD or the index.
type value struct{ base, inside, outside string }

func (v value) changedInside() bool  { return v.inside != v.base && v.inside != v.outside }
func (v value) changedOutside() bool { return v.outside != v.base && v.outside != v.inside }

func (p *pass) ref(name string) value {
	return value{p.state.Base.Refs[name], p.inside.Refs[name], p.outside.Refs[name]}
}

func (p *pass) head() value  { return value{p.state.Base.Head, p.inside.Head, p.outside.Head} }
func (p *pass) index() value { return value{p.state.Base.Index, p.inside.Index, p.outside.Index} }

// movedRefs returns the branches and tags that were made or moved in the container.
func (p *pass) movedRefs() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.inside.Refs)), func(name string) bool {
		return strings.HasPrefix(name, remotePrefix) || !p.ref(name).changedInside()
	})
}

// checkoutConflict says why the container's HEAD, index and current branch cannot be delivered, or returns "".
// The three go together or not at all: one without the others would show the user changes that nobody made.
func (p *pass) checkoutConflict() string {
	values := []value{p.head(), p.index(), p.ref(p.outside.branch()), p.ref(p.state.Base.branch())}
	switch own := p.outside.branch(); {
	case !slices.ContainsFunc(values, value.changedInside):
		return ""
	case slices.ContainsFunc(values, value.changedOutside):
		return "the user committed, staged or switched in this checkout meanwhile"
	case operationUnderWay(p.repo.Git):
		return "the user has a rebase or merge under way in this checkout"
	case p.inUse[own] && p.ref(own).changedInside(), p.inUse[p.inside.branch()] && p.inside.tip() == "":
		return "the branch is checked out in another folder"
	}
	return ""
}

// makePlan decides where each of the container's changes goes. Their objects are in the real repository by now.
func (p *pass) makePlan(ctx context.Context) (plan, error) {
	pl := plan{side: p.outside.clone()}
	conflict, names := p.checkoutConflict(), newRefNames(pl.Refs)
	for _, name := range p.movedRefs() {
		reason, err := p.whyRefStays(ctx, name, conflict, names)
		if err == nil && reason != "" {
			err = p.keep(ctx, &pl, name, p.inside.Refs[name], reason)
		} else if err == nil {
			pl.Refs[name] = p.inside.Refs[name]
			names.add(name)
		}
		if err != nil {
			return pl, err
		}
	}
	for name, id := range p.state.Base.Refs {
		if p.inside.Refs[name] == "" && pl.Refs[name] == id && !strings.HasPrefix(name, remotePrefix) {
			pl.note("%.80q is back, because a container deletes no branch or tag (DEVSPACE_SANDBOX_GIT is commit).",
				shortName(name))
		}
	}
	if conflict != "" {
		pl.note("HEAD and the index are the user's again, because %s. "+
			"The files are as the command left them: see git status.", conflict)
		if p.inside.branch() == "" && p.head().changedInside() {
			return pl, p.keep(ctx, &pl, "HEAD", p.inside.Head, conflict)
		}
		return pl, nil
	}
	if p.index().changedInside() {
		pl.Index = p.inside.Index
	}
	if p.head().changedInside() {
		pl.Head = p.inside.Head
		if branch, tip := p.inside.branch(), p.inside.tip(); tip != "" && (p.inUse[branch] || pl.tip() != tip) {
			pl.Head = tip
			pl.note("HEAD is detached at %.12s, because the user has %.80q checked out elsewhere or at another commit. "+
				"Make a branch of your own with git switch -c.", tip, shortName(branch))
		}
	}
	return pl, nil
}

// whyRefStays says why a ref that moved in the container does not move outside, or returns "".
func (p *pass) whyRefStays(ctx context.Context, name, conflict string, names refNames) (string, error) {
	ref := p.ref(name)
	switch {
	case conflict != "" && name == p.outside.branch():
		return conflict, nil
	case ref.changedOutside():
		return "the user changed it meanwhile", nil
	case p.inUse[name]:
		return "it is checked out in another folder", nil
	case ref.outside == "" && names.clashes(name):
		return "its name clashes with one of the user's branches or tags", nil
	case ref.outside == "":
		return "", nil
	case strings.HasPrefix(name, tagPrefix):
		return "a container moves no tag (DEVSPACE_SANDBOX_GIT is commit)", nil
	case conflict == "" && (name == p.inside.branch() || name == p.outside.branch()):
		return "", nil
	}
	if forward, err := p.isAncestor(ctx, ref.outside, ref.inside); forward || err != nil {
		return "", err
	}
	return "a container may rewrite only the branch that is checked out (DEVSPACE_SANDBOX_GIT is commit)", nil
}

// keep plans a branch for the commits of a ref that does not move, unless the user's ref has them already.
func (p *pass) keep(ctx context.Context, pl *plan, name, id, reason string) error {
	const stayed = "%.80q did not change in the user's repository, because %s."
	commit, err := p.repo.CommitID(ctx, id)
	contained := false
	if theirs := pl.Refs[name]; err == nil && commit != "" && theirs != "" && strings.HasPrefix(name, git.BranchPrefix) {
		contained, err = p.isAncestor(ctx, commit, theirs)
	}
	if err != nil || commit == "" || contained {
		pl.note(stayed, shortName(name), reason)
		return err
	}
	kept := git.BranchPrefix + "devspace/kept-" + commit[:12]
	if pl.Refs[git.BranchPrefix+"devspace"] != "" {
		kept = git.BranchPrefix + "devspace-kept-" + commit[:12]
	}
	for pl.Refs[kept] != "" && pl.Refs[kept] != commit {
		kept += "-2"
	}
	pl.Refs[kept] = commit
	pl.note(stayed+" Your commits are kept on the branch %s: merge or cherry-pick them.",
		shortName(name), reason, shortName(kept))
	return nil
}

func (p *pass) isAncestor(ctx context.Context, older, newer string) (bool, error) {
	_, err := p.repo.Output(ctx, "merge-base", "--is-ancestor", older, newer)
	if git.ExitedWithOne(err) {
		return false, nil
	}
	return err == nil, err
}

// refNames holds the names of branches and tags in lower case, and the folders that they lie in, with a final slash.
type refNames map[string]bool

func newRefNames(refs refMap) refNames {
	names := refNames{}
	for name := range refs {
		if short, remote := strings.CutPrefix(name, remotePrefix); remote {
			// Git prefers a branch or tag named origin/main to the remote's.
			names[strings.ToLower(git.BranchPrefix+short)] = true
		} else {
			names.add(name)
		}
	}
	return names
}

func (n refNames) add(ref string) {
	ref = strings.ToLower(ref)
	n[ref] = true
	for i := range ref {
		if ref[i] == '/' {
			n[ref[:i+1]] = true
		}
	}
}

// clashes reports whether Git could not store a new ref beside these, or would take it for one of them.
func (n refNames) clashes(ref string) bool {
	ref = strings.ToLower(ref)
	for i := range ref {
		if ref[i] == '/' && n[ref[:i]] {
			return true
		}
	}
	return n[ref] || n[ref+"/"] || n[git.BranchPrefix+shortName(ref)]
}

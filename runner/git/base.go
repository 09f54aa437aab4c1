package git

import (
	"context"
	"strings"
	"unicode"

	"devspace/runner/api"
	"devspace/runner/api/clip"
)

// UseBase makes the repository's comparisons start from the merge base of HEAD and a branch or commit that a model named.
func (r *Repository) UseBase(ctx context.Context, name string) error {
	refuse := func(why string) *api.Error {
		return api.Errorf(api.InvalidInput, "The base %q %s.", clip.Label(name, 200), why)
	}
	if !isPlainRevision(name) {
		return refuse("is not the name of a branch, tag or commit").Advise("Give one such as main, v1.2 or HEAD~3.")
	}
	id, err := r.CommitID(ctx, name)
	if err != nil {
		return err
	}
	if id == "" {
		branches, err := r.Output(ctx, "for-each-ref", "--count=10", "--sort=-committerdate", "--format=%(refname:short)",
			"refs/heads", "refs/remotes")
		if err != nil {
			return err
		}
		return refuse("is no branch, tag or commit of this repository").Advise("Give another base, or none.").
			With("branches", strings.Fields(clip.Head(strings.ToValidUTF8(branches, "\uFFFD"), 1000)))
	}
	head, err := r.CommitID(ctx, "HEAD")
	if err == nil && head != "" {
		r.base, err = r.Output(ctx, "merge-base", head, id)
	}
	if ExitedWithOne(err) || err == nil && head == "" {
		return refuse("shares no commit with HEAD").Advise("Give another base; a shallow clone may lack the shared commit.")
	}
	return err
}

// isPlainRevision accepts a name with suffixes such as ~2. It refuses what Git would
// read as an option, a range, a path in a tree, or a search of commit messages.
func isPlainRevision(name string) bool {
	return name != "" && name[0] != '-' && name[0] != '^' && !strings.Contains(name, "..") &&
		!strings.ContainsAny(name, ":{ ") && !strings.ContainsFunc(name, unicode.IsControl)
}

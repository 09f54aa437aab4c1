package owner

import (
	"fmt"
	"strconv"
	"strings"

	"devspace/runner/api"
)

// This file has the wording that the panel and the command line share.

// Count gives a number with its noun, as in "2 files".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Sentence makes a Go error read like the text around it.
func Sentence(err error) string {
	text := err.Error()
	return strings.ToUpper(text[:1]) + strings.TrimSuffix(text[1:], ".") + "."
}

// DescribeMerge says in a sentence what Merge did.
func DescribeMerge(merged api.Merged, target string) string {
	if merged.FastForward {
		return fmt.Sprintf("Merged %s into %s by a fast-forward.", merged.Branch, target)
	}
	return fmt.Sprintf("Merged %s into %s with a merge commit.", merged.Branch, target)
}

// DescribeDiscard says in a sentence or two what Discard did.
func DescribeDiscard(discarded api.Discarded) string {
	switch {
	case discarded.BranchKept:
		return "The worktree is removed. Its branch stays, as it is checked out elsewhere or its repository is out of reach."
	case discarded.Tip != "":
		return fmt.Sprintf("The worktree and its branch are removed. The last commit was %.12s.", discarded.Tip)
	}
	return "The worktree is removed."
}

// DescribeLosses lists what removing a worktree would delete. It is empty if that is nothing.
func DescribeLosses(unmerged, uncommitted, ignored int) string {
	var losses []string
	for _, loss := range []struct {
		n    int
		noun string
	}{{unmerged, "unmerged commit"}, {uncommitted, "uncommitted file"}, {ignored, "ignored path"}} {
		if loss.n > 0 {
			losses = append(losses, Count(loss.n, loss.noun))
		}
	}
	return strings.Join(losses, ", ")
}

// DescribeSize gives a size on disk to three digits.
func DescribeSize(bytes int64) string {
	size, unit := float64(bytes)/1024, 0
	for ; size >= 999.5 && unit < 3; unit++ { // from there on, %.3g would give 1e+03
		size /= 1024
	}
	return fmt.Sprintf("%.3g %s", size, []string{"KiB", "MiB", "GiB", "TiB"}[unit])
}

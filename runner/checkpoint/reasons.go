package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"devspace/runner/checkpoint/blob"
	"devspace/runner/checkpoint/manifest"
)

var (
	errOff     = errors.New("DEVSPACE_CHECKPOINT_BYTES is 0")
	errSlow    = errors.New("the checkpoint before it was not ready in time")
	errNoBegin = errors.New("there is no checkpoint from before it")
)

const stillScanning = "This command's changes are still being looked for. They can be undone once that is finished."

func notWatched(err error) string {
	return "This command's changes cannot be listed or undone, because " + cause(err) + "."
}

// cause words an error as a clause that names no host path.
func cause(err error) string {
	for _, known := range []error{errOff, errSlow, errNoBegin, errQuota, errLowDisk, blob.ErrMissing} {
		if errors.Is(err, known) {
			return known.Error()
		}
	}
	if errors.Is(err, manifest.ErrTooManyFiles) {
		return "the Project has over 250,000 files outside its ignored folders"
	}
	if errors.Is(err, context.Canceled) {
		return "the runner was stopping"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return "taking a checkpoint failed: " + errno.Error()
	}
	return "taking a checkpoint failed"
}

// gaps words what the watch of a command did not cover, or returns "".
func (s *Store) gaps(w *watch, end scanResult) string {
	var sentences []string
	if folders := slices.Concat(w.Unreadable, end.Unreadable); len(folders) > 0 {
		slices.Sort(folders)
		folders = slices.Compact(folders)
		var names []string
		for _, folder := range folders[:min(len(folders), 3)] {
			names = append(names, fmt.Sprintf("%.200q", folder))
		}
		if len(folders) > len(names) {
			names = append(names, "and more")
		}
		sentences = append(sentences, "Folders that cannot be read were not watched: "+strings.Join(names, ", ")+".")
	}
	if err := s.whyUncopied(w, end); err != nil {
		sentences = append(sentences, "Some changed files have no copy, because "+cause(err)+".")
	}
	return strings.Join(sentences, " ")
}

// whyUncopied returns why a file that the command changed was read and not copied, if there is one.
func (s *Store) whyUncopied(w *watch, end scanResult) error {
	// A scan does not try a file again while there is no room, and then has no error to show.
	noRoom := s.allowContent(s.blobs.Size()+manifest.MaxFileBytes, manifest.MaxFileBytes)
	why := cmp.Or(w.notStored, end.NotStored, noRoom)
	if why == nil {
		return nil
	}
	changes, _ := s.changes(w.Parts) // End reports a failure to read them
	if slices.ContainsFunc(changes, func(c change) bool {
		return !c.Unlisted && !c.Before.Hash.IsZero() && !s.blobs.Has(c.Before.Hash)
	}) {
		return why
	}
	return nil
}

package mirror

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

const inContainer = "the container's .git"

// updatePrivate makes the private folder equal to the user's side, which has all of its changes by now.
func (p *pass) updatePrivate(ctx context.Context) error {
	from, to := p.inside, p.outside.clone()
	for name := range joinKeys(from.Refs, to.Refs) {
		if strings.HasPrefix(name, remotePrefix) && to.Refs[name] == p.state.Base.Refs[name] && from.Refs[name] != "" {
			to.Refs[name] = from.Refs[name] // what the container fetched stays until the user fetches
		}
	}
	if name := p.rebasing; from.Refs[name] != to.Refs[name] {
		p.state.Overtaken = name
		p.notes.add("The user moved %.80q during your rebase of it. End that rebase with git rebase --quit, "+
			"in a command of its own.", shortName(name))
	} else if name != p.state.Overtaken {
		p.state.Overtaken = ""
	}
	if from.Head != to.Head || from.Index != to.Index || !maps.Equal(from.Refs, to.Refs) {
		// The first state is saved only once the folder is whole. No container has seen it until then.
		if p.state.Next = &to; p.Exists() {
			if err := p.saveState(); err != nil {
				return err
			}
		}
		p.step("update recorded")
		if err := p.writePrivate(ctx, from, to); err != nil {
			return fmt.Errorf("update the container's Git data: %w", err)
		}
	}
	p.state.Base, p.state.Next = p.outside, nil
	return nil
}

func (p *pass) writePrivate(ctx context.Context, from, to side) error {
	if from.Head != to.Head || from.tip() != to.tip() || from.Index != to.Index {
		unlock, err := p.private.lock("index", inContainer)
		if err != nil {
			return err
		}
		defer unlock()
		if fileStamp(p.private.Lstat("index")) != p.privateIndex.stamp {
			return errChanged
		}
	}
	if err := p.writeRefs(from.Refs, to.Refs); err != nil {
		return err
	}
	p.step("private refs written")
	if from.Head != to.Head {
		unchanged := func() bool { return from.Head == "" || p.private.readLine("HEAD") == from.Head }
		if err := p.replace("HEAD", unchanged, to.Head); err != nil {
			return err
		}
		p.step("private HEAD written")
	}
	if from.tip() != to.tip() {
		for _, name := range mergeMarks {
			_ = p.private.Remove(name) // as Git's own reset does
		}
	}
	if from.Index == to.Index {
		return nil
	}
	if err := errors.Join(p.joinSplitIndex(ctx), p.installIndex(p.private)); err != nil {
		return err
	}
	p.step("private index written")
	return nil
}

func (p *pass) writeRefs(from, to refMap) error {
	if !p.Exists() && len(from) == 0 {
		var packed strings.Builder
		for _, name := range slices.Sorted(maps.Keys(to)) {
			packed.WriteString(to[name] + " " + name + "\n")
		}
		return p.private.writeText("packed-refs", packed.String())
	}
	// While this lock is held, no ref changes but by its own loose file.
	unlock, err := p.private.lock("packed-refs", inContainer)
	if err != nil {
		return err
	}
	defer unlock()
	packed, err := p.packedRefs()
	if err != nil {
		return err
	}
	unchanged := func(name string) func() bool {
		return func() bool {
			if loose := p.private.readLine(name); isID(loose) {
				return loose == from[name]
			}
			return packed[name] == from[name] || to[name] == ""
		}
	}
	// Deletions come first, since a new ref may need the name of a folder that they leave empty.
	if err := p.unpack(func(name string) bool { return from[name] != "" && to[name] == "" }); err != nil {
		return err
	}
	for name := range from {
		if to[name] == "" {
			if err := p.replace(name, unchanged(name), ""); err != nil {
				return err
			}
			for dir := path.Dir(name); strings.Count(dir, "/") > 1 && p.private.Remove(dir) == nil; {
				dir = path.Dir(dir)
			}
		}
	}
	for name, id := range to {
		if from[name] != id {
			if err := p.replace(name, unchanged(name), id); err != nil {
				return err
			}
		}
	}
	return nil
}

// unpack takes refs out of the packed-refs file.
func (p *pass) unpack(remove func(name string) bool) error {
	content, _, err := p.private.read("packed-refs")
	if err != nil {
		return err
	}
	var kept strings.Builder
	removing := false
	for line := range strings.Lines(string(content)) {
		if line[0] != '^' { // such a line belongs to the tag before it
			_, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
			removing = remove(name)
		}
		if !removing {
			kept.WriteString(line)
		}
	}
	return p.private.writeText("packed-refs", kept.String())
}

// replace writes a one-line file under its lock, or removes it if line is empty.
func (p *pass) replace(name string, unchanged func() bool, line string) error {
	unlock, err := p.private.lock(name, inContainer)
	if err != nil {
		return err
	}
	defer unlock()
	if !unchanged() {
		return errChanged
	}
	if info, err := p.private.Lstat(name); line == "" || err == nil && info.IsDir() {
		if err := p.private.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		_ = p.private.RemoveAll("logs/" + name) // it would be in the way of a ref under that name
	}
	if line == "" {
		return nil
	}
	return p.private.write(name, strings.NewReader(line+"\n"), noTime)
}

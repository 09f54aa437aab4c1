// Package instructions finds the instruction files, such as AGENTS.md, that apply to a Project's paths.
//
// Each folder has at most one. Nothing is cached: each call brings the hashes of the files that the model has
// seen, so a changed file is always noticed. A file that cannot be read counts as absent, and never blocks a tool.
package instructions

import (
	"maps"
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/files"
)

// MaxBytes is how much of one file is ever delivered.
const MaxBytes = 256 << 10

const (
	userKey = "user"
	// keySeparator separates the folder from the name in a key. No clean path holds it.
	keySeparator = "//"
	// withdrawn is the hash of a file that the model was told to forget.
	withdrawn = "withdrawn"
	// itemBytes is the size allowed for an item's JSON fields, so that many tiny files fill a page too.
	itemBytes = 100
	// deltaPercent is a Delta's share of an answer. An error holds it twice, in its text and its data.
	deltaPercent = 44

	fileCutNotice = "\n[DevSpace cut this file here: it delivers only the first 256 KiB.]\n"
	pageCutNotice = "\n[DevSpace cut this file here. For all of it, call project_control with action hydrate.]\n"
)

// Root returns the user's file and then the root folder's, unpaged.
func Root(root *files.Root, settings api.ContextSettings) []api.Instruction {
	all := []api.Instruction{}
	top, _ := inFolder(root, ".", settings)
	for _, file := range []*api.Instruction{userFile(root, settings), top} {
		if file == nil {
			continue
		}
		if file.Text.Fragment != nil {
			// Paging marks every piece as partial too, so only the text can say that the rest will never come.
			file.Text.Content += fileCutNotice
		}
		all = append(all, *file)
	}
	return all
}

// Delta returns the files that apply to paths and are new or changed compared with seen, outermost first,
// and a notice for each seen file that no longer applies. The paths come from a model, and need not exist.
// It returns at most one page, but at least one item; the rest comes with the next call.
// room is the size of the answer that the page will be part of.
func Delta(
	root *files.Root, settings api.ContextSettings, seen map[string]string, paths []string, room int,
) []api.Instruction {
	d := delta{seen: seen, seenIn: map[string][]string{}, room: room * deltaPercent / 100}
	for _, key := range slices.Sorted(maps.Keys(seen)) {
		if folder, name, ok := strings.Cut(key, keySeparator); ok && seen[key] != withdrawn {
			d.seenIn[folder] = append(d.seenIn[folder], name)
		}
	}
	if user := userFile(root, settings); user != nil {
		d.add(*user)
	} else if name, _, known := strings.Cut(seen[userKey], keySeparator); known {
		d.withdraw(userKey, api.InstructionText{TrustClass: api.UserTrusted, Path: name}, "was emptied or removed")
	}
	isFolder := map[string]bool{}
	visit := func(folder string) bool {
		if _, visited := isFolder[folder]; !visited {
			var file *api.Instruction
			file, isFolder[folder] = inFolder(root, folder, settings)
			d.addFolder(folder, file)
		}
		return isFolder[folder]
	}
	visit(".")
	for _, name := range paths {
		if d.full {
			break
		}
		// A denied path needs no instructions, because the tool will refuse it.
		resolved, _ := root.Resolve(name)
		for end := 1; end <= len(resolved); end++ {
			if (end == len(resolved) || resolved[end] == '/') && !visit(resolved[:end]) {
				break
			}
		}
	}
	return d.items
}

// delta collects one page of new instructions and notices.
type delta struct {
	seen map[string]string
	// seenIn lists by folder the names of the files that the model still follows.
	seenIn map[string][]string
	items  []api.Instruction
	// size counts the items' text, and jsonSize their JSON, which must fit in room.
	size, jsonSize, room int
	full                 bool
}

func (d *delta) addFolder(folder string, file *api.Instruction) {
	why := "was emptied or removed"
	if file != nil {
		why = "was replaced by " + file.Text.Path
		d.add(*file)
	}
	for _, name := range d.seenIn[validUTF8(folder)] {
		if key, text := repositoryItem(folder, name); file == nil || key != file.Key {
			d.withdraw(key, text, why)
		}
	}
}

func (d *delta) withdraw(key string, text api.InstructionText, why string) {
	text.Content = "[DevSpace: this file " + why + ", so what it said earlier no longer applies.]\n"
	d.add(api.Instruction{Text: text, Key: key, Hash: withdrawn})
}

func (d *delta) add(file api.Instruction) {
	if d.full || d.seen[file.Key] == file.Hash {
		return
	}
	text := &file.Text
	fields := clip.Size(text.Path) + clip.Size(text.Scope) + itemBytes
	if len(text.Content) > api.InstructionPageBytes || fields+clip.Size(text.Content) > d.room {
		notice := ""
		if file.Key == userKey {
			notice = pageCutNotice // read_files cannot reach the rest
		}
		start := clip.Head(text.Content, api.InstructionPageBytes-len(notice))
		text.Content = toLineEnd(clip.Fit(start, max(0, d.room-fields-clip.Size(notice)))) + notice
		text.Fragment = &api.Fragment{Partial: true}
	}
	d.size += fields + len(text.Content)
	d.jsonSize += fields + clip.Size(text.Content)
	if d.full = len(d.items) > 0 && (d.size > api.InstructionPageBytes || d.jsonSize > d.room); !d.full {
		d.items = append(d.items, file)
	}
}

// toLineEnd drops the unfinished last line of a text that was cut, unless that is over half of it.
func toLineEnd(text string) string {
	if end := strings.LastIndexByte(text, '\n'); end >= len(text)/2 {
		return text[:end+1]
	}
	return text
}

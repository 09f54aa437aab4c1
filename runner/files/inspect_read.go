package files

import (
	"context"

	"devspace/runner/api"
)

// inspectRead is a read among the operations of an Inspect.
type inspectRead struct {
	window api.FileWindow
	file   api.FileItem
	page   *page
}

// readForInspect reads a window as Read does, but refuses an image, which a search's item cannot hold.
func (r *Root) readForInspect(ctx context.Context, search api.Search, room int) *inspectRead {
	readAs := func(encoding string) *inspectRead {
		window := api.FileWindow{Path: search.Path, Offset: search.Offset, Limit: search.Limit, Encoding: encoding}
		read := &inspectRead{window: window}
		read.page = readWindow(ctx, &read.file, window, room, r.Source)
		return read
	}
	read := readAs("")
	// An operation cannot name an encoding, so it keeps the one in which the chat last read this version.
	if resolved, err := r.Resolve(search.Path); err == nil && read.file.Version != nil {
		if last, _ := r.Seen.Get(resolved); last.Encoding != "" && last.Hash == read.file.Version.ContentHash {
			read = readAs(last.Encoding)
		}
	}
	if read.file.Image != nil {
		read.file.Version = nil // the chat has not seen it
		read.file.Error = itemError(search.Path,
			api.Errorf(api.BinaryFile, "%s is an image; look at it with read_files.", subject(search.Path)))
	}
	return read
}

// reserve gives item the longest values that it can have apart from its lines, so that its size can be counted.
func (read *inspectRead) reserve(item *api.SearchItem) {
	if item.Error = read.file.Error; item.Error != nil {
		return
	}
	item.Result, item.Truncated, item.PageInfo = new(""), true, read.file.PageInfo
	item.NextOffset = read.page.first + len(read.page.lines)
}

// fill puts the first count lines into item, and returns what is left of spare.
func (read *inspectRead) fill(item *api.SearchItem, count, room, spare int) int {
	spare = read.page.fill(&read.file, count, room, spare)
	item.Result, item.PageInfo = read.file.Content, read.file.PageInfo
	item.Truncated = item.NextOffset != 0
	return spare
}

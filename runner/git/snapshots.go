package git

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"devspace/runner/api"
)

// A snapshot is the file <execution>/<name>: one line in summaryFormat, then the diff after its first page.
const (
	summaryFormat = "v1 %d %d %d\n"
	keptSnapshots = 4
	snapshotTTL   = time.Hour
)

// plainName admits the ids that become file names.
var plainName = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z-]{0,63}$`)

func checkID(id string) error {
	if !plainName.MatchString(id) {
		return fmt.Errorf("%q is not an id", id)
	}
	return nil
}

// paginate fills a review's first page, and keeps the rest of its text if there is any.
func (r Reviews) paginate(page *api.ReviewPage, ws api.Workspace, text io.Reader) error {
	start, err := io.ReadAll(io.LimitReader(text, int64(api.ReviewLookahead(ws.Room()))))
	if err != nil {
		return err
	}
	page.Fill(start, ws.Room())
	if len(page.Patch) == len(start) {
		return nil
	}
	if err := checkID(ws.Execution); err != nil {
		return err
	}
	folder, name := filepath.Join(r.Dir, ws.Execution), rand.Text()[:12]
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	removeOld(folder, keptSnapshots-1)
	file, err := os.OpenFile(filepath.Join(folder, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	summary := fmt.Sprintf(summaryFormat, page.Summary.Files, page.Summary.Additions, page.Summary.Removals)
	page.Snapshot, page.NextOffset = name, int64(len(summary))
	_, err = io.Copy(file, io.MultiReader(strings.NewReader(summary), bytes.NewReader(start[len(page.Patch):]), text))
	if err := errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(file.Name()) // the disk may be full, and half a snapshot is of no use
		return fmt.Errorf("keeping a review's later pages: %w", err)
	}
	return nil
}

func (r Reviews) laterPage(req api.ReviewRequest) (page api.ReviewPage, err error) {
	expired := api.Errorf(api.InvalidCursor, "This review has expired: only a chat's last %d are kept, for an hour.", keptSnapshots)
	if checkID(req.Workspace.Execution) != nil || checkID(req.Snapshot) != nil || req.Offset <= 0 {
		return page, expired
	}
	file, err := os.Open(filepath.Join(r.Dir, req.Workspace.Execution, req.Snapshot))
	if errors.Is(err, fs.ErrNotExist) {
		return page, expired
	} else if err != nil {
		return page, err
	}
	defer func() { _ = file.Close() }()
	total := &page.Summary
	if _, err := fmt.Fscanf(bufio.NewReader(file), summaryFormat, &total.Files, &total.Additions, &total.Removals); err != nil {
		return page, expired
	}
	text := make([]byte, api.ReviewLookahead(req.Workspace.Room()))
	n, err := file.ReadAt(text, req.Offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return page, err
	}
	if n == 0 {
		return page, expired
	}
	if page.Fill(text[:n], req.Workspace.Room()); len(page.Patch) < n {
		page.Snapshot, page.NextOffset = req.Snapshot, req.Offset+int64(len(page.Patch))
	}
	return page, nil
}

// Drop forgets an execution's snapshots.
func (r Reviews) Drop(execution string) error {
	if err := checkID(execution); err != nil {
		return err
	}
	return os.RemoveAll(filepath.Join(r.Dir, execution))
}

// Executions lists those that have snapshots.
func (r Reviews) Executions() []string {
	entries, _ := os.ReadDir(r.Dir) // the first review makes the folder
	var executions []string
	for _, entry := range entries {
		if entry.Name() != scratchName {
			executions = append(executions, entry.Name())
		}
	}
	return executions
}

// Sweep removes expired snapshots, and what a crash left behind.
func (r Reviews) Sweep() {
	sweepScratch(r.Dir)
	for _, execution := range r.Executions() {
		folder := filepath.Join(r.Dir, execution)
		info, err := os.Stat(folder)
		removeOld(folder, keptSnapshots)
		// A folder that just changed may be about to get a snapshot.
		if err == nil && time.Since(info.ModTime()) > snapshotTTL {
			_ = os.Remove(folder)
		}
	}
}

func sweepScratch(dir string) { removeOld(filepath.Join(dir, scratchName), -1) }

// removeOld removes what has expired in a folder, and all but the newest keep entries unless keep is negative.
func removeOld(folder string, keep int) {
	entries, _ := os.ReadDir(folder)
	var infos []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for i, info := range infos {
		if keep >= 0 && i >= keep || time.Since(info.ModTime()) > snapshotTTL {
			_ = os.RemoveAll(filepath.Join(folder, info.Name())) // the next sweep tries again
		}
	}
}

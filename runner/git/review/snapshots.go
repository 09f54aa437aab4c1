package review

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
	"strings"
	"time"

	"devspace/runner/api"
	"devspace/runner/git"
	"devspace/runner/git/internal/fsutil"
)

// A snapshot holds a review's later pages, so that they fit together even if files change meanwhile.
// It is the file <execution>/<name>: one line in summaryFormat, then the diff after its first page.
const (
	summaryFormat = "v1 %d %d %d\n"
	keptSnapshots = 4
)

// Paginate fills a review's first page, and saves the rest of its text, if any, as a snapshot.
func (s Service) Paginate(page *api.ReviewPage, ws api.Workspace, text io.Reader) error {
	start, err := io.ReadAll(io.LimitReader(text, int64(api.ReviewLookahead(ws.Room()))))
	if err != nil {
		return err
	}
	page.Fill(start, ws.Room())
	if len(page.Patch) == len(start) {
		return nil
	}
	if err := git.CheckID(ws.Execution); err != nil {
		return err
	}
	folder, name := filepath.Join(s.Dir, ws.Execution), rand.Text()[:12]
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	fsutil.RemoveOld(folder, keptSnapshots-1)
	file, err := os.OpenFile(filepath.Join(folder, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	summary := fmt.Sprintf(summaryFormat, page.Summary.Files, page.Summary.Additions, page.Summary.Removals)
	page.Snapshot, page.NextOffset = name, int64(len(summary))
	_, err = io.Copy(file, io.MultiReader(strings.NewReader(summary), bytes.NewReader(start[len(page.Patch):]), text))
	if err := errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(file.Name()) // the disk may be full, and half a snapshot is of no use
		return fmt.Errorf("save a review's later pages: %w", err)
	}
	return nil
}

func (s Service) laterPage(req api.ReviewRequest) (page api.ReviewPage, err error) {
	expired := api.Errorf(api.InvalidCursor,
		"This review has expired: only a chat's last %d are kept, for an hour.", keptSnapshots)
	if git.CheckID(req.Workspace.Execution) != nil || git.CheckID(req.Snapshot) != nil || req.Offset <= 0 {
		return page, expired
	}
	file, err := os.Open(filepath.Join(s.Dir, req.Workspace.Execution, req.Snapshot))
	if errors.Is(err, fs.ErrNotExist) {
		return page, expired
	} else if err != nil {
		return page, fmt.Errorf("open a review's later pages: %w", err)
	}
	defer file.Close()
	total := &page.Summary
	_, err = fmt.Fscanf(bufio.NewReader(file), summaryFormat, &total.Files, &total.Additions, &total.Removals)
	if err != nil {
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

// Drop removes an execution's snapshots.
func (s Service) Drop(execution string) error {
	if err := git.CheckID(execution); err != nil {
		return err
	}
	return os.RemoveAll(filepath.Join(s.Dir, execution))
}

// Executions lists the executions that have snapshots.
func (s Service) Executions() []string {
	entries, _ := os.ReadDir(s.Dir) // the first review makes the folder
	var executions []string
	for _, entry := range entries {
		if entry.Name() != fsutil.ScratchName {
			executions = append(executions, entry.Name())
		}
	}
	return executions
}

// Sweep removes expired snapshots, and what a crash left behind.
func (s Service) Sweep() {
	fsutil.SweepScratch(s.Dir)
	for _, execution := range s.Executions() {
		folder := filepath.Join(s.Dir, execution)
		info, err := os.Stat(folder)
		fsutil.RemoveOld(folder, keptSnapshots)
		// This removes only an empty folder. One that changed recently may be about to get a snapshot.
		if err == nil && time.Since(info.ModTime()) > fsutil.MaxAge {
			_ = os.Remove(folder)
		}
	}
}

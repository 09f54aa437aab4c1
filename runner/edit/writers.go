package edit

// A program that has a file open keeps writing to the old inode after we replace it, and those writes are lost. So a
// step waits while its file is open for writing, and checks afterwards for a write that still got through.

import (
	"errors"
	"fmt"
	"time"

	"devspace/runner/patch"
)

const (
	// maxWriterWait is how long one transaction waits, in all, for other programs to close its files.
	maxWriterWait = time.Second
	writerPoll    = 2 * time.Millisecond
)

var errOpenForWriting = errors.New("open for writing in another program")

// keepsFile reports whether the step's old file is rewritten or moved. Writes to a file that is being deleted need no
// protection.
func (t *Transaction) keepsFile(s step) bool {
	return s.Before.Kind == file && (s.After.hasContent() || t.moveSources[s.Path])
}

// swapWhenClosed waits until no other program has the old file open for writing, and then swaps it. The wait is
// bounded, because a server that keeps its log open must not block every patch.
func (t *Transaction) swapWhenClosed(target, spare location, s step) (moved bool, err error) {
	for t.keepsFile(s) {
		moved, err = t.swapLeased(target, spare, s)
		if moved || !errors.Is(err, errOpenForWriting) {
			return moved, err
		}
		if t.waited >= maxWriterWait {
			t.heldOpen = append(t.heldOpen, s.Path)
			break
		}
		t.crashHook("waiting", s.Path)
		time.Sleep(writerPoll)
		t.waited += writerPoll
	}
	return t.swap(target, spare, s.Before, s.After, s.Path, nil)
}

// WriterWarnings names the files that were replaced while another program had them open for writing.
func (t *Transaction) WriterWarnings() []string {
	if len(t.heldOpen) == 0 {
		return nil
	}
	names := patch.Quote(t.heldOpen[0])
	if more := len(t.heldOpen) - 1; more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	return []string{"Another program has " + names + " open for writing, and still holds the old file. " +
		"Restart that program, or what it writes from now on is lost."}
}

func (t *Transaction) swapLeased(target, spare location, s step) (moved bool, err error) {
	old, err := target.openFile(readFlags, 0)
	if err != nil {
		return false, err
	}
	defer old.Close()
	if err := takeLease(old); errors.Is(err, errOpenForWriting) {
		return false, err
	}
	defer dropLease(old)
	// Check before the swap too: if it had to be reverted, anything written to the new file meanwhile would be lost.
	if err := target.verify(s.Before); err != nil {
		return false, err
	}
	if writerWaits(old) {
		return false, errOpenForWriting
	}
	return t.swap(target, spare, s.Before, s.After, s.Path, old)
}

// verify fails with errChanged if the location holds something other than n.
func (s location) verify(n node) error {
	seen, err := s.load()
	if err == nil && (!seen.sameContent(n) || seen.Mode != n.Mode) {
		return errChanged
	}
	return err
}

// writtenAfterSwap reports whether the step's old file, now at spare, has been written to since the swap.
func (t *Transaction) writtenAfterSwap(s step, spare location) bool {
	if !t.keepsFile(s) {
		return false
	}
	seen, err := spare.load()
	return err == nil && seen.Kind == file && !seen.sameContent(s.Before)
}

// checkOldFiles is the last check before the commit. It catches a writer that no lease stopped.
func (t *Transaction) checkOldFiles() error {
	for i, s := range t.plan.Steps {
		if !t.keepsFile(s) {
			continue
		}
		if _, spare, err := t.tempFiles(i); err == nil && t.writtenAfterSwap(s, spare) {
			return explain(s.Path, errChanged)
		}
	}
	return nil
}

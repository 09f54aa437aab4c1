package edit

// A descriptor follows the old file out of its place, so what another program writes through it would be lost.
// This file makes a step wait while its file is open for writing, and notices a write that got through.

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"devspace/runner/patch"
)

const (
	// writerPatience is how long one transaction waits, in all, for other programs to close its files.
	writerPatience = time.Second
	writerPoll     = 2 * time.Millisecond
)

var errOpenForWriting = errors.New("open for writing in another program")

// carriesOn reports whether a step takes away a file that lives on, at this path or another.
// Whoever writes to a file that is being deleted loses that anyway.
func (t *Transaction) carriesOn(s step) bool {
	return s.Before.Kind == file && (s.After.hasContent() || t.moved[s.Path])
}

// swapUnwritten is swap, at a moment when no other program has the old file open for writing.
// A program that keeps its file open, as a server does its log, must not block every patch, so the wait has an end.
func (t *Transaction) swapUnwritten(target, spare spot, s step) (moved bool, err error) {
	if !t.carriesOn(s) {
		return swap(target, spare, s.Before, s.After, s.Path, nil)
	}
	for {
		moved, err = swapLeased(target, spare, s)
		if moved || !errors.Is(err, errOpenForWriting) {
			return moved, err
		}
		if t.waited >= writerPatience {
			t.heldOpen = append(t.heldOpen, s.Path)
			return swap(target, spare, s.Before, s.After, s.Path, nil)
		}
		Checkpoint("waiting", s.Path)
		time.Sleep(writerPoll)
		t.waited += writerPoll
	}
}

// writerWarnings names the files that were replaced while another program had them open for writing.
func (t *Transaction) writerWarnings() []string {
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

func swapLeased(target, spare spot, s step) (moved bool, err error) {
	old, err := target.openFile(unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return false, err
	}
	defer old.Close()
	if err := takeLease(old); errors.Is(err, errOpenForWriting) {
		return false, err
	}
	defer dropLease(old)
	// Checking first keeps the new file out of sight if it would only be taken back, with whatever was written to it.
	if err := target.holds(s.Before); err != nil {
		return false, err
	}
	if writerWaits(old) {
		return false, errOpenForWriting
	}
	return swap(target, spare, s.Before, s.After, s.Path, func() bool { return writerWaits(old) })
}

// holds fails with errChanged if something other than n is at the spot.
func (s spot) holds(n node) error {
	seen, err := s.look()
	if err == nil && (!seen.sameContent(n) || seen.Mode != n.Mode) {
		return errChanged
	}
	return err
}

// writtenLate reports whether the old file of a step was written after it left its place.
func (t *Transaction) writtenLate(s step, spare spot) bool {
	if !t.carriesOn(s) {
		return false
	}
	seen, err := spare.look()
	return err == nil && seen.Kind == file && !seen.sameContent(s.Before)
}

// checkOldFiles is the last look before the commit. It catches a writer that no lease held back.
func (t *Transaction) checkOldFiles() error {
	for i, s := range t.plan.Steps {
		if !t.carriesOn(s) {
			continue
		}
		if _, spare, err := t.temporaries(i); err == nil && t.writtenLate(s, spare) {
			return explain(s.Path, errChanged)
		}
	}
	return nil
}

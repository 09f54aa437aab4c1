// Package panics keeps a panic in one goroutine from ending the process.
//
// net/http recovers a handler's own panic, but not one in a goroutine that the handler started.
package panics

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
)

// Catch runs work, and turns a panic in it into an error that holds the stack.
func Catch(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}

// Log runs work whose outcome nobody waits for, and logs a panic in it under message.
func Log(log *slog.Logger, message string, work func()) {
	if err := Catch(func() error { work(); return nil }); err != nil {
		log.Error(message, "error", err)
	}
}

// Each runs work on all items at once, each under Catch, and joins their errors.
func Each[T any](items []T, work func(T) error) error {
	problems := make([]error, len(items))
	var all sync.WaitGroup
	for i, item := range items {
		all.Go(func() { problems[i] = Catch(func() error { return work(item) }) })
	}
	all.Wait()
	return errors.Join(problems...)
}

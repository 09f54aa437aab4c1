package document_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"testing"
	"time"

	"devspace/runner/files/document"
)

func TestTwoDocumentsAreExtractedAtATime(t *testing.T) {
	extract := func(ctx context.Context, onFirstRead func()) error {
		file := slowFile{bytes.NewReader(docx(paragraph("text"))), sync.OnceFunc(onFirstRead)}
		_, err := document.Extract(ctx, document.Word, io.NewSectionReader(file, 0, file.Size()), 1)
		return err
	}
	reading, finish, done := make(chan struct{}), make(chan struct{}), make(chan error)
	for range 2 {
		go func() { done <- extract(t.Context(), func() { reading <- struct{}{}; <-finish }) }()
		<-reading
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := extract(ctx, func() { t.Error("a third document was read") }); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the third gave %v", err)
	}
	close(finish)
	if err := errors.Join(<-done, <-done, extract(t.Context(), func() {})); err != nil {
		t.Error(err)
	}
}

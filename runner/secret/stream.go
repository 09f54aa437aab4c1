package secret

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

const (
	chunkBytes = 256 << 10
	// A shorter start of a known value is too likely to be the end of an ordinary prompt.
	minUnfinished = 4
)

// Reader masks the text of the named file as it is read, in bounded memory.
func (m *Masker) Reader(name string, text io.Reader) io.Reader {
	if m == nil {
		return text
	}
	return &reader{masker: m, name: name, source: text}
}

type reader struct {
	masker *Masker
	name   string
	source io.Reader
	// window is the raw text around the part that is masked next, which starts at done.
	window bytes.Buffer
	done   int
	masked []byte
	err    error
}

func (r *reader) Read(p []byte) (int, error) {
	for len(r.masked) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.fill()
	}
	n := copy(p, r.masked)
	r.masked = r.masked[n:]
	return n, nil
}

func (r *reader) fill() {
	first := r.window.Len() == 0
	r.done -= len(r.window.Next(max(r.done-Reach, 0)))
	_, r.err = io.CopyN(&r.window, r.source, chunkBytes)
	text := r.window.Bytes()
	if first {
		r.masker = r.masker.ForFile(r.name, text)
	}
	spans, to := r.masker.find(text), len(text)
	if !errors.Is(r.err, io.EOF) {
		to = max(to-Reach, r.done)
	}
	// End after a secret and not within it, or the next part would repeat its marker.
	if i := slices.IndexFunc(spans, func(s span) bool { return s.start < to && to < s.end }); i >= 0 {
		to = spans[i].end
	}
	r.masked, r.done = r.masker.replace(text, spans, r.done, to), to
}

// Finished returns the length of text without an end that may be the first part of a secret.
// A running command's output is shown only that far, because the rest may come with its next write.
func (m *Masker) Finished(text []byte) int {
	if m == nil {
		return len(text)
	}
	for at := max(len(text)-maxTokenBytes, bytes.LastIndexByte(text, '\n')+1); at+minUnfinished <= len(text); at++ {
		rest := text[at:]
		for _, n := range m.needles[firstTwo(rest)] {
			if n.token == nil && len(rest) < len(n.text) && bytes.HasPrefix(n.text, rest) {
				return at
			}
			body, ok := bytes.CutPrefix(rest, n.text)
			if ok && n.token != nil && startsWord(text, at) && len(n.token.body(body)) == len(body) {
				return at
			}
		}
	}
	return len(text)
}

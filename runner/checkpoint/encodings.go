package checkpoint

import (
	"maps"

	"devspace/runner/checkpoint/manifest"
)

// Encoding is the label that a chat gave for a file, and the hash of the version that it gave it for.
type Encoding struct {
	Label string `json:"label"`
	Hash  string `json:"hash"`
}

// Encodings has the Encoding of each path for which there is one. A map that a step or a watch holds is never changed.
type Encodings map[string]Encoding

func (e Encodings) with(later Encodings) Encodings {
	if len(later) == 0 {
		return e
	}
	joined := Encodings{}
	maps.Copy(joined, e)
	maps.Copy(joined, later)
	return joined
}

// Encodings returns the last that a chat's steps recorded for each path.
func (s *Store) Encodings(dir, chat string) Encodings {
	steps, _ := s.checkout(dir).chatSteps(chat)
	all := Encodings{}
	for _, st := range steps {
		maps.Copy(all, st.Encodings)
	}
	return all
}

// noteEncodings records in which encodings the chat has read the files that its command changed. It needs c.mu.
func (w *watch) noteEncodings(changes []manifest.Change) {
	read := Encodings{}
	for _, change := range changes {
		if last, _ := w.seen.Get(change.Path); last.Encoding != "" {
			read[change.Path] = Encoding{last.Encoding, last.Hash}
		}
	}
	w.Encodings = w.Encodings.with(read)
}

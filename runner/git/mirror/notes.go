package mirror

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

const maxNotes = 3

// notes tell the model what a sync did other than carry a change as it was made.
type notes struct {
	mu     sync.Mutex
	recent []note
	// problem is why the last sync failed, or "".
	problem string
}

type note struct {
	text string
	at   time.Time
	// session is the first command whose result showed it.
	session int64
}

func (n *notes) add(format string, args ...any) {
	n.mu.Lock()
	defer n.mu.Unlock()
	text := fmt.Sprintf(format, args...)
	n.recent = slices.DeleteFunc(n.recent, func(old note) bool { return old.text == text })
	n.recent = append(n.recent, note{text: text, at: time.Now()})
	n.recent = n.recent[max(0, len(n.recent)-maxNotes):]
}

func (n *notes) setProblem(text string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.problem = text
}

// Notes returns sentences for the result of a command: what happened since it started, and what no result has shown.
func (m *Mirror) Notes(session int64, started time.Time) []string {
	m.notes.mu.Lock()
	defer m.notes.mu.Unlock()
	var texts []string
	if m.notes.problem != "" {
		texts = append(texts, m.notes.problem)
	}
	for i := range m.notes.recent {
		n := &m.notes.recent[i]
		if n.session == 0 {
			n.session = session
		}
		if n.session == session || n.at.After(started) {
			texts = append(texts, n.text)
		}
	}
	return texts
}

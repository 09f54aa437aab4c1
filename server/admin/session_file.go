package admin

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"time"

	"devspace/runner/api/disk"
)

// storedSession is an entry of the sessions' file. It is a file because the panel must work without Postgres.
type storedSession struct {
	Hash  []byte    `json:"hash"`
	Epoch string    `json:"epoch"`
	Until time.Time `json:"until"`
}

// load reads the sessions of the last run. If it cannot, the Owner only has to sign in again.
func (s *sessions) load() {
	var stored []storedSession
	content, err := os.ReadFile(s.file)
	if errors.Is(err, fs.ErrNotExist) {
		return
	} else if err == nil {
		err = json.Unmarshal(content, &stored)
	}
	if err != nil {
		s.log.Warn("the panel's earlier sessions could not be read, and have ended", "error", err)
		return
	}
	for _, entry := range stored {
		if v := (validity{entry.Epoch, entry.Until}); len(entry.Hash) == len(credential{}) && v.validIn(s.epoch()) {
			s.live[credential(entry.Hash)] = v
		}
	}
	if len(s.live) < len(stored) {
		s.save() // or going back to an earlier password would bring its sessions back
	}
}

// save replaces the file, or else removes it, so that a restart brings back no session that has ended.
func (s *sessions) save() {
	stored := make([]storedSession, 0, len(s.live))
	for c, v := range s.live {
		stored = append(stored, storedSession{c[:], v.epoch, v.until})
	}
	content, err := json.Marshal(stored)
	if err == nil {
		err = disk.WriteFile(s.file, content, 0o600)
	}
	if err != nil {
		s.log.Warn("the panel's sessions could not be stored", "error", errors.Join(err, os.Remove(s.file)))
	}
}

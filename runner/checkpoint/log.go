package checkpoint

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"devspace/runner/api/disk"
	"devspace/runner/checkpoint/blob"
)

// record is one line of a checkout's log. The last state, and the last version of each step, are the ones that count.
// A command's end is one line, so after a crash it is either running or a step.
type record struct {
	State *state `json:"state,omitempty"`
	Step  *step  `json:"step,omitempty"`
}

type logState struct {
	// compactedSize is the size after the last rewrite.
	size, compactedSize int64
	unsynced            bool
	// stale means that the file lacks something, or ends in half a line, and must be rewritten.
	stale bool
}

const logSuffix = ".jsonl"

func (c *checkout) logPath() string {
	name := blob.Sum([]byte(c.dir))
	return filepath.Join(c.store.dir, "logs", fmt.Sprintf("%x%s", name[:16], logSuffix))
}

func (s *Store) loadLogs() error {
	dir := filepath.Join(s.dir, "logs")
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		c := newCheckout(s, "")
		if strings.HasSuffix(path, logSuffix) {
			data, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			c.replay(data)
		}
		if c.dir = c.Dir; c.dir != "" {
			s.checkouts[c.dir] = c
			s.logBytes.Add(c.log.size)
		} else if err := os.RemoveAll(path); err != nil { // a crash left it
			return err
		}
	}
	return nil
}

func (c *checkout) replay(data []byte) {
	c.log.size = int64(len(data))
	for line := range bytes.Lines(data) {
		var r record
		if !bytes.HasSuffix(line, []byte("\n")) || json.Unmarshal(line, &r) != nil {
			c.log.stale = true
			continue
		}
		if r.State != nil {
			c.state = *r.State
		}
		if r.Step != nil {
			c.steps[r.Step.key()] = r.Step
		}
	}
	c.findLastNumbers()
}

// save logs the state, and adds a step if there is one. It needs c.mu. If writing fails, the step is still
// known until the runner stops, and the next save tries again.
func (c *checkout) save(st *step) {
	if st != nil {
		c.steps[st.key()] = st
	}
	var err error
	if c.log.stale || c.log.size > 2*c.log.compactedSize+c.store.capacity()/1024 {
		err = c.rewriteLog()
	} else {
		err = c.appendLog(record{&c.state, st})
	}
	if c.log.stale = err != nil; err != nil {
		c.store.log.Warn("could not store a step; it will be lost if the runner stops now", "error", err)
	}
	if st != nil && len(st.Parts) > 0 {
		signal(c.store.wantFlush)
	}
	c.store.collectIfFull()
}

func (c *checkout) appendLog(r record) error {
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(c.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	n, err := file.Write(append(line, '\n'))
	c.setLogSize(c.log.size + int64(n))
	c.log.unsynced = true
	return errors.Join(err, file.Close())
}

// rewriteLog replaces the log with one that holds only what still counts, or removes it if nothing does.
func (c *checkout) rewriteLog() error {
	var data bytes.Buffer
	path := c.logPath()
	if c.Tree.IsZero() && len(c.Running)+len(c.steps) == 0 {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	} else {
		encoder := json.NewEncoder(&data)
		err := encoder.Encode(record{State: &c.state})
		for _, st := range c.steps {
			err = cmp.Or(err, encoder.Encode(record{Step: st}))
		}
		if err == nil {
			err = cmp.Or(os.WriteFile(path+".new", data.Bytes(), 0o600), disk.Sync(path+".new"))
		}
		if err != nil {
			_ = os.Remove(path + ".new") // or else the next Open does
			return err
		}
		if err := os.Rename(path+".new", path); err != nil {
			return err
		}
	}
	c.setLogSize(int64(data.Len()))
	c.log.compactedSize, c.log.stale, c.log.unsynced = c.log.size, false, true
	return nil
}

func (c *checkout) setLogSize(size int64) {
	c.store.logBytes.Add(size - c.log.size)
	c.log.size = size
}

func (c *checkout) syncLog() error {
	c.mu.Lock()
	unsynced := c.log.unsynced
	c.log.unsynced = false
	c.mu.Unlock()
	if !unsynced {
		return nil
	}
	if err := disk.Sync(c.logPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_ = disk.Sync(filepath.Dir(c.logPath())) // some shared file systems cannot sync a folder
	return nil
}

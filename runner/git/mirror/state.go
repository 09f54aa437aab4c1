package mirror

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"devspace/runner/api/disk"
	"devspace/runner/git"
)

const (
	stateName    = "state.json"
	symbolic     = "ref: "
	tagPrefix    = "refs/tags/"
	remotePrefix = "refs/remotes/"
	stashRef     = "refs/stash"
)

// A side is what a sync compares of one Git folder.
type side struct {
	// Head is the content of a HEAD file: "ref: NAME" or an id.
	Head string
	// Refs holds the ids of branches, tags and remote-tracking branches.
	Refs refMap
	// Index is a digest of the index's entries. It is empty if there are none.
	Index string
}

// branch returns the ref that HEAD names, or "".
func (s side) branch() string {
	if name, ok := strings.CutPrefix(s.Head, symbolic); ok {
		return name
	}
	return ""
}

// tip returns the commit that is checked out, or "".
func (s side) tip() string {
	if name := s.branch(); name != "" {
		return s.Refs[name]
	}
	return s.Head
}

func (s side) clone() side {
	refs := refMap{}
	maps.Copy(refs, s.Refs)
	return side{Head: s.Head, Refs: refs, Index: s.Index}
}

// refMap maps refs to ids.
type refMap map[string]string

// set stores an id, or removes the ref if id is empty.
func (r refMap) set(name, id string) {
	if r[name] = id; id == "" {
		delete(r, name)
	}
}

// state is a mirror's record on disk.
type state struct {
	Checkout Checkout
	// Base is what both sides last agreed on.
	Base side
	// Next is what was being written to the private folder, if that was cut short.
	Next *side `json:",omitempty"`
	// Overtaken is a branch that the user moved during a rebase of it in the container. The user cannot see that
	// rebase, and aborting it would take their commits off the branch, so no move is delivered until it has ended.
	Overtaken string `json:",omitempty"`
	// Stashes are the private folder's stash entries that have been added to the user's.
	Stashes []string `json:",omitempty"`
	// The stamps from before the last whole sync. While both still hold, there is nothing to do.
	PrivateStamp, RealStamp string
}

func (m *Mirror) statePath() string { return filepath.Join(m.dir, stateName) }

// loadState leaves the state empty if it cannot be read. Whatever differs then counts as changed on both sides,
// which keeps the container's commits on a branch and overwrites nothing of the user's.
func (m *Mirror) loadState() {
	var stored state
	content, err := os.ReadFile(m.statePath())
	if err == nil {
		err = json.Unmarshal(content, &stored)
	}
	if err == nil {
		m.state = stored
	} else if !errors.Is(err, fs.ErrNotExist) {
		m.store.Log.Warn("could not read the state of a container's Git data", "error", err)
	}
}

func (m *Mirror) saveState() error {
	content, err := json.Marshal(m.state)
	if err == nil {
		err = disk.WriteFile(m.statePath(), content, 0o600)
	}
	if err != nil {
		m.state.PrivateStamp = ""
		return fmt.Errorf("save the state of a container's Git data: %w", err)
	}
	return nil
}

// isSynced reports whether a ref is of a kind that is carried, and has a name that both Git and JSON accept.
func isSynced(name string) bool {
	kind := strings.HasPrefix(name, git.BranchPrefix) || strings.HasPrefix(name, tagPrefix) ||
		strings.HasPrefix(name, remotePrefix)
	forbidden := func(r rune) bool { return r <= ' ' || r == 0x7f || r == '\uFFFD' || strings.ContainsRune(`~^:?*[\`, r) }
	if !kind || len(name) > 1000 || strings.ContainsFunc(name, forbidden) || strings.HasSuffix(name, ".") ||
		strings.Contains(name, "..") || strings.Contains(name, "@{") {
		return false
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] == '.' || strings.HasSuffix(part, lockSuffix) {
			return false
		}
	}
	return true
}

func isID(text string) bool {
	return (len(text) == 40 || len(text) == 64) && strings.Trim(text, "0123456789abcdef") == "" &&
		strings.Trim(text, "0") != ""
}

// shortName returns a ref's name as people write it.
func shortName(ref string) string {
	return strings.TrimPrefix(strings.TrimPrefix(ref, git.BranchPrefix), tagPrefix)
}

package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/gofrs/flock"

	"devspace/runner/api"
	"devspace/runner/api/disk"
)

// SocketName is where, in a command's folder, its supervisor listens for a restarted runner.
const SocketName = "socket"

// States are appended to this file, so a write that a crash cuts short spoils only its own line.
const stateFile = "state.v1"

// FolderError tells the model why a command's folder or first state could not be written. It names no path.
func FolderError(err error) *api.Error {
	if disk.IsFull(err) {
		return api.Errorf(api.SpawnFailed,
			"The disk that holds the runner's state folder is full, so the command was not started.").
			Advise("Ask the user to free some space there, then repeat the same call.")
	}
	return api.Errorf(api.SpawnFailed, "The runner could not make the command's records: %s.", Cause(err)).
		Advise("Ask the user to check the disk that holds DevSpace's state folder.")
}

// Cause describes a system error without the host paths in it.
func Cause(err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	return "an unexpected error"
}

// FolderLock returns the lock that a supervisor holds on its command's folder for as long as it lives.
func FolderLock(folder string) *flock.Flock { return flock.New(folder, flock.SetFlag(os.O_RDONLY)) }

// Save records a state. Only the holder of the folder's lock may call it.
func Save(folder string, state State) error {
	state.Group = 0 // by the time it is read, the id may belong to another process
	line, err := json.Marshal(state)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(folder, stateFile), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append([]byte{'\n'}, line...))
	return errors.Join(err, file.Close())
}

// Load gives the last whole state that was saved, or fs.ErrNotExist.
func Load(folder string) (State, error) {
	record, err := os.ReadFile(filepath.Join(folder, stateFile))
	if err != nil {
		return State{}, err
	}
	for _, line := range slices.Backward(bytes.Split(record, []byte{'\n'})) {
		var state State
		if json.Unmarshal(line, &state) == nil {
			return state, nil
		}
	}
	return State{}, fs.ErrNotExist
}

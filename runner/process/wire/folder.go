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

	"devspace/runner/api"
	"devspace/runner/api/disk"
)

// SocketName is where, in a command's folder, its supervisor listens for a restarted runner.
const SocketName = "socket"

// The record is appended to and never replaced: a torn write spoils only its own line.
const recordName = "state.v1"

// ErrLocked means that a live process holds a command's folder.
var ErrLocked = errors.New("the command's folder is locked")

// RecordsRefusal says why a command's folder or first record could not be made. It names no path.
func RecordsRefusal(err error) *api.Error {
	if disk.IsFull(err) {
		return api.Errorf(api.SpawnFailed,
			"The disk that holds the runner's state folder is full, so the command was not started.").
			Advise("Ask the user to free some space there, then repeat the same call.")
	}
	cause := "an unexpected error"
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		cause = errno.Error()
	}
	return api.Errorf(api.SpawnFailed, "The runner could not make the command's records: %s.", cause).
		Advise("Ask the user to check the disk that holds DevSpace's state folder.")
}

// Lock takes a command's folder until the file is closed. A supervisor is
// alive exactly as long as it holds this lock.
func Lock(folder string) (*os.File, error) {
	file, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, ErrLocked
		}
		return nil, err
	}
	return file, nil
}

// Save records a state. Only the holder of the folder's lock may call it.
func Save(folder string, state State) error {
	state.Group = 0 // a stored process id could come to name a stranger
	line, err := json.Marshal(state)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(folder, recordName), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append([]byte{'\n'}, line...))
	return errors.Join(err, file.Close())
}

// Load gives the last whole state that was saved, or fs.ErrNotExist.
func Load(folder string) (State, error) {
	record, err := os.ReadFile(filepath.Join(folder, recordName))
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

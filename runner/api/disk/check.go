package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"

	"github.com/docker/go-units"

	"devspace/runner/api"
)

// CheckStateFolder returns doctor's finding about the disk that holds dir. It also tries a write,
// since free space says nothing about a quota or a read-only disk.
func CheckStateFolder(dir string) api.Finding {
	finding := checkSpace(dir)
	if finding.Health == api.Failing {
		return finding
	}
	err := tryWrite(dir)
	if err == nil || errors.Is(err, fs.ErrNotExist) { // it is made at the first start
		return finding
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err // the trial file's name would only confuse
	}
	finding.Health, finding.Detail = api.Failing, fmt.Sprintf("Cannot write to %s: %v.", dir, err)
	finding.Remedy = "Let DevSpace's user write there, and see that its disk is not mounted read-only."
	if IsFull(err) {
		finding.Remedy = "Delete files on that disk, or raise the user's quota."
	}
	return finding
}

func tryWrite(dir string) error {
	file, err := os.CreateTemp(dir, ".doctor-")
	if err != nil {
		return err
	}
	_ = os.Remove(file.Name())
	// Random, so that no file system compresses it away. crypto/rand would slow the start of devspace-exec.
	_, err = io.CopyN(file, rand.NewChaCha8([32]byte{}), 64<<10)
	return errors.Join(err, file.Sync(), file.Close())
}

// checkSpace returns doctor's finding about the free space on the disk that holds path.
func checkSpace(path string) api.Finding {
	space, err := Measure(path)
	if err != nil {
		return api.Finding{Check: "disk", Health: api.Warning, Detail: err.Error(), Remedy: "See that the folder can be reached."}
	}
	return space.finding(path)
}

func (s Space) finding(path string) api.Finding {
	free := units.BytesSize(float64(s.FreeBytes))
	if s.Inodes > 0 {
		free += fmt.Sprintf(" and %d inodes", s.FreeInodes)
	}
	finding := api.Finding{Check: "disk", Remedy: "Delete files on that disk, or make it larger. Each file takes one inode."}
	switch {
	case s.Full():
		finding.Health, finding.Detail = api.Failing, fmt.Sprintf("The disk of %s is full: %s free.", path, free)
	case s.nearlyFull():
		finding.Health, finding.Detail = api.Warning, fmt.Sprintf("The disk of %s is nearly full: %s free.", path, free)
	default:
		finding.Health, finding.Detail, finding.Remedy = api.Healthy, fmt.Sprintf("The disk of %s has %s free.", path, free), ""
	}
	return finding
}

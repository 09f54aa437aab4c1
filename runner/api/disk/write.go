package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"

	"devspace/runner/api"
)

// CheckStateFolder is Check and a trial write, since free space says nothing of a quota or a read-only disk.
func CheckStateFolder(dir string) api.Finding {
	finding := Check(dir)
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

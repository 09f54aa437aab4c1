package journal

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// writeSynced makes what write produces durable. The file's name is durable once its folder is synced.
func writeSynced(path string, write func(io.Writer) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err = write(f); err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

func exists(path string) (bool, error) {
	_, err := os.Lstat(path)
	return err == nil, unlessMissing(err)
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

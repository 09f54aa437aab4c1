package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Replace fills a temporary file with write and renames it to path, so that neither a reader nor a crash
// finds path half written. The result is on disk when it returns. The umask does not apply to mode.
func Replace(path string, mode fs.FileMode, write func(*os.File) error) error {
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	temp, err := renameio.NewPendingFile(path, renameio.WithTempDir(folder.Name()), renameio.WithStaticPermissions(mode))
	if err != nil {
		return err
	}
	defer func() { _ = temp.Cleanup() }()
	if err := write(temp.File); err != nil {
		return err
	}
	if err := temp.CloseAtomicallyReplace(); err != nil {
		return err
	}
	return folder.Sync()
}

// WriteFile is Replace for content that is already in memory. It also creates the file's folder, as a private one.
func WriteFile(path string, content []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return Replace(path, mode, func(temp *os.File) error {
		_, err := temp.Write(content)
		return err
	})
}

// Sync makes a file's contents, or a folder's entries, durable.
func Sync(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

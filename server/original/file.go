package original

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
)

const (
	// FileName is the original's database, in its state folder.
	FileName = "devspace.sqlite"
	// walSuffix names the file beside it that holds the latest changes, unless the original was stopped cleanly.
	walSuffix = "-wal"

	sqliteMagic = "SQLite format 3\x00"
	tarMagicAt  = 257
)

// ErrNoSQLite means that the program that reads the file is missing.
var ErrNoSQLite = errors.New("reading the file takes the sqlite3 program, which is not on PATH: " +
	"install it (`apt install sqlite3`, `dnf install sqlite` or `brew install sqlite`)")

var errNotSQLite = errors.New("it is no SQLite file: name " + FileName + " in the original's state folder, " +
	"by default ~/.local/share/devspace")

// privateCopy is a copy of the database in a folder of its own. SQLite writes beside a file even to read it.
type privateCopy struct{ dir string }

func (c privateCopy) path() string { return filepath.Join(c.dir, FileName) }

func (c privateCopy) save(suffix string, from io.Reader) error {
	file, err := os.OpenFile(c.path()+suffix, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("make a temporary copy: %w", err)
	}
	_, err = io.Copy(file, from)
	if err = errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("make a temporary copy: %w", err)
	}
	return nil
}

// fill copies a database, or a tar archive that holds one. It reports whether it was an archive.
func (c privateCopy) fill(from io.Reader) (archive bool, err error) {
	buffered := bufio.NewReader(from)
	start, _ := buffered.Peek(tarMagicAt + len("ustar")) // a shorter file matches neither
	switch {
	case bytes.HasPrefix(start, []byte(sqliteMagic)):
		return false, c.save("", buffered)
	case len(start) > tarMagicAt && string(start[tarMagicAt:]) == "ustar":
		return true, c.unpack(tar.NewReader(buffered))
	}
	return false, errNotSQLite
}

func (c privateCopy) unpack(archive *tar.Reader) error {
	for {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			if _, err := os.Stat(c.path()); err != nil {
				return errors.New("the archive holds no " + FileName)
			}
			return nil
		} else if err != nil {
			return fmt.Errorf("the archive is damaged: %w", err)
		}
		suffix, ours := strings.CutPrefix(path.Base(entry.Name), FileName)
		if ours && (suffix == "" || suffix == walSuffix) {
			if err := c.save(suffix, archive); err != nil {
				return err
			}
		}
	}
}

// fillFromFile copies the database at name with its log of latest changes.
func (c privateCopy) fillFromFile(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	if archive, err := c.fill(file); archive || err != nil {
		return err
	}
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target // the log is beside the file itself
	}
	wal, err := os.Open(name + walSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer wal.Close()
	return c.save(walSuffix, wal)
}

// query returns the columns of each row, as text that Postgres can store. NULL is "".
// Values come in hex, so that no text in them can be taken for a separator.
func (c privateCopy) query(ctx context.Context, columns []string, from string) ([][]string, error) {
	statement := "SELECT hex(" + strings.Join(columns, "), hex(") + ") FROM " + from
	sqlite := exec.CommandContext(ctx, "sqlite3", "-batch", "-bail", "-init", os.DevNull, "-list", "-noheader",
		c.path(), statement)
	output, err := sqlite.Output()
	if failure, ran := errors.AsType[*exec.ExitError](err); ran && ctx.Err() == nil {
		cause, _, _ := strings.Cut(strings.TrimSpace(string(failure.Stderr)), "\n")
		return nil, unreadableError{strings.TrimPrefix(strings.TrimPrefix(cause, "Error: "), "in prepare, ")}
	} else if errors.Is(err, exec.ErrNotFound) {
		return nil, ErrNoSQLite
	} else if err != nil {
		return nil, fmt.Errorf("run sqlite3: %w", err)
	}
	var rows [][]string
	for line := range strings.Lines(string(output)) {
		row := strings.Split(strings.TrimSuffix(line, "\n"), "|")
		for i, value := range row {
			text, err := hex.DecodeString(value)
			if err != nil || len(row) != len(columns) {
				return nil, fmt.Errorf("sqlite3 printed %.80q, which is no row", line)
			}
			row[i] = strings.ToValidUTF8(strings.ReplaceAll(string(text), "\x00", "\uFFFD"), "\uFFFD")
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// unreadableError is SQLite's refusal of the file.
type unreadableError struct{ cause string }

func (e unreadableError) Error() string {
	if strings.Contains(e.cause, "no such") {
		return "it is not the database of the original DevSpace's last release (" + e.cause + "): " +
			"name the " + FileName + " in that release's state folder"
	}
	return "it is damaged (" + e.cause + "): stop the original DevSpace if it runs, and try again; " +
		"else import a backup of the file, or what `sqlite3 FILE .recover | sqlite3 NEW` saves"
}

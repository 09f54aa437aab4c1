// Package jsonfile reads and edits the JSON files in the config folder, which people also edit by hand.
// It keeps keys that it does not know, and its errors name the line.
package jsonfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"devspace/runner/api/disk"
)

const schemaVersion = 2

// Document is a parsed JSON file. Numbers in Root are json.Number.
type Document struct {
	Path string
	Root map[string]any
	text []byte
}

// Read accepts UTF-8, and UTF-16 with a byte order mark. A missing file gives an empty document.
func Read(path string) (*Document, error) {
	d := &Document{Path: path, Root: map[string]any{}}
	raw, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return d, nil
	} else if err != nil {
		return nil, err
	}
	if d.text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), raw); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal(d.text, new(json.RawMessage))); bad {
		if strings.Contains(syntax.Error(), "exceeded max depth") { // encoding/json blames a valid character
			return nil, fmt.Errorf("%s line %d: lists or objects are nested too deeply", path, d.lineAt(syntax.Offset-1))
		}
		return nil, fmt.Errorf("%s line %d: %w", path, d.lineAt(syntax.Offset-1), syntax)
	}
	decoder := json.NewDecoder(bytes.NewReader(d.text))
	decoder.UseNumber()
	if err := decoder.Decode(&d.Root); err != nil || d.Root == nil {
		return nil, fmt.Errorf("%s line 1: must be a JSON object", path)
	}
	if version, set := d.Root["schemaVersion"]; set {
		if err := checkSchemaVersion(version); err != nil {
			return nil, d.ErrorAt("schemaVersion", err)
		}
	}
	return d, nil
}

func checkSchemaVersion(value any) error {
	if _, quoted := value.(string); quoted {
		return fmt.Errorf("must be a number without quotes, such as %d", schemaVersion)
	}
	number, _ := value.(json.Number)
	version, err := strconv.Atoi(number.String())
	if err != nil {
		return fmt.Errorf("must be a whole number, such as %d", schemaVersion)
	}
	if version < 1 || version > schemaVersion {
		return fmt.Errorf("is %d, and this release reads %d", version, schemaVersion)
	}
	return nil
}

// Revision is a hash of the file's text.
func (d *Document) Revision() string {
	sum := sha256.Sum256(d.text)
	return hex.EncodeToString(sum[:12])
}

func (d *Document) lineAt(offset int64) int {
	return 1 + bytes.Count(d.text[:max(offset, 0)], []byte("\n"))
}

// ErrorAt adds the file, the line and the key to err. The key is dotted, and a number in it is a list index.
func (d *Document) ErrorAt(key string, err error) error {
	line := 1
	decoder := json.NewDecoder(bytes.NewReader(d.text))
	var walk func(at string)
	walk = func(at string) {
		token, _ := decoder.Token() // the text has been parsed before
		if strings.HasPrefix("."+key+".", at+".") {
			line = d.lineAt(decoder.InputOffset())
		}
		if token != json.Delim('{') && token != json.Delim('[') {
			return
		}
		for i := 0; decoder.More(); i++ {
			var name any = i
			if token == json.Delim('{') {
				name, _ = decoder.Token()
			}
			walk(fmt.Sprint(at, ".", name))
		}
		_, _ = decoder.Token()
	}
	walk("")
	return fmt.Errorf("%s line %d: %s: %w", d.Path, line, key, err)
}

// Put sets a dotted key. A nil value removes the key, and also its parent if that is then empty.
func Put(object map[string]any, key string, value any) {
	if parent, rest, nested := strings.Cut(key, "."); nested {
		child, ok := object[parent].(map[string]any)
		if !ok {
			child = map[string]any{}
		}
		Put(child, rest, value)
		if key, value = parent, child; len(child) == 0 {
			value = nil
		}
	}
	if value == nil {
		delete(object, key)
	} else {
		object[key] = value
	}
}

// Edit reads, changes and rewrites a file while it holds a lock on its folder, so that no concurrent edit is lost.
func Edit(path string, change func(*Document) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Dir(path), flock.SetFlag(os.O_RDONLY))
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("lock %s: %w", lock, err)
	}
	defer lock.Close()
	d, err := Read(path)
	if err != nil {
		return err
	}
	if err := change(d); err != nil {
		return err
	}
	d.Root["schemaVersion"] = schemaVersion
	return Write(path, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(d.Root)
	})
}

// Write replaces a private file atomically. If path is a symlink, it replaces the target.
func Write(path string, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return disk.Replace(path, 0o600, func(temp *os.File) error {
		return errors.Join(write(temp), setTimeAndOwner(temp, path))
	})
}

// setTimeAndOwner makes temp newer than the file at path, which it is about to replace, and gives it the same owner.
func setTimeAndOwner(temp *os.File, path string) error {
	old, err := os.Stat(path)
	if err == nil {
		// Readers detect a change by the time, and the file system's clock is too coarse for two quick writes.
		modified := time.Now()
		if !modified.After(old.ModTime()) {
			modified = old.ModTime().Add(time.Microsecond)
		}
		err = os.Chtimes(temp.Name(), modified, modified)
	} else {
		old, err = os.Stat(filepath.Dir(path))
	}
	if err != nil || os.Geteuid() != 0 {
		return err
	}
	// A command run as root must not lock the server's user out.
	owner := old.Sys().(*syscall.Stat_t)
	return temp.Chown(int(owner.Uid), int(owner.Gid))
}

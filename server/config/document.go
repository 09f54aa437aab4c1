package config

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

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The files in the config folder.
const (
	ConfigFile = "config.json"
	AuthFile   = "auth.json"
)

const schemaVersion = 2

// document is a JSON file with all that it holds, known to us or not.
type document struct {
	path string
	text []byte
	root map[string]any
}

// readDocument gives an empty document for a missing file.
func readDocument(path string) (*document, error) {
	d := &document{path: path, root: map[string]any{}}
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
	if err := decoder.Decode(&d.root); err != nil || d.root == nil {
		return nil, fmt.Errorf("%s line 1: must be a JSON object", path)
	}
	if version, set := d.root["schemaVersion"]; set {
		if err := checkSchemaVersion(version); err != nil {
			return nil, d.mistake("schemaVersion", err)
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

// revision changes with the file's text.
func (d *document) revision() string {
	sum := sha256.Sum256(d.text)
	return hex.EncodeToString(sum[:12])
}

func (d *document) lineAt(offset int64) int {
	return 1 + bytes.Count(d.text[:max(offset, 0)], []byte("\n"))
}

// mistake names the file, and the line of a dotted key, in which a number is an index.
func (d *document) mistake(key string, err error) error {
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
	return fmt.Errorf("%s line %d: %s: %w", d.path, line, key, err)
}

// itemsAt gives the value under a dotted key as text, the form in which every source is parsed.
func itemsAt(object map[string]any, key string) ([]string, error) {
	if parent, rest, nested := strings.Cut(key, "."); nested {
		child, ok := object[parent].(map[string]any)
		if !ok && object[parent] != nil {
			return nil, fmt.Errorf("%s must be an object", parent)
		}
		return itemsAt(child, rest)
	}
	if items, justPut := object[key].([]string); justPut {
		return items, nil
	}
	values, isList := object[key].([]any)
	if !isList {
		values = []any{object[key]}
	}
	var items []string
	for _, value := range values {
		switch value.(type) {
		case nil:
		case map[string]any, []any:
			return nil, errors.New("must not hold an object or a list of lists")
		default:
			items = append(items, fmt.Sprint(value))
		}
	}
	return tidy(items), nil
}

// put sets a dotted key. A nil value removes it, and a parent that it leaves empty.
func put(object map[string]any, key string, value any) {
	if parent, rest, nested := strings.Cut(key, "."); nested {
		child, ok := object[parent].(map[string]any)
		if !ok {
			child = map[string]any{}
		}
		put(child, rest, value)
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

// edit changes a file under a lock that all writers share.
func edit(path string, change func(*document) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); err != nil {
		return fmt.Errorf("lock %s: %w", folder.Name(), err)
	}
	d, err := readDocument(path)
	if err != nil {
		return err
	}
	if err := change(d); err != nil {
		return err
	}
	d.root["schemaVersion"] = schemaVersion
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(d.root); err != nil {
		return err
	}
	return replaceFile(path, &text)
}

// replaceFile writes a private file atomically and durably, through a link if it is one.
func replaceFile(path string, content io.Reader) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	draft, err := os.CreateTemp(folder.Name(), "."+filepath.Base(path)+"-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = io.Copy(draft, content)
	if err := errors.Join(err, succeed(draft, path), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	return folder.Sync()
}

// succeed readies a draft to take a file's place.
func succeed(draft *os.File, path string) error {
	old, err := os.Stat(path)
	if err == nil {
		// Readers go by the time, and the file system's clock is too coarse for two quick writes.
		modified := time.Now()
		if !modified.After(old.ModTime()) {
			modified = old.ModTime().Add(time.Microsecond)
		}
		err = os.Chtimes(draft.Name(), modified, modified)
	} else {
		old, err = os.Stat(filepath.Dir(path))
	}
	if err != nil || os.Geteuid() != 0 {
		return err
	}
	// A command run as root must not lock the server's user out.
	owner := old.Sys().(*syscall.Stat_t)
	return draft.Chown(int(owner.Uid), int(owner.Gid))
}

package config

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"devspace/server/config/jsonfile"
)

// ErrConflict means that config.json has changed since the revision that a Change names.
var ErrConflict = errors.New("the settings were changed by someone else: load them again")

// FieldErrors say, by key, why a Change was refused.
type FieldErrors map[string]error

func (e FieldErrors) Error() string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(e)) {
		lines = append(lines, key+": "+e[key].Error())
	}
	return strings.Join(lines, "\n")
}

// Change is an edit of config.json.
type Change struct {
	// Revision, if set, is the Form.Revision that the edit was based on.
	Revision string
	// Values hold one text for each key, or a list's items. None, or only empty ones, unsets the key.
	Values map[string][]string
	// Project, if set, is the folder that the Values are for. They must then be SandboxFields.
	Project string
	// Runner narrows Project to one runner.
	Runner string
}

// Update applies all of a change or none of it. It also works while the file holds
// a bad value, so that it can correct one. The error may be FieldErrors or ErrConflict.
func (e Env) Update(change Change) error {
	dir, err := e.Dir()
	if err != nil {
		return err
	}
	return jsonfile.Edit(filepath.Join(dir, ConfigFile), func(d *jsonfile.Document) error { return e.apply(change, d) })
}

// Check gives the error that Update would, and stores nothing.
func (e Env) Check(change Change) error {
	d, err := e.read(ConfigFile)
	if err != nil {
		return err
	}
	return e.apply(change, d)
}

func (e Env) apply(change Change, d *jsonfile.Document) error {
	if change.Revision != "" && change.Revision != d.Revision() {
		return ErrConflict
	}
	from := source{home: e("HOME")}
	values, err := change.parse(from)
	if err != nil {
		return err
	}
	if change.Project != "" {
		return change.putProject(d, values, from)
	}
	for key, value := range values {
		jsonfile.Put(d.Root, key, value)
	}
	if _, err := e.parse(d); errors.Is(err, errControlPort) {
		for _, key := range []string{"controlPort", "port"} {
			if _, changed := values[key]; changed {
				return FieldErrors{key: err}
			}
		}
	}
	return nil
}

// Absolute expands ~ and resolves paths against the working folder, since a Change takes no relative path.
func (e Env) Absolute(paths ...string) ([]string, error) {
	paths = nonBlank(paths)
	for i, path := range paths {
		var err error
		if paths[i], err = absolute(path, e.source()); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// parse gives each value as config.json should hold it, or nil to remove it.
func (c Change) parse(from source) (map[string]any, error) {
	values, errs := map[string]any{}, FieldErrors{}
	for key, items := range c.Values {
		f, known := Lookup(key)
		items = nonBlank(items)
		var s Settings
		switch {
		case !known:
			errs[key] = errors.New("there is no such setting; `devspace config set --help` lists them")
		case f.Key == "":
			errs[key] = errors.New("can be set only in the environment")
		case f.Key != key:
			errs[key] = fmt.Errorf("is a variable; its key is %s", f.Key)
		case c.Project != "" && !f.PerProject():
			errs[key] = errors.New("cannot be set for one Project; only the sandbox keys can")
		case len(items) == 0:
			values[key] = nil
		default:
			if err := f.set(&s, items, from); err != nil {
				errs[key] = err
			}
			values[key] = f.get(&s)
		}
	}
	if len(errs) > 0 {
		return nil, errs
	}
	return values, nil
}

func (c Change) putProject(d *jsonfile.Document, values map[string]any, from source) error {
	path, err := absolute(c.Project, from)
	if err != nil {
		return FieldErrors{"project": err}
	}
	entries, ok := d.Root[projectsKey].([]any)
	if !ok && d.Root[projectsKey] != nil {
		return d.ErrorAt(projectsKey, errors.New("must be a list"))
	}
	at := slices.IndexFunc(entries, func(entry any) bool {
		object, _ := entry.(map[string]any)
		project, err := projectOf(object, from)
		return err == nil && project.Path == path && project.Runner == c.Runner
	})
	if at < 0 {
		object := map[string]any{"path": path}
		if c.Runner != "" {
			object["runner"] = c.Runner
		}
		at, entries = len(entries), append(entries, object)
	}
	object := entries[at].(map[string]any)
	for key, value := range values {
		jsonfile.Put(object, key, value)
	}
	isSetting := func(key string) bool { return key != "path" && key != "runner" }
	if !slices.ContainsFunc(slices.Collect(maps.Keys(object)), isSetting) {
		entries = slices.Delete(entries, at, at+1)
	}
	if d.Root[projectsKey] = entries; len(entries) == 0 {
		delete(d.Root, projectsKey)
	}
	return nil
}

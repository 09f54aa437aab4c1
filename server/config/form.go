package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/server/config/jsonfile"
)

// Form describes config.json for the panel's editor and the command line.
type Form struct {
	// Revision is passed back in a Change, to detect a concurrent edit.
	Revision string
	// Values has one entry for each of Fields that has a Key.
	Values []Value
	// Unknown are the keys in the file that this release does not read.
	Unknown []string
}

// Value is the state of one setting. That of a Secret field has no items.
type Value struct {
	Field
	// Stored is what config.json holds. Effective is the value after the environment and the default are applied.
	Stored, Effective []string
	// Locked means that a variable overrides the setting.
	Locked bool
	// Pending means that the running server has another value until it restarts.
	Pending bool
}

// Form reads config.json afresh. running is the server's settings, or nil.
func (e Env) Form(running *Settings) (*Form, error) {
	d, err := e.read(ConfigFile)
	if err != nil {
		return nil, err
	}
	s, err := e.parse(d)
	if err != nil {
		return nil, err
	}
	form := &Form{Revision: d.Revision(), Unknown: unknownKeys(d.Root, "")}
	for _, f := range Fields {
		if f.Key == "" {
			continue
		}
		v := Value{Field: f, Locked: e.Owns(f)}
		v.Pending = f.Restart && running != nil && !reflect.DeepEqual(f.get(s), f.get(running))
		if !f.Secret {
			v.Stored, _ = itemsAt(d.Root, f.Key) // parse has checked it
			if v.Effective, _ = f.effective(s).([]string); !f.IsList() && f.effective(s) != nil {
				v.Effective = []string{fmt.Sprint(f.effective(s))}
			}
		}
		form.Values = append(form.Values, v)
	}
	return form, nil
}

// Value finds a key's entry.
func (f *Form) Value(key string) Value {
	if i := slices.IndexFunc(f.Values, func(v Value) bool { return v.Key == key }); i >= 0 {
		return f.Values[i]
	}
	return Value{}
}

// effective returns a setting's value in effect, or nil if there is none.
func (f Field) effective(s *Settings) any {
	if f.PerProject() {
		s = &Settings{Sandbox: s.Sandbox.Over(api.DefaultSandbox)}
	}
	if value := f.get(s); value != "" && value != 0.0 {
		return value
	}
	return nil
}

func unknownKeys(object map[string]any, prefix string) (unknown []string) {
	for _, name := range slices.Sorted(maps.Keys(object)) {
		key := prefix + name
		if child, ok := object[name].(map[string]any); ok {
			unknown = append(unknown, unknownKeys(child, key+".")...)
			continue
		}
		known := slices.ContainsFunc(Fields, func(f Field) bool { return f.Key == key && !strings.Contains(name, ".") })
		if !known && key != "schemaVersion" && key != projectsKey && object[name] != nil {
			unknown = append(unknown, key)
		}
	}
	return unknown
}

// Values gives a Project's own settings by key, as a Change would hold them.
func (p ProjectSandbox) Values() map[string][]string {
	values := map[string][]string{}
	for key, value := range p.stored() {
		if values[key], _ = value.([]string); values[key] == nil {
			values[key] = []string{fmt.Sprint(value)}
		}
	}
	return values
}

func (p ProjectSandbox) stored() map[string]any {
	values := map[string]any{}
	for _, f := range SandboxFields {
		if value := f.get(&Settings{Sandbox: p.Sandbox}); !reflect.DeepEqual(value, f.get(&Settings{})) {
			values[f.Key] = value
		}
	}
	return values
}

// Document gives the settings in effect in the shape of config.json, without
// secrets, and with configDir, database and mcpUrl added.
func (s *Settings) Document() map[string]any {
	root := map[string]any{"configDir": s.ConfigDir, "database": "private", "mcpUrl": s.Resource()}
	if s.DatabaseURL != "" {
		root["database"] = "external"
	}
	for _, f := range Fields {
		if f.Key == "" || f.Secret {
			continue
		}
		value := f.effective(s)
		if value == nil {
			value = (*string)(nil) // Put would remove a plain nil
		}
		jsonfile.Put(root, f.Key, value)
	}
	projects := []any{}
	for _, p := range s.ProjectSandboxes {
		object := map[string]any{"path": p.Path}
		if p.Runner != "" {
			object["runner"] = p.Runner
		}
		for key, value := range p.stored() {
			jsonfile.Put(object, key, value)
		}
		projects = append(projects, object)
	}
	root[projectsKey] = projects
	return root
}

// ForeignKeys returns the keys of ConfigFile or AuthFile that DevSpace does not read.
func (e Env) ForeignKeys(name string) ([]string, error) {
	d, err := e.read(name)
	if err != nil {
		return nil, err
	}
	if name == AuthFile {
		delete(d.Root, hashField)
		delete(d.Root, masterKeyField)
		delete(d.Root, derivationField)
	}
	return unknownKeys(d.Root, ""), nil
}

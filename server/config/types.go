package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"
)

// Kind tells the panel which input to show for a setting.
type Kind string

const (
	Text    Kind = "text"
	Path    Kind = "path"
	List    Kind = "list"
	Paths   Kind = "paths"
	Number  Kind = "number"
	Boolean Kind = "boolean"
	Choice  Kind = "choice"
)

// Type says how a setting is parsed, and which field of Settings holds it.
type Type struct {
	Kind    Kind
	Choices []string

	set  func(s *Settings, items []string, from source) error
	get  func(s *Settings) any // as config.json would hold it
	copy func(to, from *Settings)
}

// IsList says whether the setting takes several values.
func (t Type) IsList() bool { return t.Kind == List || t.Kind == Paths }

// source describes where a value was read, which decides how a path or a duration is interpreted.
type source struct {
	home string
	// base is what a relative path is relative to. Without one it is refused.
	base string
	// variable is true for the environment, where every duration is in seconds.
	variable bool
}

// scalar makes the Type of a single value. at points to its field, and show gives its form in config.json.
func scalar[T any](kind Kind, at func(*Settings) *T, parse func(string, source) (T, error), show func(T) any) Type {
	return Type{
		Kind: kind,
		set: func(s *Settings, items []string, from source) error {
			if len(items) != 1 {
				return errors.New("takes one value")
			}
			value, err := parse(items[0], from)
			if err == nil {
				*at(s) = value
			}
			return err
		},
		get:  func(s *Settings) any { return show(*at(s)) },
		copy: func(to, from *Settings) { *at(to) = *at(from) },
	}
}

func listOf(kind Kind, at func(*Settings) *[]string, parse func(string, source) (string, error)) Type {
	return Type{
		Kind: kind,
		set: func(s *Settings, items []string, from source) error {
			var values []string
			for _, item := range items {
				value, err := parse(item, from)
				if err != nil {
					return err
				}
				if !slices.Contains(values, value) {
					values = append(values, value)
				}
			}
			*at(s) = values
			return nil
		},
		get:  func(s *Settings) any { return append([]string{}, *at(s)...) },
		copy: func(to, from *Settings) { *at(to) = *at(from) },
	}
}

func asIs[T any](value T) any { return value }

func text(at func(*Settings) *string, clean func(string) (string, error)) Type {
	return scalar(Text, at, func(v string, _ source) (string, error) { return clean(v) }, asIs)
}

func list(at func(*Settings) *[]string, clean func(string) (string, error)) Type {
	return listOf(List, at, func(v string, _ source) (string, error) { return clean(v) })
}

func path(at func(*Settings) *string) Type    { return scalar(Path, at, absolute, asIs) }
func paths(at func(*Settings) *[]string) Type { return listOf(Paths, at, absolute) }

func absolute(path string, from source) (string, error) {
	switch {
	case strings.ContainsRune(path, 0):
		return "", fmt.Errorf("%q is not a path", path)
	case path == "~" || strings.HasPrefix(path, "~/"):
		if from.home == "" {
			return "", fmt.Errorf("%q needs HOME to be set", path)
		}
		return filepath.Join(from.home, path[1:]), nil
	case filepath.IsAbs(path):
		return filepath.Clean(path), nil
	case from.base == "" || strings.HasPrefix(path, "~"):
		return "", fmt.Errorf("%q must start with / or ~/", path)
	}
	return filepath.Join(from.base, path), nil
}

func wholeNumber(v string, minimum, maximum int64) (int64, error) {
	n, err := strconv.ParseInt(v, 10, 64)
	if err != nil || n < minimum || n > maximum {
		return 0, fmt.Errorf("%q is not a whole number from %d to %d", v, minimum, maximum)
	}
	return n, nil
}

func integer[T int | int64](at func(*Settings) *T, minimum, maximum int64) Type {
	return scalar(Number, at, func(v string, _ source) (T, error) {
		n, err := wholeNumber(v, minimum, maximum)
		return T(n), err
	}, asIs)
}

func number(at func(*Settings) *float64, minimum, maximum float64) Type {
	return scalar(Number, at, func(v string, _ source) (float64, error) {
		if n, err := strconv.ParseFloat(v, 64); err == nil && n >= minimum && n <= maximum {
			return n, nil
		}
		return 0, fmt.Errorf("%q is not a number from %v to %v", v, minimum, maximum)
	}, asIs)
}

func duration(at func(*Settings) *time.Duration, keyUnit, minimum, maximum time.Duration) Type {
	return scalar(Number, at, func(v string, from source) (time.Duration, error) {
		unit := keyUnit
		if from.variable {
			unit = time.Second
		}
		n, err := wholeNumber(v, int64(minimum/unit), int64(maximum/unit))
		return time.Duration(n) * unit, err
	}, func(d time.Duration) any { return int64(d / keyUnit) })
}

// minMemory is the smallest limit that Docker accepts.
const minMemory = 6 << 20

func size(at func(*Settings) *int64) Type {
	return scalar(Text, at, func(v string, _ source) (int64, error) {
		if n, err := units.RAMInBytes(v); err == nil && n >= minMemory && n <= 1<<50 {
			return n, nil
		}
		return 0, fmt.Errorf("%q is not a size of 6m or more, such as 512m or 4g", v)
	}, func(n int64) any { return formatSize(n) })
}

func formatSize(n int64) string {
	switch {
	case n == 0:
		return ""
	case n%(1<<30) == 0:
		return formatInt(n>>30) + "g"
	case n%(1<<20) == 0:
		return formatInt(n>>20) + "m"
	}
	return formatInt(n)
}

func formatInt(n int64) string { return strconv.FormatInt(n, 10) }

func boolean(at func(*Settings) *bool) Type {
	return scalar(Boolean, at, func(v string, _ source) (bool, error) {
		switch strings.ToLower(v) {
		case "1", "true", "yes", "on":
			return true, nil
		case "0", "false", "no", "off":
			return false, nil
		}
		return false, fmt.Errorf("%q is not one of 1, true, yes, on, 0, false, no, off", v)
	}, asIs)
}

func choice(at func(*Settings) *string, names ...string) Type { return enum(at, names, names) }

func enum[T comparable](at func(*Settings) *T, names []string, values []T) Type {
	t := scalar(Choice, at, func(v string, _ source) (none T, _ error) {
		if i := slices.Index(names, strings.ToLower(v)); i >= 0 {
			return values[i], nil
		}
		return none, fmt.Errorf("%q is not one of %s", v, strings.Join(names, ", "))
	}, func(value T) any {
		if i := slices.Index(values, value); i >= 0 {
			return names[i]
		}
		return ""
	})
	t.Choices = names
	return t
}

// Split reads the text of a variable or a default: a list has commas between its items.
func (t Type) Split(text string) []string {
	if t.IsList() {
		return nonBlank(strings.Split(text, ","))
	}
	return nonBlank([]string{text})
}

// nonBlank trims items and drops the empty ones. No items means that a setting is not set.
func nonBlank(items []string) []string {
	var kept []string
	for _, item := range items {
		if item = strings.TrimSpace(item); item != "" {
			kept = append(kept, item)
		}
	}
	return kept
}

package tools

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"devspace/runner/api"
	"devspace/runner/api/clip"
)

// schema is the part of JSON Schema that the tools use. It checks arguments
// itself because a model needs the field's name and what would be right, which
// general validators do not say.
type schema struct {
	Type        string     `json:"type,omitempty"`
	Description string     `json:"description,omitempty"`
	Enum        []string   `json:"enum,omitempty"`
	Minimum     *int64     `json:"minimum,omitempty"`
	Maximum     *int64     `json:"maximum,omitempty"`
	Items       *schema    `json:"items,omitempty"`
	MinItems    int        `json:"minItems,omitempty"`
	MaxItems    int        `json:"maxItems,omitempty"`
	Properties  properties `json:"properties,omitempty"`
	Required    []string   `json:"required,omitempty"`
	// AdditionalProperties is false, or the schema of a map's values.
	AdditionalProperties any `json:"additionalProperties,omitempty"`

	// types stands for Type in a field that takes several. Its handler checks it.
	types    []string
	maxBytes int
	// verbatim allows a string to be empty or to hold NUL.
	verbatim bool
}

func (s *schema) MarshalJSON() ([]byte, error) {
	type fields schema // without this method
	if s.types == nil {
		return json.Marshal((*fields)(s))
	}
	return json.Marshal(struct {
		Type []string `json:"type"`
		*fields
	}{s.types, (*fields)(s)})
}

type properties map[string]*schema

const maxNameBytes = 4096

func object(fields properties, required ...string) *schema {
	return &schema{Type: "object", Properties: fields, Required: required, AdditionalProperties: false}
}

func name(description string) *schema {
	return &schema{Type: "string", Description: description, maxBytes: maxNameBytes}
}

func text(description string, maxBytes int) *schema {
	return &schema{Type: "string", Description: description, maxBytes: maxBytes, verbatim: true}
}

func oneOf(description string, values ...string) *schema {
	return &schema{Type: "string", Description: description, Enum: values, maxBytes: maxNameBytes}
}

func boolean(description string) *schema { return &schema{Type: "boolean", Description: description} }

// number is an integer from least to most. A most of zero means no upper limit.
func number(description string, least, most int64) *schema {
	s := &schema{Type: "integer", Description: description, Minimum: &least}
	if most != 0 {
		s.Maximum = &most
	}
	return s
}

func batch(item *schema) *schema {
	return &schema{Type: "array", Items: item, MinItems: 1, MaxItems: maxBatchItems}
}

var (
	operationID = &schema{Type: "string", Description: "A new short id. Reuse it only to retry this exact call.", maxBytes: 128}
	cursorField = name("nextCursor from the last page, sent alone.")
)

func invalid(format string, args ...any) *api.Error {
	return api.Errorf(api.InvalidInput, format, args...)
}

// check names the first thing wrong with a decoded JSON value. A null field counts as absent.
func (s *schema) check(where string, value any) error {
	switch typed := value.(type) {
	case string:
		if s.Type == "string" {
			return s.checkString(where, typed)
		}
	case bool:
		if s.Type == "boolean" {
			return nil
		}
	case float64:
		if s.Type == "integer" && typed == math.Trunc(typed) {
			return s.checkRange(where, typed)
		}
	case []any:
		if s.Type == "array" {
			return s.checkItems(where, typed)
		}
	case map[string]any:
		if s.Type == "object" {
			return s.checkFields(where, typed)
		}
	}
	if s.Type == "" {
		return nil
	}
	return invalid("%s must be a JSON %s.", where, s.Type)
}

func (s *schema) checkString(where, value string) error {
	switch {
	case s.Enum != nil && !slices.Contains(s.Enum, value):
		return invalid("%s must be one of %s.", where, strings.Join(s.Enum, ", "))
	case len(value) > s.maxBytes:
		return invalid("%s has %d bytes, and the limit is %d.", where, len(value), s.maxBytes)
	case !s.verbatim && strings.ContainsRune(value, 0):
		return invalid("%s cannot hold a NUL character.", where)
	}
	return nil
}

func (s *schema) checkRange(where string, value float64) error {
	most := int64(1 << 53)
	if s.Maximum != nil {
		most = *s.Maximum
	}
	switch {
	case value < float64(*s.Minimum):
		return invalid("%s must be %d or more.", where, *s.Minimum)
	case value > float64(most):
		return invalid("%s must be %d or less.", where, most)
	}
	return nil
}

func (s *schema) checkItems(where string, items []any) error {
	if len(items) < s.MinItems || (s.MaxItems > 0 && len(items) > s.MaxItems) {
		return invalid("%s must have %d to %d items, not %d.", where, s.MinItems, s.MaxItems, len(items))
	}
	for i, item := range items {
		if err := s.Items.check(fmt.Sprintf("%s[%d]", where, i), item); err != nil {
			return err
		}
	}
	return nil
}

func (s *schema) checkFields(where string, fields map[string]any) error {
	if where != "" {
		where += "."
	}
	values, isMap := s.AdditionalProperties.(*schema)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		field := values
		if !isMap {
			if field = s.Properties[key]; field == nil {
				return invalid("There is no field %.80q; the fields are %s.",
					where+key, strings.Join(slices.Sorted(maps.Keys(s.Properties)), ", "))
			}
			if fields[key] == nil {
				continue
			}
		}
		if err := field.check(where+clip.Label(key, 80), fields[key]); err != nil {
			return err
		}
	}
	for _, key := range s.Required {
		if fields[key] == nil || (fields[key] == "" && !s.Properties[key].verbatim) {
			return invalid("%s is required.", where+key)
		}
	}
	return nil
}

// wellFormed reports whether JSON holds only real characters. Decoding would
// silently turn the others into U+FFFD, in an id or in a file.
func wellFormed(encoded []byte) bool {
	escaped := func(at []byte) rune {
		if len(at) < 6 || at[0] != '\\' || at[1] != 'u' {
			return 0
		}
		unit, _ := strconv.ParseUint(string(at[2:6]), 16, 16) // the JSON is valid
		return rune(unit)
	}
	for rest := encoded; ; {
		backslash := bytes.IndexByte(rest, '\\')
		if backslash < 0 {
			return utf8.Valid(encoded)
		}
		rest = rest[backslash:]
		if first := escaped(rest); !utf16.IsSurrogate(first) {
			rest = rest[2:]
		} else if utf16.DecodeRune(first, escaped(rest[6:])) != utf8.RuneError {
			rest = rest[12:]
		} else {
			return false
		}
	}
}

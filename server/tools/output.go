package tools

import (
	"encoding/json"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
)

// outputSchema describes every result that a tool can give: each of its replies, and a failure.
// No field is required or forbidden, so that errors validate and later releases can add fields.
func outputSchema(replies ...any) *jsonschema.Schema {
	options := &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): {Type: "object"},
	}}
	merged := new(jsonschema.Schema)
	for _, reply := range replies {
		schema, err := jsonschema.ForType(reflect.TypeOf(reply), options)
		if err != nil {
			panic(err) // replies are plain structs
		}
		mergeSchema(merged, schema)
	}
	return merged
}

// mergeSchema adds the types and fields of from to into.
func mergeSchema(into, from *jsonschema.Schema) {
	into.Type, into.Types = from.Type, from.Types
	if from.Items != nil {
		if into.Items == nil {
			into.Items = new(jsonschema.Schema)
		}
		mergeSchema(into.Items, from.Items)
	}
	delete(from.Properties, "image") // read_files moves an image from its item into the result's content
	for name, field := range from.Properties {
		if into.Properties == nil {
			into.Properties = map[string]*jsonschema.Schema{}
		}
		if into.Properties[name] == nil {
			into.Properties[name] = new(jsonschema.Schema)
		}
		mergeSchema(into.Properties[name], field)
	}
}

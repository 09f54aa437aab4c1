package e2e

import (
	"encoding/json"
	"os"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

var strictSchemas sync.Map

// checkOutputSchema returns an error unless a result fits its tool's outputSchema and has only declared fields.
// The snapshots are used because a grant's own list may lack the tool.
func checkOutputSchema(tool string, data any) error {
	strict, known := strictSchemas.Load(tool)
	if !known {
		snapshot, err := os.ReadFile("../../../server/tools/testdata/schemas/" + tool + ".json")
		if err != nil {
			return err
		}
		var definition struct{ OutputSchema *jsonschema.Schema }
		if err := json.Unmarshal(snapshot, &definition); err != nil {
			return err
		}
		forbidOtherFields(definition.OutputSchema)
		if strict, err = definition.OutputSchema.Resolve(nil); err != nil {
			return err
		}
		strictSchemas.Store(tool, strict)
	}
	return strict.(*jsonschema.Resolved).Validate(data)
}

func forbidOtherFields(schema *jsonschema.Schema) {
	if schema.Items != nil {
		forbidOtherFields(schema.Items)
	}
	for _, field := range schema.Properties {
		forbidOtherFields(field)
		schema.AdditionalProperties = &jsonschema.Schema{Not: new(jsonschema.Schema)}
	}
}

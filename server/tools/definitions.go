package tools

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/mark3labs/mcp-go/mcp"

	"devspace/server/core"
)

// listed returns the tools that scopes allow, as tools/list shows them.
func listed(scopes []string, widgets string) []mcp.Tool {
	definitions := []mcp.Tool{}
	for _, t := range all {
		if !slices.ContainsFunc(t.scopes, func(scope string) bool { return !slices.Contains(scopes, scope) }) {
			definition := t.definition()
			describeCard(t, widgets, definition.Meta.AdditionalFields)
			definitions = append(definitions, definition)
		}
	}
	return definitions
}

func (t *tool) definition() mcp.Tool {
	definition := mcp.NewToolWithRawSchema(t.name, t.description, json.RawMessage(compactJSON(t.input)))
	definition.Title, definition.RawOutputSchema = t.title, core.MustJSON(outputSchema(append(t.replies, failureReply{})...))
	definition.Annotations = mcp.ToolAnnotation{
		ReadOnlyHint: &t.readOnly, DestructiveHint: &t.destructive, OpenWorldHint: &t.openWorld,
	}
	definition.Meta = mcp.NewMetaFromMap(map[string]any{
		"securitySchemes":                []any{map[string]any{"type": "oauth2", "scopes": t.scopes}},
		"openai/toolInvocation/invoking": statusTexts[t.name][0],
		"openai/toolInvocation/invoked":  statusTexts[t.name][1],
	})
	if t.fileParams != nil {
		definition.Meta.AdditionalFields["openai/fileParams"] = t.fileParams
	}
	return definition
}

// statusTexts are what ChatGPT shows the user while a tool runs, and afterwards.
// It shows the second for a failed call too, so that one claims no success.
var statusTexts = map[string][2]string{
	"list_projects":          {"Listing Projects…", "Asked for the Projects"},
	"project_control":        {"Working with the Project…", "Worked with the Project"},
	"project_thread_control": {"Working with Threads…", "Worked with Threads"},
	"save_progress":          {"Saving progress…", "Sent the progress"},
	"read_files":             {"Reading files…", "Asked for files"},
	"inspect":                {"Searching the Project…", "Searched the Project"},
	"skills":                 {"Looking up Skills…", "Looked up Skills"},
	"apply_patch":            {"Applying a patch…", "Sent a patch"},
	"show_changes":           {"Collecting the changes…", "Asked for the changes"},
	"exec_command":           {"Running a command…", "Sent a command"},
	"write_stdin":            {"Sending input…", "Sent input"},
	"read_process_output":    {"Reading a command's output…", "Asked for output"},
}

// serveToolList answers tools/list with each tool's securitySchemes at its top level too, where ChatGPT reads them.
// mcp-go's Tool has no such field, so they are copied into its answer.
func (s *Server) serveToolList(w http.ResponseWriter, r *http.Request) {
	recorded := httptest.NewRecorder()
	s.transport.ServeHTTP(unflushed{recorded}, r)
	body := recorded.Body.Bytes()
	if recorded.Code == http.StatusOK && json.Valid(body) {
		message := decoded(json.RawMessage(body))
		result, _ := message["result"].(map[string]any)
		for _, definition := range objects(result["tools"]) {
			meta, _ := definition["_meta"].(map[string]any)
			definition["securitySchemes"] = meta["securitySchemes"]
		}
		body = []byte(compactJSON(message))
	}
	maps.Copy(w.Header(), recorded.Header())
	w.WriteHeader(recorded.Code)
	_, _ = w.Write(body)
}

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

package tools

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"

	"devspace/server/core"

	"github.com/mark3labs/mcp-go/mcp"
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

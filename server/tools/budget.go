package tools

import (
	"maps"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"devspace/runner/api/clip"
	"devspace/server/project"
)

// ChatGPT drops the middle of a large result without telling anyone, so no result may pass DEVSPACE_RESULT_BYTES.
// Each tool pages or marks its own data to fit its room. This file enforces the limit for whatever still does not fit.

const cutNotice = "Long lists or texts here were shortened to fit the size limit (cutToFit); ask for less at a time."

// room returns the bytes that a tool's data may take as JSON.
func (c *call) room() int { return c.settings.ResultBytes - project.ReplyReserve - c.noticeRoom }

func resultSize(text string, data any) int { return clip.JSONSize([]any{text, data}) }

// succeeded turns a handler's reply into a result within the limit.
func (s *Server) succeeded(c *call, answer reply) *mcp.CallToolResult {
	result := mcp.NewToolResultStructured(answer.data, answer.sentence)
	if !answer.neverCut && resultSize(answer.sentence, answer.data) > c.settings.ResultBytes {
		sentence := clip.Fit(answer.sentence, project.ReplyReserve)
		result = s.fitted(c, decoded(answer.data), func() string { return sentence })
	}
	result.Content = append(result.Content, answer.images...)
	return result
}

// fitted shortens data until it fits the limit together with its text, and says so if it had to.
func (s *Server) fitted(c *call, data map[string]any, textOf func() string) *mcp.CallToolResult {
	text := textOf()
	for resultSize(text, data) > c.settings.ResultBytes {
		// Instructions are recorded as delivered by now, and the runner has left room for them.
		rest := maps.Clone(data)
		delete(rest, "instructionsDelta")
		if !shorten(rest) {
			s.Log.Error("a result could not be cut to its limit", "tool", c.tool.name)
			break
		}
		maps.Copy(data, rest)
		data["cutToFit"] = true
		text = textOf() + "\n" + cutNotice
	}
	return mcp.NewToolResultStructured(data, text)
}

// shorten takes a quarter off the string or list that fills most of object. It reports false if none is long.
func shorten(object map[string]any) bool {
	if len(object) == 0 {
		return false
	}
	key := slices.MaxFunc(slices.Sorted(maps.Keys(object)), func(a, b string) int {
		return clip.JSONSize(object[a]) - clip.JSONSize(object[b])
	})
	value, ok := shortened(object[key])
	object[key] = value
	return ok
}

func shortened(value any) (any, bool) {
	switch value := value.(type) {
	case map[string]any:
		return value, shorten(value)
	case string:
		if len(value) > 64 {
			return clip.Label(value, len(value)*3/4), true
		}
	case []any:
		largest, size := 0, 0
		for i, item := range value {
			if itemSize := clip.JSONSize(item); itemSize > size {
				largest, size = i, itemSize
			}
		}
		// The items of a short list answer the items of a batch, so all of them stay while they can.
		if len(value) > 0 && (len(value) <= maxBatchItems || size > clip.JSONSize(value)/2) {
			if item, ok := shortened(value[largest]); ok {
				value[largest] = item
				return value, true
			}
		}
		return value[:len(value)*3/4], len(value) > 0
	}
	return value, false
}

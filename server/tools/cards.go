package tools

import mcpserver "github.com/mark3labs/mcp-go/server"

func addCards(*mcpserver.MCPServer) {}

// describeCard adds to a tool's _meta what a host needs to show its card.
func describeCard(t *tool, _ string, meta map[string]any) {
	if t.appOnly {
		meta["ui"] = map[string]any{"visibility": []string{"app"}}
	}
}

package tools

import (
	"context"

	"github.com/mark3labs/mcp-go/mcp"
	mcpserver "github.com/mark3labs/mcp-go/server"

	"devspace/server/config"
	"devspace/server/widgets"
)

// addCards serves the cards in every mode and under the hash of any release,
// because a host keeps its list of tools, and old chats keep their cards.
func addCards(protocol *mcpserver.MCPServer) {
	for _, card := range []widgets.Card{widgets.Projects, widgets.Changes} {
		// The lists of domains are empty because a card loads nothing and talks only to its host.
		meta := map[string]any{
			"ui": map[string]any{
				"prefersBorder": true,
				"csp":           map[string][]string{"connectDomains": {}, "resourceDomains": {}},
			},
			"openai/widgetCSP":           map[string][]string{"connect_domains": {}, "resource_domains": {}},
			"openai/widgetPrefersBorder": true,
			"openai/widgetDescription":   card.Description,
		}
		read := func(_ context.Context, request mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
			return []mcp.ResourceContents{mcp.TextResourceContents{
				URI: request.Params.URI, MIMEType: widgets.MIMEType, Text: card.HTML, Meta: meta,
			}}, nil
		}
		protocol.AddResource(mcp.Resource{
			URI: card.URI, Name: card.Name, Title: card.Title, Description: card.Description,
			MIMEType: widgets.MIMEType, Meta: &mcp.Meta{AdditionalFields: meta},
		}, read)
		anyRelease := mcp.NewResourceTemplate(card.URITemplate, card.Name, mcp.WithTemplateMIMEType(widgets.MIMEType))
		protocol.AddResourceTemplate(anyRelease, read)
	}
}

// describeCard adds to a tool's _meta what a host needs to show its card. ChatGPT uses the "openai/" keys.
func describeCard(t *tool, mode string, meta map[string]any) {
	show := func(card widgets.Card) {
		meta["ui"] = map[string]any{"resourceUri": card.URI}
		meta["openai/outputTemplate"], meta["openai/widgetAccessible"] = card.URI, true
	}
	switch {
	case t.appOnly:
		meta["ui"] = map[string]any{"visibility": []string{"app"}}
		meta["openai/visibility"], meta["openai/widgetAccessible"] = "private", true
	case t == listProjects && mode == config.WidgetsFull:
		show(widgets.Projects)
	case t == showChanges && mode != config.WidgetsOff:
		show(widgets.Changes)
	}
}

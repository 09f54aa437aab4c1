package tools

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/mark3labs/mcp-go/mcp"

	"devspace/oauth"
	"devspace/runner/api"
	"devspace/server/core"
)

// This file holds all that differs for MCP clients other than ChatGPT. Many of them do not say which chat a call
// comes from, and some show the model only a result's text. ChatGPT's tool list and results get none of it.

var chatField = name("The handle that project_control gave, if any.")

// otherClient is what is known of a call from such a client.
type otherClient struct {
	// namedChat means that the call's _meta says which chat it comes from.
	namedChat bool
	// handle is the chat's, once the call has passed it or is about to be given it.
	handle string
}

// identify sets the caller from the call's _meta.
func (c *call) identify(grant oauth.Grant, meta *mcp.Meta) {
	field := func(key string) string {
		if meta == nil {
			return ""
		}
		value, _ := meta.AdditionalFields[key].(string)
		return value
	}
	session := field("openai/session")
	if session == "" && grant.OtherClient {
		session = cmp.Or(field("threadId"), field("vscode.conversationId"))
		c.other = &otherClient{namedChat: session != ""}
	}
	c.caller = c.projects.Identify(grant, field("openai/subject"), field("openai/organization"), session)
}

// takeHandle removes the chat field from the arguments, and makes the call that chat's.
// An open or a resume without one starts a new chat.
func (c *call) takeHandle() error {
	if !c.caller.Grant.OtherClient {
		return nil
	}
	given := c.arguments["chat"]
	delete(c.arguments, "chat")
	if c.other == nil || c.other.namedChat {
		return nil
	}
	handle, _ := given.(string)
	switch action := c.arguments["action"]; {
	case given != nil && given != "":
		if !c.handles.accept(c.caller.Grant.ID, handle) {
			return api.Errorf(api.HostSessionRequired, "chat is not a handle that was given to this connection.").
				Advise("Copy it exactly from the result of project_control. " +
					"If you have none, leave chat out and call project_control with action open or resume.")
		}
	case c.tool == projectControl && (action == "open" || action == "resume"):
		handle = c.handles.issue(c.caller.Grant.ID, c.arguments)
	default:
		return nil
	}
	c.other.handle = handle
	c.caller = c.projects.InChat(c.caller, handle)
	c.live.Chat = c.chatTag()
	return nil
}

// adviseOnHandle tells a model whose call named no chat how to name one.
func (c *call) adviseOnHandle(failure *api.Error) {
	if c.other != nil && failure.Code == api.HostSessionRequired && failure.Advice == "" {
		failure.Advice = "Pass chat, the handle from the result of project_control, in every call. " +
			"If you have none, call project_control with action open or resume."
	}
}

// withHandle adds the chat's handle to a page of project_control.
func (c *call) withHandle(answer reply) reply {
	if _, isPage := answer.data.(pageReply); !isPage || c.other == nil || c.other.handle == "" {
		return answer
	}
	data := decoded(answer.data)
	data["chat"] = c.other.handle
	answer.data = data
	answer.sentence += fmt.Sprintf(" Pass chat: %q in every later call.", c.other.handle)
	return answer
}

// repeatDataAsText adds a result's data to its text. A client shows the model one of the two, so the size limit
// counts it once. A failure needs no such copy, since errorText has all of its data.
func (c *call) repeatDataAsText(result *mcp.CallToolResult) {
	if c.other != nil {
		result.Content = append(result.Content, mcp.NewTextContent(compactJSON(result.StructuredContent)))
	}
}

// declareHandle adds the chat field to the tools that work on a chat's Project.
func declareHandle(definitions []mcp.Tool) {
	for i, definition := range definitions {
		for _, t := range all {
			if t.name != definition.Name || t == listProjects {
				continue
			}
			input := *t.input
			input.Properties = maps.Clone(input.Properties)
			input.Properties["chat"] = chatField
			definitions[i].RawInputSchema = []byte(compactJSON(&input))
			if t == projectControl {
				replies := append([]any{handleReply{}, failureReply{}}, t.replies...)
				definitions[i].RawOutputSchema = core.MustJSON(outputSchema(replies...))
			}
		}
	}
}

// handleReply declares the field that withHandle adds.
type handleReply struct {
	Chat string `json:"chat"`
}

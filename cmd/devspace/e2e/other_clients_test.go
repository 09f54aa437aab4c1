package e2e

import (
	"context"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/auth"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"devspace/oauth/oauthtest"
)

// connectAsSDK lets the official SDK discover, register and redeem its code by itself.
// The test plays only the Owner's browser, and the callback is never requested.
func (s *server) connectAsSDK(t *testing.T) *grant {
	t.Helper()
	browser := oauthtest.New(t, s.url, s.password)
	handler, err := auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{
			Metadata: &oauthex.ClientRegistrationMetadata{
				ClientName: "go-sdk", RedirectURIs: []string{"http://localhost:9/callback"},
			},
		},
		AuthorizationCodeFetcher: func(_ context.Context, request *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			got := browser.Submit(browser.SignIn(request.URL), "alpha", "beta", "project:write", "process:execute").Callback()
			return &auth.AuthorizationResult{Code: got.Get("code"), State: got.Get("state"), Iss: got.Get("iss")}, nil
		},
	})
	must(t, err)
	transport := &sdk.StreamableClientTransport{Endpoint: s.url + "/mcp", OAuthHandler: handler}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "e2e", Version: "1"}, nil).Connect(t.Context(), transport, nil)
	must(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return &grant{t: t, url: s.url, session: session}
}

// plainChat sends exactly this _meta, which may be empty.
func (g *grant) plainChat(meta args) *chat { return &chat{grant: g, ownMeta: &meta} }

func TestFixABugThroughTheSDKsOwnOAuth(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	plantBug(s.alpha)
	c := s.connectAsSDK(t).plainChat(nil)
	c.handle = c.open("alpha").text("chat")
	fixBug(c)
	if !strings.Contains(s.alpha.read("stats/sum.go"), "total += value") {
		t.Error("the fix is not on disk")
	}
	task := c.save("Fix Sum", "Fixed.")
	next := c.plainChat(nil)
	next.handle = next.resume(task).text("chat")
	if next.handle == c.handle || next.read("go.mod").text("content") == "" {
		t.Errorf("the resumed chat has the handle %q, and the first %q", next.handle, c.handle)
	}
}

func TestChatsOfOtherClientsStayApart(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.alpha.write("who", "alpha")
	s.beta.write("who", "beta")
	g := s.connectAsSDK(t)
	chats := map[*chat]string{
		g.plainChat(nil): "alpha", g.plainChat(args{}): "beta",
		g.plainChat(args{"threadId": "1"}): "alpha", g.plainChat(args{"vscode.conversationId": "2"}): "beta",
	}
	for c, label := range chats {
		open := args{"action": "open", "operationId": "open-1", "projectRef": label}
		page, again := c.ok("project_control", open), c.ok("project_control", open)
		if again.get("operation.replayed") != true || again.text("chat") != page.text("chat") {
			t.Errorf("a retry of %s gave %s", page, again)
		}
		if c.handle = page.text("chat"); (c.handle == "") != (len(c.meta()) > 0) {
			t.Errorf("with the _meta %v, the handle is %q", c.meta(), c.handle)
		}
	}
	stranger := s.connectAsSDK(t).plainChat(nil)
	for c, label := range chats {
		if got := c.read("who").text("content"); got != label {
			t.Errorf("the chat of %s read %s", label, got)
		}
		stranger.handle = c.handle
		if text := stranger.fails("host_session_required", "read_files", readArgs("who")).sentence; !strings.Contains(text, "project_control") {
			t.Errorf("no way out in %q", text)
		}
	}

	chatGPT := s.openAlpha()
	for c, isOther := range map[*chat]bool{chatGPT: false, g.plainChat(args{"threadId": "1"}): true} {
		answer, err := c.session.CallTool(t.Context(), &sdk.CallToolParams{Name: "read_files", Arguments: readArgs("who"), Meta: c.meta()})
		must(t, err)
		var fromText any
		_ = json.Unmarshal([]byte(answer.Content[len(answer.Content)-1].(*sdk.TextContent).Text), &fromText)
		listed, err := c.session.ListTools(t.Context(), nil)
		must(t, err)
		tools, err := json.Marshal(listed.Tools)
		must(t, err)
		if reflect.DeepEqual(fromText, answer.StructuredContent) != isOther || strings.Contains(string(tools), `"chat":`) != isOther {
			t.Errorf("another client: %v; the text holds %v, and the tools are %s", isOther, fromText, tools)
		}
	}
	chatGPT.handle = "chat_x"
	chatGPT.fails("invalid_tool_input", "read_files", readArgs("who"))
}

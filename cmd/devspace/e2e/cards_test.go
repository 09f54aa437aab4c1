package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"devspace/server/browsertest"
	"devspace/server/widgets/cardtest"
)

const markup = browsertest.Markup

// shownCard is a card in its frame, and the page of its host.
type shownCard struct {
	*browsertest.Tab
	t    testing.TB
	host *browsertest.Tab
}

// cardURIs returns the card that each tool names.
func (g *grant) cardURIs() map[string]string {
	g.t.Helper()
	listing, err := g.session.ListTools(g.t.Context(), nil)
	must(g.t, err)
	uris := map[string]string{}
	for _, tool := range listing.Tools {
		meta := result{data: map[string]any(tool.Meta)}
		if uri := meta.text("ui.resourceUri"); uri != meta.text("openai/outputTemplate") {
			g.t.Errorf("%s names two cards: %s", tool.Name, meta)
		} else if uri != "" {
			uris[tool.Name] = uri
		}
		if hidden := fmt.Sprint(meta.get("ui.visibility")) == "[app]"; hidden != (tool.Name == "project_thread_control") {
			g.t.Errorf("%s has the wrong visibility: %s", tool.Name, meta)
		}
	}
	return uris
}

func (g *grant) cardAt(uri string) string {
	g.t.Helper()
	read, err := g.session.ReadResource(g.t.Context(), &sdk.ReadResourceParams{URI: uri})
	must(g.t, err)
	if card := read.Contents[0]; card.URI != uri || card.MIMEType != "text/html;profile=mcp-app" {
		g.t.Fatalf("%s came back as %s, of type %s", uri, card.URI, card.MIMEType)
	}
	meta := result{data: map[string]any(read.Contents[0].Meta)}
	const noDomains = "map[connectDomains:[] resourceDomains:[]] map[connect_domains:[] resource_domains:[]]"
	if csp := fmt.Sprint(meta.get("ui.csp"), meta.get("openai/widgetCSP")); csp != noDomains {
		g.t.Errorf("%s declares the CSP %s", uri, csp)
	}
	return read.Contents[0].Text
}

// showCard calls a tool as the model would and shows its card, whose own calls are made as caller.
func (c *chat) showCard(tab *browsertest.Tab, caller *chat, tool string, input args) shownCard {
	c.t.Helper()
	document := c.cardAt(c.cardURIs()[tool])
	first, err := c.session.CallTool(c.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: input, Meta: c.meta()})
	must(c.t, err)

	frame := cardtest.Show(c.t, tab, document, input, first, func(ctx context.Context, name string, input args) (any, error) {
		return caller.session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: input, Meta: caller.meta()})
	})
	return shownCard{frame, c.t, tab}
}

// withoutSession is the same user, as a host may present a card's own calls.
func (c *chat) withoutSession() *chat { return &chat{grant: c.grant, subject: c.subject} }

// calls counts the card's tool calls, once it has dealt with all that its host sent before.
func (card shownCard) calls() string {
	card.t.Helper()
	return card.host.Eval(`ask("ping").then(() => calls.length)`)
}

// lastSaid waits for the card's nth message to the chat, and returns it with the arguments that it asks for.
func (card shownCard) lastSaid(n int) (string, args) {
	card.t.Helper()
	card.host.Wait(fmt.Sprint("said.length === ", n))
	text := card.host.Eval("said.at(-1)")
	var input args
	must(card.t, json.Unmarshal([]byte(regexp.MustCompile(`\{.*\}`).FindString(text)), &input))
	return text, input
}

func (card shownCard) want(got, want string) {
	card.t.Helper()
	if got != want {
		card.t.Errorf("got %q, want %q", got, want)
	}
}

func (card shownCard) count(selector string) string {
	card.t.Helper()
	return card.Eval("document.querySelectorAll(" + browsertest.Quote(selector) + ").length")
}

func (card shownCard) focused() string {
	card.t.Helper()
	return card.Eval("document.activeElement.innerText")
}

func TestCardsFollowTheWidgetsSetting(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	g := s.approve(t, []string{"alpha"})
	full := g.cardURIs()
	for _, mode := range []struct{ name, tools string }{
		{"full", "list_projects show_changes"}, {"changes", "show_changes"}, {"off", ""},
	} {
		if mode.name != "full" {
			s.stop()
			s.start("DEVSPACE_WIDGETS=" + mode.name)
			g.connect()
		}
		if got := strings.Join(slices.Sorted(maps.Keys(g.cardURIs())), " "); got != mode.tools {
			t.Errorf("in mode %s the tools with cards are %q", mode.name, got)
		}
		// A host that has not refreshed its tools still asks, perhaps by an earlier release's hash.
		for _, uri := range full {
			earlier := regexp.MustCompile(`-[0-9a-f]+\.html$`).ReplaceAllString(uri, "-000000000000.html")
			if earlier == uri || g.cardAt(earlier) != g.cardAt(uri) {
				t.Errorf("in mode %s, %s is not the card at %s", mode.name, earlier, uri)
			}
		}
	}
	if _, err := g.session.ReadResource(t.Context(), &sdk.ReadResourceParams{URI: "ui://devspace/other-0.html"}); err == nil {
		t.Error("an unknown card is served")
	}
}

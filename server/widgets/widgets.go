// Package widgets holds the cards that a host such as ChatGPT shows beside a tool's result.
//
// A card is one static document that loads nothing, talks only to its host, and
// does nothing while idle. Its data arrives by message and is only ever set as text.
package widgets

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"strings"

	"devspace/server/theme"
)

// MIMEType marks a resource as an MCP App.
const MIMEType = "text/html;profile=mcp-app"

//go:embed *.css *.js
var sources embed.FS

// Card is one document.
type Card struct {
	Name, Title string
	// Description tells the model what the user already sees.
	Description string
	HTML        string
	// URI changes with HTML, since hosts cache by it. URITemplate matches that of every release.
	URI, URITemplate string
}

// The cards.
var (
	Projects = build("projects", "DevSpace Projects",
		"Shows the approved Projects and their saved Tasks, with buttons to start or resume one, and the user's Threads.",
		"activity.js", "threads.js", "projects.js")
	Changes = build("changes", "DevSpace changes", "Shows the changed files and their diff.",
		"diff.js", "lines.js", "changes.js")
)

func build(name, title, description string, scripts ...string) Card {
	html := fmt.Sprintf(`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>%s</title>
<style>
%s</style>
<main class="stack"><p class="muted" role="status">Waiting for DevSpace…</p></main>
<script type="module">
%s</script>
</html>
`, title, theme.CSS+read("card.css", name+".css"), read("dom.js", "host.js")+read(scripts...))
	sum := sha256.Sum256([]byte(html))
	prefix := "ui://devspace/" + name
	return Card{
		Name: name, Title: title, Description: description, HTML: html,
		URI: fmt.Sprintf("%s-%x.html", prefix, sum[:6]), URITemplate: prefix + "-{hash}.html",
	}
}

func read(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		content, err := sources.ReadFile(name)
		if err != nil {
			panic(err) // the files are embedded
		}
		text.Write(content)
	}
	return text.String()
}

package oauthtest

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// Submit fills in a page's form and presses its first button.
func (c *Client) Submit(page Reply, ticks ...string) Reply {
	c.t.Helper()
	return c.Post(c.Fill(page, ticks...))
}

// Fill returns where a page's form goes and what it sends, with the password
// typed and only the named checkboxes ticked. A scope goes by its name. A folder
// goes by its name or path, or by "runner:path".
func (c *Client) Fill(page Reply, ticks ...string) (action string, fields url.Values) {
	c.t.Helper()
	fields = url.Values{}
	unticked, pressed, runner := slices.Clone(ticks), false, ""
	for node := range page.document().Descendants() {
		if node.Type != html.ElementNode {
			continue
		}
		name, value := attribute(node, "name"), attribute(node, "value")
		switch kind := attribute(node, "type"); {
		case node.Data == "form":
			action = attribute(node, "action")
		case node.Data == "strong" && node.Parent.Data == "legend":
			runner = text(node)
		case node.Data == "button" && !pressed:
			pressed = true
			fields.Add(name, value)
		case kind == "hidden":
			fields.Add(name, value)
		case kind == "password":
			fields.Add(name, c.Password)
		case kind == "checkbox":
			folder := attribute(node.Parent, "title")
			names := []string{value, folder, path.Base(folder), runner + ":" + folder}
			matches := func(tick string) bool { return slices.Contains(names, tick) }
			if slices.ContainsFunc(ticks, matches) {
				fields.Add(name, value)
				unticked = slices.DeleteFunc(unticked, matches)
			}
		}
	}
	if action == "" || len(unticked) > 0 {
		c.t.Fatalf("want a form that offers %q, got %d %s %s", unticked, page.Status, page.Header.Get("Location"), page.Text())
	}
	return action, fields
}

// Callback returns the query of the URL that a reply redirects to.
func (r Reply) Callback() url.Values {
	target, err := url.Parse(r.Header.Get("Location"))
	if err != nil {
		return nil
	}
	return target.Query()
}

// Text returns the words that a page shows.
func (r Reply) Text() string {
	return text(r.document())
}

func (r Reply) document() *html.Node {
	document, _ := html.Parse(strings.NewReader(r.Body)) // any text parses as HTML
	return document
}

func text(parent *html.Node) string {
	var all strings.Builder
	for node := range parent.Descendants() {
		if node.Type == html.TextNode && node.Parent.Data != "style" && node.Parent.Data != "script" {
			all.WriteString(node.Data)
		}
	}
	return strings.Join(strings.Fields(all.String()), " ")
}

func attribute(node *html.Node, key string) string {
	for _, attribute := range node.Attr {
		if attribute.Key == key {
			return attribute.Val
		}
	}
	return ""
}

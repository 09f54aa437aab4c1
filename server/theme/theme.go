// Package theme is the stylesheet of the approval page, the panel and the cards.
//
// The stylesheet loads nothing, so it can be inlined under a strict CSP. It is light
// or dark as the system prefers, unless the root element's data-theme says which.
// Every colour and font is a variable on :root.
package theme

import _ "embed"

//go:embed theme.css
var CSS string

// Package theme is the one look of the approval page, the panel and the cards.
//
// The stylesheet loads nothing, so it can be inlined under a strict CSP. It is light
// or dark as the system prefers, unless the root element's data-theme says which.
// Every colour and font is a variable on :root.
package theme

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
)

// CSS is the stylesheet.
//
//go:embed theme.css
var CSS string

// CSPHash returns the CSP source that allows an inline style or script with exactly this text.
func CSPHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

package secret

import (
	"bytes"
	"strings"
)

// maxTokenBytes bounds a token and a known value.
const maxTokenBytes = 8 << 10

// A tokenKind is one of its prefixes and then at least minLength letters, digits and extra characters.
type tokenKind struct {
	prefixes  []string
	minLength int
	extra     string
}

func kind(minLength int, extra string, prefixes ...string) *tokenKind {
	return &tokenKind{prefixes, minLength, extra}
}

var tokenKinds = []*tokenKind{
	kind(30, "_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), // GitHub
	kind(20, "_-", "glpat-", "gldt-", "glrt-", "glptt-"),                 // GitLab
	kind(32, "_-", "sk-"), // OpenAI, Anthropic and others
	kind(20, "", "sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"), // Stripe
	kind(20, "-", "xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-"),    // Slack
	kind(16, "", "AKIA", "ASIA"),                                           // AWS
	kind(28, "_-", "AIza", "ya29.", "GOCSPX-"),                             // Google
	kind(30, "", "npm_", "hf_", "gsk_", "dop_v1_", "shpat_", "sbp_", "lin_api_", "ntn_"),
	kind(40, "_-", "pypi-AgE", "hvs."),    // PyPI, Vault
	kind(24, "_-", "dckr_pat_", "tskey-"), // Docker Hub, Tailscale
	kind(60, "_-.", "SG."),                // SendGrid
	// JSON Web Tokens, whose header starts with alg, typ or kid.
	kind(60, "_-.", "eyJhbGci", "eyJ0eXAi", "eyJraWQi"),
	kind(50, "", "AGE-SECRET-KEY-1"),
}

func isLetter(b byte) bool       { return b|0x20 >= 'a' && b|0x20 <= 'z' }
func isDigit(b byte) bool        { return b >= '0' && b <= '9' }
func isAlphanumeric(b byte) bool { return isLetter(b) || isDigit(b) }

// startsWord reports whether text[at] begins a word. The end of an escape is no part of one:
// \n in a string, %3D in a URL, or a colour code in a log file.
func startsWord(text []byte, at int) bool {
	if at == 0 || !isAlphanumeric(text[at-1]) || at > 1 && text[at-2] == '\\' || at > 2 && text[at-3] == '%' {
		return true
	}
	const longestCode = 32
	before := text[max(at-longestCode, 0):at]
	code := bytes.LastIndexByte(before, escape)
	return code >= 0 && len(colourCode.Find(before[code:])) == len(before)-code
}

// body returns the characters at the start of text that a token of this kind may have.
func (k *tokenKind) body(text []byte) []byte {
	text = text[:min(len(text), maxTokenBytes)]
	for i, b := range text {
		if !isAlphanumeric(b) && strings.IndexByte(k.extra, b) < 0 {
			return text[:i]
		}
	}
	return text
}

// match returns the end of the word whose prefix is at text[at], and whether it is a token.
func (k *tokenKind) match(text []byte, at, prefixLength int) (end int, isToken bool) {
	if !startsWord(text, at) {
		return at, false
	}
	body := bytes.TrimRight(k.body(text[at+prefixLength:]), ".")
	if len(body) < k.minLength {
		return at, false
	}
	return at + prefixLength + len(body), looksRandom(body, k.extra == "")
}

// looksRandom tells a token's body from words joined by dashes, and from a placeholder such as xxxx.
func looksRandom(body []byte, oneWord bool) bool {
	var seen [256]bool
	distinct := 0
	for _, b := range body {
		if !seen[b] {
			seen[b], distinct = true, distinct+1
		}
	}
	mixedCase := !bytes.Equal(body, bytes.ToLower(body)) && !bytes.Equal(body, bytes.ToUpper(body))
	return distinct > 4 && (oneWord || mixedCase || bytes.ContainsAny(body, "0123456789"))
}

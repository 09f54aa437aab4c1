// Package secret replaces secrets in text with markers, before a model sees it.
//
// A secret is the body of a private key, a token with a well-known prefix, or a known value: one that a
// secret-sounding name has in a .env file or in the runner's environment. Nothing is guessed from code.
// No secret spans a line end, so masking keeps every line's number.
//
// It guards against accidents only. A command can still print a secret in another form, or send it away.
package secret

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"sort"
	"strings"

	"devspace/runner/api"
)

// MarkerName is in every marker.
const MarkerName = "hidden-secret"

var markerPattern = regexp.MustCompile(`\[` + MarkerName + `:[0-9a-f]{10}\]`)

// A Masker hides one Project's secrets. It is safe for concurrent use. A nil Masker hides and refuses nothing.
type Masker struct {
	// key makes a marker the same for the same text, yet of no use for confirming a guess at that text.
	key    string
	values []string
	// starts has a bit for the first two bytes of each value and token prefix, and needles lists them by those bytes.
	starts  [1 << 16 / 8]byte
	needles map[uint16][]needle
}

// A needle is a known value, or else the prefix of a kind of token.
type needle struct {
	text  []byte
	token *tokenKind
}

// A span is where a secret is in a text.
type span struct{ start, end int }

// New returns a Masker for private keys, tokens and these values, each of which has two bytes or more.
func New(key string, values []string) *Masker {
	m := &Masker{key: key, values: values, needles: map[uint16][]needle{}}
	for _, value := range values {
		m.add(needle{text: []byte(value)})
	}
	for _, kind := range tokenKinds {
		for _, prefix := range kind.prefixes {
			m.add(needle{[]byte(prefix), kind})
		}
	}
	return m
}

func firstTwo(text []byte) uint16 { return uint16(text[0])<<8 | uint16(text[1]) }

func (m *Masker) add(n needle) {
	start := firstTwo(n.text)
	m.starts[start/8] |= 1 << (start % 8)
	m.needles[start] = append(m.needles[start], n)
}

// find returns the secrets in text, in order and with overlapping ones joined.
func (m *Masker) find(text []byte) []span {
	spans := findKeys(text)
	for at, wordEnd := 0, 0; at+1 < len(text); at++ {
		start := firstTwo(text[at:])
		if m.starts[start/8]&(1<<(start%8)) == 0 {
			continue
		}
		for _, n := range m.needles[start] {
			switch {
			case !bytes.HasPrefix(text[at:], n.text):
			case n.token == nil:
				spans = append(spans, span{at, at + len(n.text)})
			case at >= wordEnd: // so that a word full of prefixes is read only once
				var isToken bool
				if wordEnd, isToken = n.token.match(text, at, len(n.text)); isToken {
					spans = append(spans, span{at, wordEnd})
				}
			}
		}
	}
	return join(spans)
}

func join(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	joined := spans[:0]
	for _, s := range spans {
		if last := len(joined) - 1; last >= 0 && s.start < joined[last].end {
			joined[last].end = max(joined[last].end, s.end)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

func (m *Masker) marker(secret []byte) string {
	mac := hmac.New(sha256.New, []byte(m.key))
	mac.Write(secret)
	return "[" + MarkerName + ":" + hex.EncodeToString(mac.Sum(nil)[:5]) + "]"
}

// replace returns text[from:to] with a marker for each span that lies in it, wholly or in part.
func (m *Masker) replace(text []byte, spans []span, from, to int) []byte {
	var masked []byte
	for _, s := range spans {
		if s.end > from && s.start < to && from < to {
			masked = append(append(masked, text[from:max(from, s.start)]...), m.marker(text[s.start:s.end])...)
			from = min(s.end, to)
		}
	}
	if masked == nil {
		return text[from:to]
	}
	return append(masked, text[from:to]...)
}

// Mask returns text with a marker in place of each secret. It does not change text, and may return it.
func (m *Masker) Mask(text []byte) []byte { return m.MaskPart(text, 0, len(text)) }

// MaskString is Mask for a string.
func (m *Masker) MaskString(text string) string {
	if m == nil {
		return text
	}
	return string(m.Mask([]byte(text)))
}

// MaskPart masks text[from:to]. Give it Reach bytes on each side, so that it knows a secret that the part cuts.
func (m *Masker) MaskPart(text []byte, from, to int) []byte {
	if m == nil {
		return text[from:to]
	}
	return m.replace(text, m.find(text), from, to)
}

// Hides returns a test of whether a match in text is out of its reader's sight: it is a secret, or cuts through one.
func (m *Masker) Hides(text []byte) func(start, end int) bool {
	var spans []span
	if m != nil {
		spans = m.find(text)
	}
	around := func(at int) (span, bool) {
		i := sort.Search(len(spans), func(i int) bool { return spans[i].end > at })
		if i == len(spans) {
			return span{}, false
		}
		return spans[i], spans[i].start < at
	}
	return func(start, end int) bool {
		first, startsInside := around(start)
		_, endsInside := around(end)
		return startsInside || endsInside || end > start && first == span{start, end}
	}
}

// Refuse returns an error if text, which the model wrote as what, holds a marker.
// Written to a file or run in a command, it would take the secret's place.
func (m *Masker) Refuse(what, text string) *api.Error {
	if m == nil || !strings.Contains(text, MarkerName) || !markerPattern.MatchString(text) {
		return nil
	}
	return api.Errorf(api.InvalidInput, "%s holds %s, which only stands for a secret that is hidden from you, "+
		"so nothing was done.", what, markerPattern.FindString(text)).
		Advise("In a patch, keep that line as context, or remove it. In a command, let the program read the secret from " +
			"its file or variable. Otherwise ask the user to do this step.")
}

// Reversibly masks a text that is about to be edited. restore puts the secrets back into the edited text.
// It reports false if a marker could stand for two things, as when the text already holds one.
func (m *Masker) Reversibly(text string) (masked string, restore func(string) string, ok bool) {
	raw, secrets := []byte(text), map[string]string{}
	spans := m.find(raw)
	for _, s := range spans {
		marker, secret := m.marker(raw[s.start:s.end]), text[s.start:s.end]
		if other, taken := secrets[marker]; taken && other != secret {
			return "", nil, false
		}
		secrets[marker] = secret
	}
	for _, marker := range markerPattern.FindAllString(text, -1) {
		if secrets[marker] != "" {
			return "", nil, false
		}
	}
	return string(m.replace(raw, spans, 0, len(raw))), func(edited string) string {
		return markerPattern.ReplaceAllStringFunc(edited, func(marker string) string {
			return cmp.Or(secrets[marker], marker)
		})
	}, true
}

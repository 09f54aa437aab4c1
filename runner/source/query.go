package source

import (
	"bytes"
	"slices"
	"strings"
)

// Query asks for the definitions of one name.
type Query struct {
	// whole is the pattern as it came, since the name of a heading or a test may hold dots.
	whole string
	// parts are the name, after the names of what holds it.
	parts []string
}

var separators = strings.NewReplacer("::", ".", "#", ".", "(*", "", "(", "", ")", "")

// ParseQuery reads "name" or "Type.name", also in the spellings Type::name, Type#name and (*Type).name.
func ParseQuery(pattern string) Query {
	q := Query{whole: strings.TrimSpace(pattern)}
	q.parts = strings.FieldsFunc(separators.Replace(q.whole), func(r rune) bool { return r == '.' })
	if len(q.parts) == 0 {
		q.parts = []string{q.whole}
	}
	return q
}

// Name is text that every file with a match holds.
func (q Query) Name() string {
	name := q.parts[len(q.parts)-1]
	// Brackets may have been taken out of the rest, and a file may put a space before an operator's sign.
	end := strings.IndexFunc(name, func(r rune) bool { return r < 0x80 && !isWordByte[r] })
	if end >= 0 && (!strings.Contains(q.whole, name) || name[:end] == "operator") {
		return name[:end]
	}
	return name
}

// Find returns the definitions that the query names.
func (o *Outline) Find(q Query) []*Definition {
	var found []*Definition
	for i := range o.Definitions {
		d := &o.Definitions[i]
		// An impl block only adds to a type that is defined elsewhere.
		isImpl := o.file.language == Rust && d.Kind == Section && d.qualifiers != nil
		if d.Kind == Prototype || isImpl || d.Name != q.whole && !o.matches(d, q.parts) {
			continue
		}
		// "typedef struct a {} a", or a constructor in its class, is already shown.
		if n := len(found); n == 0 || found[n-1].Last < d.Last {
			found = append(found, d)
		}
	}
	return found
}

// maxHolders bounds the time that one comparison takes in a file of absurd depth.
const maxHolders = 32

// matches reports whether parts are the definition's name, after some of the names around it in their order.
func (o *Outline) matches(d *Definition, parts []string) bool {
	if strings.TrimPrefix(d.Name, "#") != parts[len(parts)-1] {
		return false
	}
	wanted := parts[:len(parts)-1]
	meet := func(name string) {
		if len(wanted) > 0 && wanted[len(wanted)-1] == name {
			wanted = wanted[:len(wanted)-1]
		}
	}
	for holder, n := d, 0; holder != nil && n < maxHolders; holder, n = holder.parent, n+1 {
		if holder != d {
			meet(holder.Name)
		}
		for _, name := range slices.Backward(holder.qualifiers) {
			meet(name)
		}
	}
	// A package or a module is named after its folder or file.
	if d.parent == nil && d.qualifiers == nil || len(wanted) < len(parts)-1 {
		for _, name := range slices.Backward(strings.Split(o.file.name, "/")) {
			name, _, _ = strings.Cut(name, ".")
			meet(name)
		}
	}
	return len(wanted) == 0
}

// MayDefine is a quick test that rules out most of the files that only use the name.
func (q Query) MayDefine(name string, text []byte) bool {
	language := Detect(name, text)
	if !language.HasOutline() {
		return false
	}
	for _, holder := range q.parts[:len(q.parts)-1] {
		if strings.Contains(q.whole, holder) && !strings.Contains(name, holder) &&
			!bytes.Contains(text, []byte(holder)) {
			return false
		}
	}
	word := []byte(q.Name())
	if len(word) == 0 || string(word) != q.parts[len(q.parts)-1] {
		return true
	}
	for at := 0; ; at += len(word) {
		n := bytes.Index(text[at:], word)
		if n < 0 {
			return false
		}
		at += n
		if language == Markdown || mayIntroduce(language, text[max(at-maxIndent, 0):at], word, text[at+len(word):]) {
			return true
		}
	}
}

// mayIntroduce reports whether a word, between before and after, could be the name in a definition.
func mayIntroduce(language Language, before, word, after []byte) bool {
	joins := func(outside, inside byte) bool { return outside < 0x80 && isWordByte[outside] && isWordByte[inside] }
	if len(before) > 0 && joins(before[len(before)-1], word[0]) ||
		len(after) > 0 && joins(after[0], word[len(word)-1]) {
		return false
	}
	line := before[bytes.LastIndexAny(before, "\r\n")+1:]
	if len(line) < len(before) && bytes.HasPrefix(bytes.TrimLeft(line, " \t"), []byte("// ")) {
		return false
	}
	// These three define no name after a dot.
	return !bytes.HasSuffix(before, []byte(".")) || language != Go && language != Python && language != Rust
}

package textdiff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Git's modes. A file that does not exist has none.
const (
	Plain      = "100644"
	Executable = "100755"
	Link       = "120000"
)

// Header names the file of a diff.
type Header struct {
	Path, PreviousPath string
	OldMode, NewMode   string
}

// String returns the lines that come before any contents.
func (h Header) String() string {
	from := cmp.Or(h.PreviousPath, h.Path)
	text := fmt.Sprintf("diff --git %s %s\n", quote("a/"+from), quote("b/"+h.Path))
	switch {
	case h.OldMode == h.NewMode:
	case h.OldMode == "":
		text += "new file mode " + h.NewMode + "\n"
	case h.NewMode == "":
		text += "deleted file mode " + h.OldMode + "\n"
	default:
		text += "old mode " + h.OldMode + "\nnew mode " + h.NewMode + "\n"
	}
	if h.PreviousPath != "" {
		text += "rename from " + quote(from) + "\nrename to " + quote(h.Path) + "\n"
	}
	return text
}

// quote writes a name as Git does when it holds a character that could break a header.
func quote(name string) string {
	name = strings.ToValidUTF8(name, "\uFFFD")
	if !strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' || r == 0x7F }) {
		return name
	}
	quoted := []byte{'"'}
	for _, b := range []byte(name) {
		if short := strings.IndexByte("\t\n\"\\", b); short >= 0 {
			quoted = append(quoted, '\\', `tn"\`[short])
		} else if b < ' ' || b == 0x7F {
			quoted = fmt.Appendf(quoted, `\%03o`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(append(quoted, '"'))
}

// Names returns what the lines after the header call the old and the new file.
func (h Header) Names() (oldName, newName string) {
	oldName, newName = quote("a/"+cmp.Or(h.PreviousPath, h.Path)), quote("b/"+h.Path)
	if h.OldMode == "" {
		oldName = "/dev/null"
	} else if h.NewMode == "" {
		newName = "/dev/null"
	}
	return oldName, newName
}

// Text returns the file's Git diff, with context unchanged lines around each change.
func (c Comparison) Text(h Header, context int) string {
	var out strings.Builder
	out.WriteString(h.String())
	oldName, newName := h.Names()
	switch {
	case c.Binary:
		fmt.Fprintf(&out, "Binary files %s and %s differ\n", oldName, newName)
	case c.TooLong:
		fmt.Fprintf(&out, "Files %s and %s differ in too many lines to show\n", oldName, newName)
	case len(c.runs) > 0:
		fmt.Fprintf(&out, "--- %s\n+++ %s\n", oldName, newName)
		c.writeHunks(&out, context)
	}
	return out.String()
}

func (c Comparison) writeHunks(out *strings.Builder, context int) {
	before, after := slices.Collect(strings.Lines(c.before)), slices.Collect(strings.Lines(c.after))
	write := func(mark byte, lines []string) {
		for _, line := range lines {
			out.WriteByte(mark)
			if out.WriteString(line); !strings.HasSuffix(line, "\n") {
				out.WriteString("\n\\ No newline at end of file\n")
			}
		}
	}
	for runs := c.runs; len(runs) > 0; {
		n := 1
		for n < len(runs) && runs[n].from-runs[n-1].to <= 2*context {
			n++
		}
		first, last := runs[0], runs[n-1]
		above, below := min(context, first.from), min(context, len(before)-last.to)
		fmt.Fprintf(out, "@@ -%s +%s @@\n",
			lineRange(first.from-above, last.to+below), lineRange(first.newFrom-above, last.newTo+below))
		at := first.from - above
		for _, r := range runs[:n] {
			write(' ', before[at:r.from])
			write('-', before[r.from:r.to])
			write('+', after[r.newFrom:r.newTo])
			at = r.to
		}
		write(' ', before[at:at+below])
		runs = runs[n:]
	}
}

// lineRange counts from 1, except that an empty range names the line before it.
func lineRange(from, to int) string { return fmt.Sprintf("%d,%d", min(from+1, to), to-from) }

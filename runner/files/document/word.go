package document

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/xml"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxHeadingStyles bounds the styles that are remembered. Word has nine.
const maxHeadingStyles = 100

const errNoWordText Problem = "is a Word document with no text in it: it is empty, or holds only images such as scans"

// Word for the web numbers the main part.
var mainPart = regexp.MustCompile(`^word/document\d*\.xml$`)

// skipped are the elements whose content is not shown: tracked deletions, former formatting,
// tab stops, and the second copy of a text box that is kept for older programs.
var skipped = []string{"del", "moveFrom", "pPrChange", "tabs", "Fallback"}

// readWord writes a line for each paragraph and table row of a docx, and then its notes and comments.
func readWord(ctx context.Context, file *io.SectionReader, out *output) error {
	archive, err := openArchive(file)
	if err != nil {
		return err
	}
	named := map[string]*zip.File{}
	for _, part := range archive.File {
		// Some programs on Windows write backslashes.
		name := mainPart.ReplaceAllString(strings.ReplaceAll(part.Name, `\`, "/"), "word/document.xml")
		named[strings.TrimPrefix(name, "word/")] = part
	}
	parts := []*zip.File{named["document.xml"], named["footnotes.xml"], named["endnotes.xml"], named["comments.xml"]}
	if parts[0] == nil {
		return errDamagedWord
	}
	if err := checkParts(append(parts, named["styles.xml"])); err != nil {
		return err
	}
	w := wordWriter{out: out}
	if w.headings, err = headingLevels(ctx, named["styles.xml"]); err != nil {
		return err
	}
	for _, part := range parts {
		if err := eachToken(ctx, part, w.token); err != nil {
			return err
		}
	}
	if len(bytes.TrimSpace(out.Lines)) == 0 {
		return errNoWordText
	}
	w.rowDepth = 0 // tags are counted, not matched, so a row may have been left open
	return w.endLine()
}

// headingLevels maps the ids of heading styles to their levels. Word translates the ids, but not the names.
func headingLevels(ctx context.Context, styles *zip.File) (map[string]int, error) {
	levels, id := map[string]int{}, ""
	return levels, eachToken(ctx, styles, func(token xml.Token) error {
		switch element, _ := token.(xml.StartElement); element.Name.Local {
		case "style":
			id = attribute(element, "styleId")
		case "name":
			level, isHeading := strings.CutPrefix(strings.ToLower(attribute(element, "val")), "heading ")
			if isHeading && len(levels) < maxHeadingStyles && len(id) < 256 {
				levels[id] = digit(level)
			}
		}
		return nil
	})
}

// digit returns the level from 0 to 9 that text gives, or 0.
func digit(text string) int {
	n, _ := strconv.Atoi(text)
	return min(max(n, 0), 9)
}

// wordWriter turns WordprocessingML into text. Text in equations and drawings has the same local names.
type wordWriter struct {
	out      *output
	headings map[string]int
	// skipDepth counts the open elements from a skipped one down, and rowDepth the open table rows.
	skipDepth, rowDepth int
	inText, lineStarted bool
	// note, marker and gap are written only once text follows them: a note's label, the
	// sign of a heading or list item, and the space between two paragraphs of a cell.
	note, marker, gap string
}

func (w *wordWriter) token(token xml.Token) error {
	switch token := token.(type) {
	case xml.StartElement:
		if w.skipDepth == 0 && !slices.Contains(skipped, token.Name.Local) {
			return w.start(token)
		}
		w.skipDepth++
	case xml.EndElement:
		if w.skipDepth == 0 {
			return w.end(token.Name.Local)
		}
		w.skipDepth--
	case xml.CharData:
		if w.inText && w.skipDepth == 0 {
			return w.text(string(token))
		}
	}
	return nil
}

func (w *wordWriter) start(element xml.StartElement) error {
	switch name := element.Name.Local; name {
	case "t":
		w.inText = true
	case "tab":
		return w.text("\t")
	case "noBreakHyphen":
		return w.text("-")
	case "p", "br", "cr": // a paragraph starts inside another in a text box
		return w.endLine()
	case "pStyle":
		if level := w.headings[attribute(element, "val")]; level > 0 {
			w.marker = strings.Repeat("#", level) + " "
		}
	case "ilvl":
		if w.marker == "" {
			w.marker = strings.Repeat("  ", digit(attribute(element, "val"))) + "- "
		}
	case "tr":
		if w.rowDepth++; w.rowDepth == 1 {
			return w.text("|")
		}
	case "tc":
		w.gap = " "
	case "footnoteReference", "endnoteReference", "commentReference":
		return w.text("[" + strings.TrimSuffix(name, "Reference") + " " + attribute(element, "id") + "]")
	case "footnote", "endnote", "comment":
		w.note = "[" + name + " " + attribute(element, "id") + "]: "
	}
	return nil
}

func (w *wordWriter) end(name string) error {
	switch name {
	case "t":
		w.inText = false
	case "p":
		w.marker = ""
		return w.endLine()
	case "tc":
		w.gap = " "
		return w.text("|")
	case "tr":
		w.rowDepth--
		return w.endLine()
	case "footnote", "endnote", "comment":
		w.note = ""
	}
	return nil
}

// lineBreaks are plain spaces inside a run of text.
var lineBreaks = strings.NewReplacer("\n", " ", "\r", " ")

func (w *wordWriter) text(text string) error {
	text = w.gap + w.note + w.marker + lineBreaks.Replace(text)
	w.gap, w.note, w.marker, w.lineStarted = "", "", "", true
	return w.out.write(text)
}

// endLine ends a line that has text. A table row stays on one line.
func (w *wordWriter) endLine() error {
	switch {
	case w.rowDepth > 0:
		w.gap = " "
	case w.lineStarted:
		w.gap, w.lineStarted = "", false
		return w.out.write("\n")
	}
	return nil
}

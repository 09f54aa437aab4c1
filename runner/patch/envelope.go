package patch

import "strings"

const (
	beginMarker  = "*** Begin Patch"
	endMarker    = "*** End Patch"
	moveMarker   = "*** Move to:"
	endOfFile    = "*** End of File"
	markerPrefix = "*** "
)

var fileMarkers = map[string]Operation{"*** Add File": Add, "*** Update File": Update, "*** Delete File": Delete}

func fileHeader(line string) (File, bool) {
	marker, name, _ := strings.Cut(strings.TrimSpace(line), ":")
	operation, ok := fileMarkers[marker]
	return File{Operation: operation, Path: strings.TrimSpace(name)}, ok
}

func parseEnvelope(in *input) ([]File, error) {
	if strings.TrimSpace(in.peek(0)) != beginMarker {
		return nil, in.fail("must be %q", beginMarker)
	}
	in.next++
	end := len(in.lines) - 1
	for end >= in.next && strings.TrimSpace(in.lines[end]) == "" {
		end--
	}
	if strings.TrimSpace(in.lines[end]) != endMarker {
		return nil, invalid("The last line of the patch must be %q; without it the patch may have been cut short.", endMarker)
	}
	if in.lines = in.lines[:end]; atFileNames(in) || strings.HasPrefix(in.peek(0), "diff --git ") {
		return parseUnified(in)
	}

	var files []File
	for in.more() {
		line := in.peek(0)
		f, ok := fileHeader(line)
		if trimmed := strings.TrimSpace(line); trimmed == "" || trimmed == beginMarker || trimmed == endMarker {
			in.next++ // envelopes in a row are one patch
			continue
		} else if !ok {
			return nil, in.fail(`is %s where "*** Add File: path", "*** Update File: path" or `+
				`"*** Delete File: path" should be`, excerpt(line))
		}
		crlf := strings.HasSuffix(in.lines[in.next], "\r")
		in.next++
		var err error
		switch f.Operation {
		case Add:
			err = readContent(in, &f, crlf)
		case Update:
			err = readUpdate(in, &f, indentOf(line))
		}
		if err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	return files, nil
}

func readContent(in *input, f *File, crlf bool) error {
	var content strings.Builder
	for blanks := 0; in.more(); in.next++ {
		line := in.lines[in.next]
		if crlf {
			line = in.peek(0)
		}
		trimmed := strings.TrimSpace(line)
		if strings.HasPrefix(trimmed, markerPrefix) {
			if trimmed == endOfFile {
				in.next++
			}
			break
		}
		switch {
		case trimmed == "":
			blanks++
		case trimmed == "@@" && content.Len() == 0:
		case trimmed == `\ No newline at end of file`:
			f.content = strings.TrimSuffix(content.String(), "\n")
			in.next++
			return nil
		case line[0] == '+':
			content.WriteString(strings.Repeat("\n", blanks) + line[1:] + "\n")
			blanks = 0
		default:
			return in.fail(`is %s, but each line of a new file starts with "+"`, excerpt(line))
		}
	}
	f.content = content.String()
	return nil
}

func readUpdate(in *input, f *File, headerIndent string) error {
	for in.more() && in.peek(0) == "" {
		in.next++
	}
	if to, ok := strings.CutPrefix(strings.TrimSpace(in.peek(0)), moveMarker); ok {
		f.Operation, f.MoveTo = Move, strings.TrimSpace(to)
		in.next++
	}
	if atFileNames(in) && strings.HasPrefix(in.peek(2), "@@") && strings.HasSuffix(in.peek(0), f.Path) {
		in.next += 2 // a unified diff's header, which says nothing new
	}
	var r hunkReader
	for in.more() {
		line := in.peek(0)
		trimmed := strings.TrimSpace(line)
		if strings.HasPrefix(line, "@@") || trimmed == "@@" || len(r.lines) == 0 && strings.HasPrefix(trimmed, "@@ ") {
			r.finish(f)
			r.header(strings.TrimLeft(line, " \t"))
			in.next++
		} else if !atMarker(in, headerIndent) {
			if err := r.take(in); err != nil {
				return err
			}
		} else if trimmed == endOfFile {
			if r.atEnd = true; len(r.old()) > 0 {
				r.keepBlanks()
			}
			r.finish(f)
			in.next++
		} else {
			break
		}
	}
	if r.finish(f); len(r.anchors) > 0 {
		return invalid("The last hunk of %s has an anchor but no lines.", Quote(f.Path)).With("path", f.Path)
	}
	return nil
}

// atMarker reports whether the next line is a marker. An indented one may instead be context that quotes a marker.
func atMarker(in *input, headerIndent string) bool {
	line, next := in.peek(0), in.peek(1)
	trimmed := strings.TrimSpace(line)
	if !strings.HasPrefix(trimmed, markerPrefix) {
		return false
	}
	if line[0] != ' ' {
		return true
	}
	sectionEnds := next == "" || strings.HasPrefix(next, markerPrefix)
	f, isHeader := fileHeader(line)
	switch {
	case trimmed == endOfFile:
		_, headerFollows := fileHeader(next)
		return sectionEnds || headerFollows || strings.HasPrefix(next, "@@")
	case !isHeader:
		return false
	case indentOf(line) == headerIndent:
		return true
	case f.Operation == Update:
		return strings.HasPrefix(next, "@@") || strings.HasPrefix(strings.TrimSpace(next), moveMarker)
	case f.Operation == Add:
		return sectionEnds || next[0] == '+'
	default:
		return sectionEnds
	}
}

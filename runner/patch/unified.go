package patch

import (
	"cmp"
	"strconv"
	"strings"
)

const noFile = "/dev/null"

// section is what the header of one file in a unified diff says.
type section struct {
	old, new string
	// git is set if there is a "diff --git" line, and gitOld and gitNew are its names.
	git              bool
	gitOld, gitNew   string
	renameFrom       string
	renameTo         string
	created, deleted bool
	executable       *bool
}

func parseUnified(in *input) ([]File, error) {
	var files []File
	for in.more() {
		line := in.peek(0)
		if !strings.HasPrefix(line, "diff --git ") && !atFileNames(in) {
			// Skip mail headers, messages and statistics, but never something that looks like a change.
			switch {
			case strings.HasPrefix(line, "@@"):
				return nil, in.fail(`starts a hunk of no file; put "*** Begin Patch" and "*** Update File: path" ` +
					`before it, and "*** End Patch" after`)
			case strings.HasPrefix(line, "Binary files "):
				return nil, in.fail("changes a binary file, which a patch can only move or delete")
			case strings.HasPrefix(line, markerPrefix):
				return nil, in.fail("is a marker, but the patch does not start with %q; "+
					"remove what comes before that line", beginMarker)
			}
			in.next++
			continue
		}
		s, err := readSection(in)
		if err != nil {
			return nil, err
		}
		f := s.file()
		if f.Operation == Add {
			err = readNewFile(in, &f)
		} else {
			err = readHunks(in, &f)
		}
		if err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	return files, nil
}

func atFileNames(in *input) bool {
	return strings.HasPrefix(in.peek(0), "--- ") && strings.HasPrefix(in.peek(1), "+++ ")
}

func readSection(in *input) (section, error) {
	var s section
	if names, git := strings.CutPrefix(in.peek(0), "diff --git "); git {
		s.gitOld, s.gitNew = gitNames(names)
		s.git, s.old, s.new = true, s.gitOld, s.gitNew
		for in.next++; in.more(); in.next++ {
			if known, err := s.extendedHeader(in); err != nil {
				return s, err
			} else if !known {
				break
			}
		}
		if s.renameTo != "" && !strings.HasSuffix(fileName(strings.TrimPrefix(in.peek(1), "+++ ")), s.renameTo) {
			return s, nil // a pure rename; any names that follow are the next file's
		}
	}
	if atFileNames(in) {
		s.old, s.new = fileName(in.peek(0)[4:]), fileName(in.peek(1)[4:])
		in.next += 2
	}
	return s, nil
}

func (s *section) extendedHeader(in *input) (known bool, err error) {
	line := in.peek(0)
	var value string
	is := func(prefix string) (ok bool) {
		value, ok = strings.CutPrefix(line, prefix)
		return ok
	}
	switch {
	case is("rename from "):
		s.renameFrom = fileName(value)
	case is("rename to "):
		s.renameTo = fileName(value)
	case is("deleted file mode "):
		s.deleted = true
	case is("new file mode "), is("new mode "):
		if !strings.HasPrefix(value, "100") {
			return false, in.fail("makes a link or a submodule, which a patch cannot; use a command")
		}
		s.created = s.created || strings.HasPrefix(line, "new file")
		s.executable = new(strings.HasPrefix(value, "1007"))
	case is("copy from "):
		return false, in.fail("copies a file, which a patch cannot; add the new file with all its lines")
	case is("GIT binary patch"), is("Binary files "):
		if !s.deleted {
			return false, in.fail("changes a binary file, which a patch can only move or delete")
		}
	default:
		return is("index ") || is("old mode ") || is("similarity index ") || is("dissimilarity index "), nil
	}
	return true, nil
}

// fileName reads a name that may be quoted as Git does, or followed by a tab and a time.
func fileName(field string) string {
	field, _, _ = strings.Cut(strings.TrimSpace(field), "\t")
	if name, err := strconv.Unquote(field); err == nil && field[0] == '"' {
		return name
	}
	return field
}

func (s section) file() File {
	oldPrefix, newPrefix := s.prefixes()
	from, oldPrefixed := strings.CutPrefix(s.old, oldPrefix)
	to, newPrefixed := strings.CutPrefix(s.new, newPrefix)
	f := File{Operation: Update, Path: to, Executable: s.executable}
	switch {
	case s.renameFrom != "" || s.renameTo != "":
		f.Operation, f.Path, f.MoveTo = Move, s.renameFrom, s.renameTo
	case s.created || s.old == noFile:
		f.Operation = Add
	case s.deleted || s.new == noFile:
		f.Operation, f.Path = Delete, from
	case !oldPrefixed || !newPrefixed:
		f.Path = s.new // as in "diff -u name.orig name"
	case from != to:
		f.Operation, f.Path, f.MoveTo = Move, from, to
	}
	return f
}

// endsSection reports whether the coming line is past the hunks of a file.
func endsSection(in *input, r *hunkReader) bool {
	line := in.peek(0)
	if atFileNames(in) {
		// A removed "-- x" and an added "++ y" look the same.
		s := section{old: fileName(line[4:]), new: fileName(in.peek(1)[4:])}
		from, to := s.prefixes()
		plain := s.old == s.new || s.old == noFile || s.new == noFile ||
			strings.HasPrefix(s.old, from) && strings.HasPrefix(s.new, to)
		return plain || strings.HasPrefix(in.peek(2), "@@") && (r.oldLeft != 1 || r.newLeft != 1)
	}
	if line == "-- " { // the signature of git format-patch, above Git's version
		version := cmp.Or(in.peek(1), " ")[0]
		return version >= '0' && version <= '9'
	}
	return strings.HasPrefix(line, "diff ") || strings.HasPrefix(line, "Index: ") ||
		strings.HasPrefix(line, "Binary files ")
}

func readHunks(in *input, f *File) error {
	var r hunkReader
	for in.more() && !endsSection(in, &r) {
		if line := in.peek(0); strings.HasPrefix(line, "@@") {
			r.finish(f)
			r.header(line)
			in.next++
		} else if err := r.take(in); err != nil {
			return err
		}
	}
	r.finish(f)
	return nil
}

func readNewFile(in *input, f *File) error {
	start := in.next
	if err := readHunks(in, f); err != nil {
		return err
	}
	var content strings.Builder
	blanks := 0
	// The raw lines keep their CRs.
	for i, line := range in.lines[start:in.next] {
		switch {
		case strings.TrimSpace(line) == "":
			blanks++
		case line[0] == '+':
			content.WriteString(strings.Repeat("\n", blanks) + line[1:] + "\n")
			blanks = 0
		case line[0] == ' ' || line[0] == '-':
			in.next = start + i
			return in.fail(`is %s, but each line of a new file starts with "+"`, excerpt(line))
		}
	}
	if f.content = content.String(); f.HasHunks() && f.hunks[len(f.hunks)-1].newNoNewline {
		f.content = strings.TrimSuffix(f.content, "\n")
	}
	f.hunks = nil
	return nil
}

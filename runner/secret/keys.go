package secret

import (
	"bytes"
	"regexp"
	"slices"
)

// A private key is found by its BEGIN or END line, and its body by runs of base64. So a key is also
// hidden when it is indented, quoted, cut off, on one line with \n escapes, or has a prefix on each line.
const (
	// Reach is the longest key, and so how far away the text can be that makes something a secret.
	Reach = 16 << 10
	// A key has at least one run of fullLine bytes, and its runs are at most maxGap bytes from such a one.
	fullLine = 40
	maxGap   = 256
	// A shorter run is hidden only if it ends with padding.
	minRun = 8
	escape = 0x1b
)

var (
	dashes     = []byte("-----")
	colourCode = regexp.MustCompile(`^\x1b\[[0-9;]*[A-Za-z]`)
	keyWords   = []byte("PRIVATE KEY")
	keyBorder  = regexp.MustCompile(`-----(BEGIN|END) [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----`)
)

func findKeys(text []byte) []span {
	if !bytes.Contains(text, keyWords) {
		return nil
	}
	var spans []span
	for _, border := range keyBorder.FindAllSubmatchIndex(text, -1) {
		if text[border[2]] == 'B' {
			spans = append(spans, bodyAfter(text, border[1])...)
		} else {
			spans = append(spans, bodyBefore(text, border[0])...)
		}
	}
	return spans
}

func bodyAfter(text []byte, from int) []span {
	body, _, _ := bytes.Cut(text[from:min(from+Reach, len(text))], dashes)
	return chain(base64Runs(text, from, from+len(body)), from)
}

func bodyBefore(text []byte, to int) []span {
	from := to
	for from > max(to-Reach, 0) && !bytes.HasSuffix(text[:from], dashes) {
		from--
	}
	runs := base64Runs(text, from, to)
	slices.Reverse(runs)
	return chain(runs, to)
}

// chain returns the runs, which lead away from a key's border, that are its body.
func chain(runs []span, border int) []span {
	last, anyFull := span{border, border}, false
	for i, run := range runs {
		if max(run.start-last.end, last.start-run.end) > maxGap {
			runs = runs[:i]
			break
		}
		if run.end-run.start >= fullLine {
			last, anyFull = run, true
		}
	}
	if !anyFull {
		return nil
	}
	return runs
}

func isBase64(b byte) bool { return isAlphanumeric(b) || b == '+' || b == '/' || b == '=' }

// base64Runs lists the runs in text[from:to] that could be a line of a key.
func base64Runs(text []byte, from, to int) []span {
	var runs []span
	for at := from; at < to; at++ {
		if text[at] == '\\' && at+1 < to && text[at+1] != '/' {
			at++ // the letter of an escape
			continue
		}
		if text[at] == escape {
			at += max(len(colourCode.Find(text[at:min(at+32, to)])), 1) - 1
			continue
		}
		start := at
		for at < to && (isBase64(text[at]) || text[at] == '\\' && at+1 < to && text[at+1] == '/') {
			at++
		}
		length := at - start
		if length == 0 {
			continue
		}
		endsLine := at == to || bytes.IndexByte([]byte("\x1b\r\n\\\"'` "), text[at]) >= 0
		if length >= fullLine || endsLine && (length >= minRun || length >= 4 && text[at-1] == '=') {
			runs = append(runs, span{start, at})
		}
		at--
	}
	return runs
}

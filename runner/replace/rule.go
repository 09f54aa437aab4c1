package replace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/files/match"
)

// maxSearchBytes is how much of a plain find is used to look for the files that may hold it.
const maxSearchBytes = 1000

// rule is one compiled replacement, and what it has found so far.
type rule struct {
	api.Replacement
	// name is how a message refers to it.
	name string
	// matcher is nil for plain text.
	matcher  *match.Matcher
	template []piece
	found    int
	files    []fileCount
}

// piece is a part of a replacement's text: plain text, and then a group if group is not negative.
type piece struct {
	text  string
	group int
}

type fileCount struct {
	path    string
	matches int
}

func (r *rule) refuse(format string, args ...any) *api.Error {
	return api.Errorf(api.InvalidPatch, "%s: %s", r.name, fmt.Sprintf(format, args...))
}

func compile(index int, replacement api.Replacement) (*rule, error) {
	r := &rule{Replacement: replacement, name: fmt.Sprintf("replace[%d]", index)}
	r.Find, r.With = strings.ReplaceAll(r.Find, "\r\n", "\n"), strings.ReplaceAll(r.With, "\r\n", "\n")
	if strings.Trim(r.Find, "\n") == "" {
		return nil, r.refuse("find needs some text besides line breaks.")
	}
	if !r.Regex {
		r.template = []piece{{r.With, -1}}
		return r, nil
	}
	var err error
	// It is first compiled as it came, so that an error quotes what the model wrote.
	if r.matcher, err = match.Compile(r.Find, false, false); err == nil && r.Word {
		r.Find = match.WholeWords(r.Find)
		r.matcher, err = match.Compile(r.Find, false, false)
	}
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, r.refuse("find is not valid RE2, which has no lookaround or backreferences: %s in `%s`.",
			bad.Code, clip.Label(bad.Expr, 200)).Advise("Escape the character, or leave out regex to find plain text.")
	} else if err != nil {
		return nil, r.refuse("a regex matches within one line, but find needs a line break.").
			Advise("Leave out regex to find plain text of several lines, or use a patch.")
	}
	return r, r.parseTemplate()
}

var reference = regexp.MustCompile(`\$(?:\$|\d+|\{\w+\}|\w*)|\\[1-9]`)

// parseTemplate reads the references in With. The regexp package would turn a wrong one, such as $1x, into nothing.
func (r *rule) parseTemplate() error {
	names, copied := r.matcher.GroupNames(), 0
	for _, at := range reference.FindAllStringIndex(r.With, -1) {
		written := r.With[at[0]:at[1]]
		name := strings.Trim(written[1:], "{}")
		group, err := strconv.Atoi(name)
		if err != nil {
			group = slices.Index(names, name)
		}
		exists := name != "" && group >= 0 && group < len(names)
		switch {
		case written == "$$":
			r.template = append(r.template, piece{r.With[copied:at[0]] + "$", -1})
		case written[0] == '\\' && exists:
			return r.refuse("with has %s, but a group is written $%s.", written, name)
		case written[0] == '\\':
			continue
		case !exists:
			return r.refuse("with has %s, which names no group of find.", clip.Label(written, 80)).
				Advise("Write $1 or ${name} for a group, $0 for the whole match and $$ for a dollar sign.")
		default:
			r.template = append(r.template, piece{r.With[copied:at[0]], group})
		}
		copied = at[1]
	}
	r.template = append(r.template, piece{r.With[copied:], -1})
	return nil
}

// search is a grep that finds at least the files in which the rule matches.
func (r *rule) search() api.Search {
	search := api.Search{Path: r.Path, Include: r.Include, Pattern: r.Find, Literal: !r.Regex}
	if !r.Regex {
		longest := slices.MaxFunc(strings.Split(r.Find, "\n"), func(a, b string) int { return len(a) - len(b) })
		search.Pattern = clip.Head(longest, maxSearchBytes)
	}
	return search
}

// matches yields the offsets of each match and its groups. It stops early when ctx ends.
func (r *rule) matches(ctx context.Context, text []byte) iter.Seq[[]int] {
	if r.Regex {
		return r.matcher.All(ctx, text)
	}
	return func(yield func([]int) bool) {
		find := []byte(r.Find)
		for from := 0; ctx.Err() == nil; {
			skipped := bytes.Index(text[from:], find)
			if skipped < 0 {
				return
			}
			start, end := from+skipped, from+skipped+len(find)
			if from = end; r.Word && (match.SplitsWord(text, start) || match.SplitsWord(text, end)) {
				from = start + 1
			} else if !yield([]int{start, end}) {
				return
			}
		}
	}
}

// expand returns the replacement for one match. It stops once that is longer than limit.
func (r *rule) expand(text []byte, groups []int, limit int) string {
	if len(r.template) == 1 {
		return r.template[0].text
	}
	var out strings.Builder
	for _, p := range r.template {
		if out.WriteString(p.text); p.group >= 0 && groups[2*p.group] >= 0 && out.Len() <= limit {
			out.Write(text[groups[2*p.group]:groups[2*p.group+1]])
		}
	}
	return out.String()
}

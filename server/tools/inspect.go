package tools

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/server/project"
)

var inspect = &tool{
	name: "inspect", title: "Search files", scopes: readScope, readOnly: true,
	description: "Find and read code, up to 8 operations at once. symbol: the whole text of each definition of a " +
		"name. grep: path:line: text, with the totals if it is cut. outline: a file's definitions or headings, with " +
		"their lines. read: a file's text, from offset. glob: paths. ls: one folder. Ask for what an edit will " +
		"need, such as the definition, its uses and one test beside it, and no more: any lines shown can be patched " +
		"without reading the file. Searches skip what Git ignores, and binaries. Follow any instructionsDelta.",
	input: object(properties{"operations": batch(object(properties{
		"operation": oneOf("", api.Grep, api.Glob, api.List, api.Outline, api.Symbol, api.Read),
		"path":      name("A folder or file; the whole Project by default."),
		"pattern": text("grep: an RE2 expression; for code with ( or [, set literal. "+
			"glob: such as src/**/*.{ts,tsx}; without a slash it matches names at any depth. "+
			"symbol: name or Type.name.", maxNameBytes),
		"include":        name("For grep and symbol: only files that match these globs, such as *.go,!*_test.go."),
		"context":        number("Lines around each match; 2 are enough to patch. For whole code, use symbol or read.", 0, 20),
		"ignoreCase":     boolean("For grep."),
		"literal":        boolean("grep's pattern is plain text."),
		"output":         oneOf("files: grep gives each file's count, most first.", api.OutputLines, api.OutputFiles),
		"includeIgnored": boolean(""),
		"offset":         number("read's first line.", 0, 0),
		"limit":          number("By default 100 for grep, 400 lines for read, 20 for symbol.", 1, 5000),
	}, "operation")), "projectRef": readProjectRef}, "operations"),
	replies: []any{batchReply[api.SearchItem]{}},
	run:     typed(search),
}

// likelyMistake matches signs of pasted code, or of grep's own syntax. Both are valid RE2 but tend to find nothing.
var likelyMistake = regexp.MustCompile(`(^|[^\\])[(\[]|\\\|`)

type inspectInput struct {
	Operations []api.Search
	ProjectRef string
}

func search(ctx context.Context, c *call, in inspectInput) (reply, error) {
	var subjects, paths []string
	for i, operation := range in.Operations {
		if err := checkSearch(operation); err != nil {
			return reply{}, invalid("operations[%d]: %s", i, err)
		}
		subjects = append(subjects, strings.TrimSpace(operation.Operation+" "+operation.Pattern))
		paths = append(paths, cmp.Or(operation.Path, "."))
	}
	c.setSubject(strings.Join(subjects, "; ")+" in", paths...)
	ex, err := c.forReading(ctx, in.ProjectRef)
	if err != nil {
		return reply{}, err
	}
	result, err := project.Call(ctx, ex, api.Inspect, api.InspectRequest{Workspace: ex.Workspace, Searches: in.Operations})
	if err != nil {
		return reply{}, err
	}
	var failures []*api.ItemError
	hint := ""
	for i, item := range result.Items {
		asked := in.Operations[i]
		suspect := asked.Operation == api.Grep && !asked.Literal && likelyMistake.MatchString(asked.Pattern)
		if item.Error != nil {
			failures = append(failures, item.Error)
		} else if suspect && *item.Result == "" && !item.Truncated {
			hint = `; a grep found nothing, and in its RE2 pattern ( and [ are special and \| is a plain bar, ` +
				`so check that or set literal`
		} else if asked.Operation == api.Symbol && *item.Result == "" && !item.Truncated {
			hint = "; a symbol found no definition of that exact name in the languages that it knows, so try grep"
		} else if item.Total != nil && asked.Output != api.OutputFiles && hint == "" {
			hint = `; a grep was cut, and output "files" shows where its matches are`
		}
	}
	data := batchReply[api.SearchItem]{Items: result.Items, Provenance: new(api.From(api.SourceRepository))}
	return finishBatch(ctx, c, data, batchOutcome{
		done:     "Ran " + plural(len(result.Items)-len(failures), "operation") + hint,
		failures: failures, allFailed: api.InspectFailed, delta: result.Delta,
	})
}

// checkSearch refuses a field that would be ignored, since the result would then not be what was asked for.
func checkSearch(s api.Search) error {
	switch {
	case s.Operation == api.List && s.Pattern != "":
		return fmt.Errorf("ls takes no pattern; use glob.")
	case s.Operation == api.Outline && (s.Pattern != "" || s.Path == ""):
		return fmt.Errorf("outline takes a file's path and no pattern; to look for a name, use symbol.")
	case s.Operation == api.Read && (s.Pattern != "" || s.Path == ""):
		return fmt.Errorf("read takes a file's path and no pattern; to look for text, use grep.")
	case s.Operation == api.Read && strings.HasPrefix(s.Path, "skill://"):
		return fmt.Errorf("read takes a file of the Project; for a Skill's file, use read_files.")
	case s.Operation != api.Read && s.Offset != 0:
		return fmt.Errorf("offset goes only with read.")
	case !slices.Contains([]string{api.List, api.Outline, api.Read}, s.Operation) && s.Pattern == "":
		return fmt.Errorf("%s needs a pattern.", s.Operation)
	case s.Operation != api.Grep && s.Operation != api.Symbol && s.Include != "":
		return fmt.Errorf("include goes only with grep and symbol.")
	case s.Operation != api.Grep && (s.Context != 0 || s.IgnoreCase || s.Literal || s.Output != ""):
		return fmt.Errorf("context, ignoreCase, literal and output go only with grep.")
	}
	return nil
}

package source

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"go.yaml.in/yaml/v3"
)

// checkSettings parses YAML or TOML.
func checkSettings(f *file) *Problem {
	if len(f.text) > maxTreeBytes || nestsDeeply(f.text) {
		return nil
	}
	if f.language == YAML {
		return checkYAML(f)
	}
	return checkTOML(f)
}

// nestsDeeply keeps a recursive parser from overflowing the stack. Closing brackets in strings may hide any depth from
// a count, so it allows only so many opening ones in all.
func nestsDeeply(text string) bool {
	return strings.Count(text, "[")+strings.Count(text, "{") > 20_000
}

var yamlError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

func checkYAML(f *file) *Problem {
	decoder := yaml.NewDecoder(strings.NewReader(f.text))
	for {
		// A node expands no alias and resolves no tag.
		err := decoder.Decode(new(yaml.Node))
		if err == nil {
			continue
		}
		match := yamlError.FindStringSubmatch(err.Error())
		// The library refuses the directive "%YAML 1.2".
		if errors.Is(err, io.EOF) || match == nil || strings.Contains(match[2], "incompatible YAML") {
			return nil
		}
		line, _ := strconv.Atoi(match[1]) // it names no line for a fault on the first
		return &Problem{Line: min(max(line, 1), len(f.starts)), Message: match[2]}
	}
}

// maxTOMLKeys is the most keys that are checked for repeats, which takes the library quadratic time.
const maxTOMLKeys = 2000

func checkTOML(f *file) *Problem {
	if strings.Count(f.text, "=")+strings.Count(f.text, "[")+strings.Count(f.text, ".") > maxTOMLKeys {
		return parseTOML(f)
	}
	err := toml.Unmarshal([]byte(f.text), new(map[string]any))
	if err == nil {
		return nil
	}
	problem := &Problem{Line: 1, Message: strings.TrimPrefix(err.Error(), "toml: ")}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		problem.Line = min(max(line, 1), len(f.starts))
	}
	return problem
}

func parseTOML(f *file) *Problem {
	var parser unstable.Parser
	parser.Reset([]byte(f.text))
	for more := true; more; {
		more = parser.NextExpression()
	}
	bad, ok := errors.AsType[*unstable.ParserError](parser.Error())
	if !ok {
		return nil
	}
	// The highlight is a part of the parser's data, so their capacities end at the same place.
	return &Problem{Line: f.lineAt(cap(parser.Data()) - cap(bad.Highlight)), Message: bad.Message}
}

package skills

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// oddSpace is a space other than the ordinary one, such as text pasted from a web page holds. YAML takes it for text.
const oddSpace = `[^\PZ ]`

var (
	frontMatter = regexp.MustCompile(`(?s)\A\s*---[ \t]*(\r?\n(?:.*?\n)??)(?:---|\.\.\.)[ \t]*(?:\r?\n|\z)`)
	topLevelKey = regexp.MustCompile(`^["']?([\pL\pN_][^\s\pZ:"']*)`)
	// These find an oddSpace beside a line of dashes, and in the indentation or around a key's colon.
	oddSpaceAtDashes = regexp.MustCompile(`(?m)^(?:[ \t]*(` + oddSpace + `)\pZ*---|--- *(` + oddSpace + `))`)
	oddSpaceAtKey    = regexp.MustCompile(`(?m)^(?:[ \t]*|[\w-]+:?)(` + oddSpace + `)`)
)

// parse reads the front matter of a SKILL.md. Its error is worded for the model.
func parse(content string) (manifest, error) {
	if !strings.Contains(content, "\n") {
		content = strings.ReplaceAll(content, "\r", "\n")
	}
	bounds := frontMatter.FindStringSubmatchIndex(content)
	if bounds == nil {
		return manifest{}, frontMatterError(oddSpaceAtDashes, content,
			"SKILL.md does not start with front matter between two lines of ---.")
	}
	// The blank lines keep the line numbers in messages those of the file.
	text := strings.Repeat("\n", strings.Count(content[:bounds[2]], "\n")) + content[bounds[2]:bounds[3]]
	type usedFields struct {
		Name         string `yaml:"name"`
		Description  string `yaml:"description"`
		ExplicitOnly string `yaml:"disable-model-invocation"`
	}
	keys := []string{"name", "description", "disable-model-invocation"}
	fields, err := decodeKeys[usedFields](text, keys...)
	if err != nil {
		return manifest{}, frontMatterError(oddSpaceAtKey, onlyKeys(text, keys), fmt.Sprintf(
			"The front matter is not valid YAML (%s); a value that holds a colon or a bracket needs quotes.",
			oneLine(strings.TrimPrefix(err.Error(), "yaml: "), 200)))
	}
	m := manifest{
		name: oneLine(fields.Name, maxNameBytes), description: oneLine(fields.Description, maxDescriptionBytes),
		explicitOnly: isOneOf(fields.ExplicitOnly, "true", "yes"),
	}
	if m.name == "" || m.description == "" {
		return manifest{}, frontMatterError(oddSpaceAtKey, text, "The front matter needs both a name and a description.")
	}
	return m, nil
}

// forbidsImplicitUse reads the policy in a Skill's agents/openai.yaml.
func forbidsImplicitUse(text string) bool {
	type usedFields struct {
		Policy struct {
			Allow string `yaml:"allow_implicit_invocation"`
		} `yaml:"policy"`
	}
	fields, err := decodeKeys[usedFields](text, "policy")
	// A policy that cannot be read was most likely written to restrict the Skill.
	return err != nil || isOneOf(fields.Policy.Allow, "false", "no")
}

func isOneOf(value string, words ...string) bool {
	return slices.Contains(words, strings.ToLower(strings.TrimSpace(value)))
}

// decodeKeys decodes a YAML mapping. Other tools accept fields that are not valid YAML,
// such as "argument-hint: [a] [b]", so only invalid YAML under one of the keys is an error.
func decodeKeys[T any](text string, keys ...string) (T, error) {
	var whole, part T
	if yaml.Unmarshal([]byte(text), &whole) == nil {
		return whole, nil
	}
	err := yaml.Unmarshal([]byte(onlyKeys(text, keys)), &part)
	return part, err
}

// onlyKeys blanks the lines of text that belong to none of the top-level keys.
func onlyKeys(text string, keys []string) string {
	lines, keep := strings.Split(text, "\n"), false
	for i, line := range lines {
		if key := topLevelKey.FindStringSubmatch(line); key != nil {
			keep = slices.Contains(keys, key[1])
		}
		if !keep {
			lines[i] = ""
		}
	}
	return strings.Join(lines, "\n")
}

// frontMatterError names the oddSpace that finder finds in text, because the user cannot see it.
// If there is none, the error is fallback.
func frontMatterError(finder *regexp.Regexp, text, fallback string) error {
	at := finder.FindStringIndex(text)
	if at == nil {
		return unusable(fallback)
	}
	space := []rune(strings.Join(finder.FindStringSubmatch(text)[1:], ""))[0]
	return unusable(fmt.Sprintf("Line %d has a no-break space or the like (%U) where the front matter needs an "+
		"ordinary space; type it again.", strings.Count(text[:at[0]], "\n")+1, space))
}

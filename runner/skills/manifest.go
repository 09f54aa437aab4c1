package skills

import (
	"io"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/files"
)

const (
	maxManifestBytes    = 64 << 10
	maxNameBytes        = 128
	maxDescriptionBytes = 1024
)

// manifest is a usable SKILL.md.
type manifest struct {
	name, description, content string
	explicitOnly               bool
}

var frontMatter = regexp.MustCompile(`(?s)\A\s*---[ \t]*(\r?\n(?:.*?\n)??)(?:---|\.\.\.)[ \t]*(?:\r?\n|\z)`)

// manifest reads the Skill's SKILL.md. A failure is a sentence for the model.
func (s skill) manifest() (manifest, error) {
	file, err := s.openManifest()
	if api.CodeOf(err) == api.PathDenied {
		return manifest{}, unusable("SKILL.md is a link that leads outside; link the Skill's whole folder instead.")
	} else if err != nil {
		return manifest{}, unusable("SKILL.md is not a file that can be read.")
	}
	defer func() { _ = file.Close() }()
	raw, err := io.ReadAll(io.LimitReader(file, maxManifestBytes+1))
	if err != nil {
		return manifest{}, files.Explain(manifestName, err)
	}
	if len(raw) > maxManifestBytes {
		return manifest{}, unusable("SKILL.md is larger than 64 KiB.")
	}
	content, _ := files.Text(raw)
	return parse(content)
}

func (s skill) openManifest() (fs.File, error) {
	if s.project == nil {
		return s.open(manifestName)
	}
	// Repositories share one manifest between tools by linking to it.
	file, _, err := s.project.OpenFile(path.Join(repositoryDir, s.name, manifestName))
	return file, err
}

func parse(content string) (manifest, error) {
	match := frontMatter.FindStringSubmatch(content)
	if match == nil {
		return manifest{}, unusable("SKILL.md does not start with front matter between two lines of ---.")
	}
	var fields struct {
		Name         string `yaml:"name"`
		Description  string `yaml:"description"`
		ExplicitOnly string `yaml:"disable-model-invocation"`
	}
	if err := yaml.Unmarshal([]byte(match[1]), &fields); err != nil {
		return manifest{}, unusable("The front matter is not valid YAML (" + oneLine(strings.TrimPrefix(err.Error(), "yaml: "), 200) +
			"); a value that holds a colon or a bracket needs quotes.")
	}
	m := manifest{
		name: oneLine(fields.Name, maxNameBytes), description: oneLine(fields.Description, maxDescriptionBytes), content: content,
		explicitOnly: strings.EqualFold(fields.ExplicitOnly, "true") || strings.EqualFold(fields.ExplicitOnly, "yes"),
	}
	if m.name == "" || m.description == "" {
		return manifest{}, unusable("The front matter needs both a name and a description.")
	}
	return m, nil
}

func unusable(why string) error { return &api.Error{Code: api.SkillNotFound, Message: why} }

// oneLine joins a text's words, without control characters, and cuts it after limit bytes.
func oneLine(text string, limit int) string {
	isGap := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	return clip.Label(strings.Join(strings.FieldsFunc(text, isGap), " "), limit)
}

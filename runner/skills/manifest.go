package skills

import (
	"io"
	"strings"
	"unicode"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/files"
)

const (
	// maxWholeBytes is the largest manifest that is loaded whole.
	maxWholeBytes       = 64 << 10
	maxNameBytes        = 128
	maxDescriptionBytes = 1024
	// policyName is where Codex keeps a Skill's settings.
	policyName = "agents/openai.yaml"
)

// manifest is a usable SKILL.md.
type manifest struct {
	name, description string
	explicitOnly      bool
	// content is the whole text if whole is set, and else its start.
	content string
	whole   bool
}

// manifest reads the Skill's SKILL.md. Its error is worded for the model.
func (s skill) manifest() (manifest, error) {
	file, err := s.openManifest()
	if api.CodeOf(err) == api.PathDenied {
		return manifest{}, unusable("SKILL.md is a link that leads outside the Project, or to a place that is not served.")
	} else if err != nil {
		return manifest{}, unusable("SKILL.md is not a file that can be read.")
	}
	content, whole, err := readStart(file)
	if err != nil {
		return manifest{}, files.Explain(manifestName, err)
	}
	m, err := parse(content)
	m.content, m.whole = content, whole
	return m, err
}

// isExplicitOnly reports whether the Skill is for use only when someone asks for it.
func (s skill) isExplicitOnly(m manifest) bool {
	if m.explicitOnly || s.origin == api.SourceRepository {
		return true
	}
	file, err := s.open(policyName)
	if err != nil {
		return false
	}
	text, _, err := readStart(file)
	return err != nil || forbidsImplicitUse(text)
}

// readStart returns the text of a file's first maxWholeBytes, and closes it.
func readStart(file io.ReadCloser) (text string, whole bool, err error) {
	defer func() { _ = file.Close() }()
	raw, err := io.ReadAll(io.LimitReader(file, maxWholeBytes+1))
	text, _ = files.Text(raw)
	return text, len(raw) <= maxWholeBytes, err
}

func unusable(why string) error { return &api.Error{Code: api.SkillNotFound, Message: why} }

// oneLine joins a text's words, without control characters, and cuts it after limit bytes.
func oneLine(text string, limit int) string {
	isGap := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	return clip.Label(strings.Join(strings.FieldsFunc(text, isGap), " "), limit)
}

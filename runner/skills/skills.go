// Package skills finds, ranks and loads Skills: folders that hold a SKILL.md.
//
// Every call scans the sources again, within fixed bounds, so nothing is stale.
// A scan follows a link only if it leads straight to a Skill. A Skill's files are
// read without leaving its folder, and a repository's without leaving the Project.
package skills

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/runner/files"
)

// Scheme starts the path of a file in a Skill.
const Scheme = "skill://"

// Load gives one Skill's manifest.
func Load(root *files.Root, settings api.ContextSettings, id string) (api.Skill, error) {
	s, err := find(root, settings, id)
	if err != nil {
		return api.Skill{}, err
	}
	m, err := s.manifest()
	if err != nil {
		return api.Skill{}, api.Errorf(api.SkillNotFound, "That Skill can no longer be used. %v", err)
	}
	return api.Skill{
		SkillID: id, Trust: s.trust(), ResourceRoot: Scheme + id + "/", Content: m.content, Provenance: api.From(s.origin),
	}, nil
}

// Open opens the regular file that a skill:// URL names in one of the loaded Skills. A failure is an *api.Error.
func Open(root *files.Root, settings api.ContextSettings, loaded []string, url string) (fs.File, api.Provenance, error) {
	id, name, _ := strings.Cut(strings.TrimPrefix(url, Scheme), "/")
	s, err := find(root, settings, id)
	if err != nil {
		return nil, api.Provenance{}, err
	}
	if !slices.Contains(loaded, id) {
		return nil, api.Provenance{}, api.Errorf(api.SkillNotLoaded, "That Skill is not loaded; call skills with its skillId first.")
	}
	// A resourceRoot ends in a slash, and models often add their own.
	file, err := s.open(strings.TrimLeft(name, "/"))
	switch api.CodeOf(err) {
	case "":
		return file, api.From(s.origin), nil
	case api.PathDenied:
		err = api.Errorf(api.PathDenied, "The path leads outside the Skill's folder; use one inside it.")
	case api.NotFound:
		err = api.Errorf(api.NotFound, "The Skill has no such file; use a path that its SKILL.md names.")
	case api.IsDirectory:
		err = api.Errorf(api.IsDirectory, "The path is a folder of the Skill; read a file that its SKILL.md names.")
	default:
	}
	return nil, api.Provenance{}, err
}

func find(root *files.Root, settings api.ContextSettings, id string) (skill, error) {
	for _, s := range scan(root, settings).skills {
		if s.id == id {
			return s, nil
		}
	}
	return skill{}, api.Errorf(api.SkillNotFound, "No Skill has that skillId; search with skills for a current one.")
}

// open opens a regular file in the Skill's folder. A failure is an *api.Error.
func (s skill) open(name string) (fs.File, error) {
	if s.origin == api.SourceBundled {
		return openBundled(s.dir, name)
	}
	folder, err := files.Open(s.dir, s.hidden)
	if err != nil {
		return nil, files.Explain(name, err)
	}
	defer func() { _ = folder.Close() }()
	file, _, err := folder.OpenFile(name)
	if err != nil {
		return nil, err
	}
	return file, nil
}

func openBundled(dir, name string) (fs.File, error) {
	if name = path.Clean(name); !fs.ValidPath(name) {
		return nil, &api.Error{Code: api.PathDenied}
	}
	if name == "." {
		return nil, &api.Error{Code: api.IsDirectory}
	}
	file, err := bundled.Open(path.Join(dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &api.Error{Code: api.NotFound}
	}
	return file, err
}

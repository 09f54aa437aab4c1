// Package skills finds, ranks and loads Skills: folders that hold a SKILL.md.
//
// Every call scans the sources again, within fixed limits, so nothing is stale. A scan follows links,
// but those of a repository only inside the Project. A Skill's files are read
// without leaving its folder, or the one that its SKILL.md is linked to.
package skills

import (
	"context"
	"io/fs"
	"math"
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/files"
)

// Scheme starts the path of a file in a Skill.
const Scheme = "skill://"

// Load returns one Skill's manifest: whole if it has at most 64 KiB, and else the first lines that fit the answer.
func Load(
	ctx context.Context, root *files.Root, settings api.ContextSettings, request api.SkillRequest,
) (api.Skill, error) {
	s, err := find(root, settings, request.SkillID)
	if err != nil {
		return api.Skill{}, err
	}
	m, err := s.manifest()
	if err != nil {
		return api.Skill{}, api.Errorf(api.SkillNotFound, "That Skill can no longer be used. %v", err)
	}
	loaded := api.Skill{SkillID: s.id, Trust: s.trust(), ResourceRoot: Scheme + s.id + "/", Provenance: api.From(s.origin)}
	if m.whole {
		loaded.Content = root.Secrets.MaskString(m.content)
		return loaded, nil
	}
	window, room := api.FileWindow{Path: manifestName, Limit: math.MaxInt}, request.Workspace.Room()-clip.JSONSize(loaded)
	start := files.Read(ctx, []api.FileWindow{window}, room, func(string) (files.Source, error) {
		file, err := s.openManifest()
		return files.Source{File: file, Secrets: root.Secrets}, err
	})[0]
	if start.Content == nil {
		return api.Skill{}, api.Errorf(api.SkillNotFound, "That Skill's SKILL.md cannot be read as text.")
	}
	loaded.Content, loaded.NextOffset, loaded.CutLines = *start.Content, start.NextOffset, start.CutLines
	return loaded, nil
}

// Open opens the regular file that a skill:// URL names in one of the loaded Skills. A failure is an *api.Error.
func Open(root *files.Root, settings api.ContextSettings, loaded []string, url string) (fs.File, api.Provenance, error) {
	id, name, _ := strings.Cut(strings.TrimPrefix(url, Scheme), "/")
	s, err := find(root, settings, id)
	if err != nil {
		return nil, api.Provenance{}, err
	}
	if !slices.Contains(loaded, id) {
		return nil, api.Provenance{},
			api.Errorf(api.SkillNotLoaded, "That Skill is not loaded; call skills with its skillId first.")
	}
	// A resourceRoot ends in a slash, and models often add their own.
	file, err := s.open(strings.TrimLeft(name, "/"))
	switch api.CodeOf(err) {
	case "":
		return file, api.From(s.origin), nil
	case api.PathDenied:
		err = api.Errorf(api.PathDenied, "The path leads outside the Skill's folder; use one inside it.")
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

package skills

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"

	"devspace/runner/api"
	"devspace/runner/files"
)

var errNoSuchFile = api.Errorf(api.NotFound, "The Skill has no such file; use a path that its SKILL.md names.")

// open opens a regular file of the Skill. A failure is an *api.Error.
func (s skill) open(name string) (fs.File, error) {
	if s.origin == api.SourceBundled {
		return openBundled(s.dir, name)
	}
	file, err := s.openUnder(s.dir, name)
	if api.CodeOf(err) != api.PathDenied || !filepath.IsLocal(name) {
		return file, err
	}
	if path.Clean(name) == manifestName {
		// The link may have changed since the Skill was loaded, so check that it still leads to a manifest.
		if _, invalid := s.manifest(); invalid != nil {
			return nil, err
		}
		return s.openManifest()
	}
	// Dotfile managers link each file of a Skill to where it is kept. A link that leads anywhere
	// else stays denied, because a Skill cloned from a stranger could hold one to a private key.
	linkedManifest, _ := filepath.EvalSymlinks(filepath.Join(s.dir, manifestName))
	target, _ := filepath.EvalSymlinks(filepath.Join(s.dir, name))
	if s.project != nil || filepath.Base(linkedManifest) != manifestName || target == "" {
		return nil, err
	}
	return s.openUnder(filepath.Dir(linkedManifest), target)
}

// openManifest opens SKILL.md, which people link to share one between tools. A Project's link must stay in it.
func (s skill) openManifest() (fs.File, error) {
	switch {
	case s.origin == api.SourceBundled:
		return openBundled(s.dir, manifestName)
	case s.project != nil:
		file, _, err := s.project.OpenFile(path.Join(repositoryDir, s.name, manifestName))
		return file, err
	}
	target, err := filepath.EvalSymlinks(filepath.Join(s.dir, manifestName))
	if err != nil {
		return nil, files.Explain(manifestName, err)
	}
	return s.openUnder(filepath.Dir(target), target)
}

// openUnder opens a regular file without leaving dir.
func (s skill) openUnder(dir, name string) (fs.File, error) {
	folder, err := files.Open(dir, s.hidden)
	if err != nil {
		return nil, files.Explain(name, err)
	}
	defer func() { _ = folder.Close() }()
	file, _, err := folder.OpenFile(name)
	if api.CodeOf(err) == api.NotFound {
		if _, found := folder.Lookalike(name); !found {
			return nil, errNoSuchFile
		}
	}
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
		return nil, errNoSuchFile
	}
	return file, err
}

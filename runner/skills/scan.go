package skills

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/runner/api/paths"
	"devspace/runner/files"
)

const (
	// maxDepth and maxEntries limit the scan of one source.
	maxDepth   = 4
	maxEntries = 2000

	manifestName  = "SKILL.md"
	repositoryDir = ".agents/skills"
)

//go:embed bundled
var bundled embed.FS

// source is one place to look for Skills.
type source struct {
	// origin is the api.Source of its text.
	origin string
	// top is its folder, and label is shown to the model in place of that host path.
	label, top string
	// project is set for the repository's source, whose links must stay inside it.
	project *files.Root
	hidden  []string
}

// skill is a folder with a SKILL.md, which has not been parsed yet.
type skill struct {
	*source
	id string
	// name is its path in the source, and dir its host path with links resolved.
	name, dir string
}

func (s *source) trust() string {
	switch s.origin {
	case api.SourceRepository:
		return api.RepositoryUntrusted
	case api.SourceAdmin:
		return api.AdminTrusted
	case api.SourceBundled:
		return api.BundledTrusted
	}
	return api.UserTrusted
}

func (s *source) skill(name, dir string) skill {
	// A repository's Skill keeps its id in a worktree.
	idPrefix := s.top
	if s.project != nil {
		idPrefix = ""
	}
	return skill{s, fmt.Sprintf("skill_%x", sha256.Sum256([]byte(s.origin+"\x00"+path.Join(idPrefix, name)))), name, dir}
}

// resolve returns the host path of a name in the source with links resolved, or "" if it is missing or denied.
func (s *source) resolve(name string) string {
	if s.project == nil {
		resolved, _ := filepath.EvalSymlinks(filepath.Join(s.top, name))
		return resolved
	}
	resolved, err := s.project.Resolve(path.Join(repositoryDir, name))
	if err != nil {
		return ""
	}
	return filepath.Join(s.project.Dir(), resolved)
}

// sources returns the sources in order of precedence: a folder that two of them reach belongs to the first.
func sources(root *files.Root, settings api.ContextSettings) []*source {
	var all []*source
	var private []string
	if config, err := filepath.EvalSymlinks(filepath.Dir(settings.ConfigSkillDir)); err == nil && filepath.IsAbs(config) {
		private = []string{config}
	}
	for _, hidden := range root.Hidden() {
		private = append(private, filepath.Join(root.Dir(), hidden))
	}
	add := func(origin string, dirs ...string) {
		for _, dir := range dirs {
			if dir != "" {
				all = append(all, &source{origin: origin, label: "(" + origin + ")", top: folderOf(dir), hidden: private})
			}
		}
	}
	add(api.SourceExplicit, settings.SkillPaths...)
	all = append(all, &source{
		origin: api.SourceRepository, label: repositoryDir, top: filepath.Join(root.Dir(), repositoryDir),
		project: root, hidden: private,
	})
	add(api.SourceUser, settings.UserSkillDirs...)
	add(api.SourceAdmin, settings.AdminSkillDir)
	add(api.SourceDevSpace, settings.ConfigSkillDir)
	return all
}

// folderOf lets a setting name a Skill by its manifest.
func folderOf(setting string) string {
	return strings.TrimSuffix(filepath.Clean(setting), "/"+manifestName)
}

// catalog is what a scan found.
type catalog struct {
	skills   []skill
	skipped  []api.SkippedSkill
	disabled []string
	visited  map[string]bool
}

func scan(root *files.Root, settings api.ContextSettings) *catalog {
	c := &catalog{visited: map[string]bool{}}
	for _, setting := range settings.DisabledSkillPaths {
		c.disabled = append(c.disabled, folderOf(setting))
		if resolved, err := filepath.EvalSymlinks(folderOf(setting)); err == nil {
			c.disabled = append(c.disabled, resolved)
		}
	}
	for _, s := range sources(root, settings) {
		c.walk(s)
	}
	builtIn := &source{origin: api.SourceBundled, label: "(bundled)"}
	entries, _ := bundled.ReadDir("bundled") // it is in the binary
	for _, entry := range entries {
		c.skills = append(c.skills, builtIn.skill(entry.Name(), "bundled/"+entry.Name()))
	}
	return c
}

func (c *catalog) skip(s *source, name, reason string) {
	c.skipped = append(c.skipped, api.SkippedSkill{Path: path.Join(s.label, name), Reason: reason})
}

// walk scans a source breadth first, so that its limits leave out the deepest folders first.
func (c *catalog) walk(s *source) {
	type folder struct {
		name, dir string
		depth     int
		linked    bool
	}
	queue, budget, overflowed := []folder{{name: ".", dir: s.resolve(".")}}, maxEntries, false
	// Links can lead to a folder twice, or in a loop.
	listed := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		f := queue[0]
		if c.visited[f.dir] || paths.WithinAny(f.dir, c.disabled) ||
			paths.WithinAny(filepath.Join(s.top, f.name), c.disabled) {
			continue
		}
		if f.dir == "" {
			if f.linked {
				c.skip(s, f.name, "It is a link that leads nowhere, or to a place that is not served.")
			}
			continue
		}
		if _, err := os.Lstat(filepath.Join(f.dir, manifestName)); err == nil {
			c.visited[f.dir] = true
			c.skills = append(c.skills, s.skill(f.name, f.dir))
			continue
		}
		if listed[f.dir] || f.depth == maxDepth || overflowed {
			continue
		}
		listed[f.dir] = true
		entries := list(f.dir, budget+1)
		if overflowed = len(entries) > budget; overflowed {
			c.skip(s, f.name, "The search for Skills stopped here, after 2,000 files and folders.")
			entries = entries[:budget]
		}
		budget -= len(entries)
		for _, entry := range entries {
			name, linked := path.Join(f.name, entry.Name()), entry.Type() == fs.ModeSymlink
			if (entry.IsDir() || linked) && entry.Name() != ".git" && entry.Name() != "node_modules" {
				queue = append(queue, folder{name, s.resolve(name), f.depth + 1, linked})
			}
		}
	}
}

// list returns up to limit entries of a folder, sorted by name, or none if it cannot be read.
func list(dir string, limit int) []fs.DirEntry {
	root, err := files.Open(dir, nil)
	if err != nil {
		return nil
	}
	defer func() { _ = root.Close() }()
	folder, err := root.OpenDir(".")
	if err != nil {
		return nil
	}
	defer func() { _ = folder.Close() }()
	entries, _ := folder.ReadDir(limit)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries
}

package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"devspace/runner/git"
	"devspace/runner/git/internal/fsutil"
)

const (
	alternatesName = "objects/info/alternates"
	// settingsName holds the user's settings. The config file includes it, and is the container's own.
	settingsName = "devspace.config"
)

// copiedSettings decide what a commit holds or how everyday commands behave. Filters are among
// them so that a required one, such as git-crypt's, fails instead of committing plain text.
var copiedSettings = regexp.MustCompile(`^((user|author|committer)\.(name|email)` +
	`|core\.(filemode|symlinks|ignorecase|precomposeunicode|autocrlf|eol|safecrlf|sparsecheckout|sparsecheckoutcone)` +
	`|core\.(hookspath|excludesfile)|pull\.(rebase|ff)|merge\.(ff|conflictstyle)|rebase\.(autosquash|autostash)` +
	`|remote\..+\.(url|fetch)|branch\..+\.(remote|merge)|submodule\..+\.(url|active)` +
	`|filter\..+\.(clean|smudge|process|required))$`)

// urlLogin matches the name and password in a URL. A repository's config can include another repository's.
var urlLogin = regexp.MustCompile(`^(?i)(https?://)[^/]*@`)

// setUp writes the parts of the private folder that are not synced, and repairs them if a command removed them.
func (p *pass) setUp(ctx context.Context) error {
	ignored, err := p.usersIgnoreRules(ctx)
	problems := []error{err}
	for _, name := range []string{"refs/heads", "refs/tags", "objects/pack", "hooks", "modules"} {
		problems = append(problems, p.private.makeDir(name))
	}
	if _, err := p.private.Lstat("config"); err != nil {
		problems = append(problems, p.private.writeText("config", firstConfig(p.repo.Settings["extensions.objectformat"])))
	}
	read := func(from folder, name string) string { return from.readStart(name, fsutil.MaxFileBytes) }
	for name, text := range map[string]string{
		alternatesName:         p.store.RealPath(p.repo.Common) + "/objects\n",
		settingsName:           settingsFile(p.repo.Settings),
		"info/exclude":         ignored + "\n" + read(p.common, "info/exclude"),
		"info/attributes":      read(p.common, "info/attributes"),
		"info/sparse-checkout": read(p.own, "info/sparse-checkout"),
	} {
		problems = append(problems, p.private.writeText(name, text))
	}
	// Even an empty file of this name makes a repository shallow.
	if shallow := read(p.common, "shallow"); shallow != "" {
		problems = append(problems, p.private.writeText("shallow", shallow))
	} else {
		problems = append(problems, p.private.RemoveAll("shallow"))
	}
	return errors.Join(problems...)
}

// usersIgnoreRules reads the ignore file of the user's own settings. One that the repository names could be
// any file of the host, so only its name is passed on, for the container's Git to look up.
func (p *pass) usersIgnoreRules(ctx context.Context) (string, error) {
	name, set := p.repo.Settings["core.excludesfile"]
	if set {
		plain := git.Repository{Folders: p.repo.Folders, WorkTree: p.repo.WorkTree}
		answer, err := plain.Output(ctx, "config", "--show-scope", "-z", "--get", "core.excludesfile")
		if err != nil {
			return "", fmt.Errorf("find who set core.excludesFile: %w", err)
		}
		var scope string
		if scope, name, _ = strings.Cut(strings.TrimSuffix(answer, "\x00"), "\x00"); scope == "local" || scope == "worktree" {
			return "", nil
		}
	}
	return fsutil.ReadStart(cmp.Or(expandHome(name), userConfigPath("ignore")), fsutil.MaxFileBytes), nil
}

func firstConfig(objectFormat string) string {
	format := "[core]\n\trepositoryformatversion = 0\n"
	if objectFormat == "sha256" {
		format = "[extensions]\n\tobjectformat = sha256\n[core]\n\trepositoryformatversion = 1\n"
	}
	// An automatic gc would stay behind as a background process of the command.
	return format + "\tbare = false\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n" +
		"[include]\n\tpath = " + settingsName + "\n"
}

func settingsFile(settings map[string]string) string {
	settings = maps.Clone(settings)
	for _, role := range []string{"author", "committer"} {
		for _, field := range []string{"name", "email"} {
			if value := os.Getenv(strings.ToUpper("GIT_" + role + "_" + field)); value != "" {
				settings[role+"."+field] = value
			}
		}
	}
	if hooks := settings["core.hookspath"]; filepath.IsAbs(expandHome(hooks)) {
		delete(settings, "core.hookspath") // a folder that the container does not have
	}
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	var text strings.Builder
	text.WriteString("# Copied from the user's settings, and written again when they change.\n")
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if !copiedSettings.MatchString(key) {
			continue
		}
		first, last := strings.IndexByte(key, '.'), strings.LastIndexByte(key, '.')
		section := key[:first]
		if first < last {
			section += ` "` + escape(key[first+1:last]) + `"`
		}
		value := urlLogin.ReplaceAllString(settings[key], "$1")
		fmt.Fprintf(&text, "[%s]\n\t%s = \"%s\"\n", section, key[last+1:], escape(value))
	}
	return text.String()
}

func userPath(name string) string { return filepath.Join(os.Getenv("HOME"), name) }

func userConfigPath(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), userPath(".config")), "git", name)
}

func expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return userPath(rest)
	}
	return path
}

package git

import (
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devspace/runner/files"
	"devspace/runner/git/internal/fsutil"
)

// keptSettings say how to read a repository's files. Nothing else of its configuration reaches Git.
var keptSettings = []string{
	"core.repositoryformatversion", "extensions.objectformat", "extensions.refstorage",
	"core.filemode", "core.symlinks", "core.ignorecase", "core.precomposeunicode", "core.autocrlf", "core.eol",
	"core.excludesfile", "core.attributesfile", "core.trustctime", "core.checkstat", "core.sharedrepository",
	"core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse",
}

// Repository is one checkout, prepared so that Git can safely run on it.
type Repository struct {
	Folders
	WorkTree string
	// Settings is the whole configuration, by lower-case key. Git itself gets only keptSettings.
	Settings map[string]string
	// Lock, if set, is inherited by Git, so that it stays held while a Git outlives a crashed runner.
	Lock *os.File
	// privateCommon replaces Folders.Common for Git. Without it Git reads the real configuration,
	// so it must then only be asked for settings or for HEAD, which runs no other program.
	privateCommon string
	// base is the commit that stands for HEAD in comparisons, once UseBase has set it.
	base string
}

// Open prepares a repository for Git. Its private common folder is made in scratch, which the caller removes.
func Open(ctx context.Context, folders Folders, workTree, scratch string) (*Repository, error) {
	r := &Repository{Folders: folders, WorkTree: workTree, Settings: map[string]string{}}
	err := r.EachRecord(ctx, []string{"config", "--list", "-z"}, func(setting string) {
		key, value, hasValue := strings.Cut(setting, "\n")
		if !hasValue {
			value = "true"
		}
		r.Settings[key] = value
	})
	if err != nil {
		return nil, fmt.Errorf("read the Git settings of %s: %w", workTree, err)
	}
	if r.privateCommon, err = os.MkdirTemp(scratch, "common"); err != nil {
		return nil, err
	}
	for _, name := range []string{"objects", "refs", "packed-refs", "reftable", "logs", "info", "shallow"} {
		if err := os.Symlink(filepath.Join(r.Common, name), filepath.Join(r.privateCommon, name)); err != nil {
			return nil, err
		}
	}
	config := fmt.Sprintf("[core]\nbare = false\nhooksPath = %s\nfsmonitor = false\n"+
		"quotePath = false\nbigFileThreshold = %d\n", os.DevNull, fsutil.MaxFileBytes)
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for _, key := range keptSettings {
		if value, set := r.Settings[key]; set {
			section, name, _ := strings.Cut(key, ".")
			config += "[" + section + "]\n" + name + ` = "` + escape.Replace(value) + "\"\n"
		}
	}
	return r, os.WriteFile(filepath.Join(r.privateCommon, "config"), []byte(config), 0o600)
}

// OpenNested opens the repository whose top level is a folder inside root. It follows no link to that folder.
func OpenNested(ctx context.Context, root *files.Root, folder, scratch string) (*Repository, error) {
	if resolved, _ := root.Resolve(folder); resolved != folder {
		return nil, ErrNoRepository
	}
	dir := filepath.Join(root.Dir(), folder)
	folders, err := Locate(ctx, dir, "")
	if err != nil {
		return nil, err
	}
	return Open(ctx, folders, dir, scratch)
}

// OpenSubmodule is like OpenNested, but returns nil and no error if the submodule is not checked out there.
func OpenSubmodule(ctx context.Context, root *files.Root, folder, scratch string) (*Repository, error) {
	repo, err := OpenNested(ctx, root, folder, scratch)
	if errors.Is(err, ErrNoRepository) || errors.Is(err, ErrForeignData) {
		return nil, nil
	}
	return repo, err
}

// Enabled reports whether a boolean setting is on.
func (r *Repository) Enabled(key string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(r.Settings[key]))
}

// NewHash returns the hash with which the repository names its objects.
func (r *Repository) NewHash() hash.Hash {
	if r.Settings["extensions.objectformat"] == "sha256" {
		return sha256.New()
	}
	return sha1.New()
}

// ObjectID computes the id that Git would give an object. If content cannot be read to its end, the id matches none.
func (r *Repository) ObjectID(kind string, size int64, content io.Reader) string {
	sum := r.NewHash()
	fmt.Fprintf(sum, "%s %d\x00", kind, size)
	_, _ = io.Copy(sum, content)
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// Identity returns the variables that give commits the name and address that the user's own would have.
func (f Folders) Identity(ctx context.Context) map[string]string {
	settings := map[string]string{}
	args := []string{"config", "-z", "--get-regexp", `^(user|author|committer)\.(name|email)$`}
	_ = (&Repository{Folders: f, WorkTree: f.Git}).EachRecord(ctx, args, func(setting string) { // Git fails if none is set
		key, value, _ := strings.Cut(setting, "\n")
		settings[key] = value
	})
	variables := map[string]string{}
	for _, role := range []string{"author", "committer"} {
		for _, field := range []string{"name", "email"} {
			name := strings.ToUpper("GIT_" + role + "_" + field)
			if value := cmp.Or(os.Getenv(name), settings[role+"."+field], settings["user."+field]); value != "" {
				variables[name] = value
			}
		}
	}
	return variables
}

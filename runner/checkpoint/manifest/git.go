package manifest

import (
	"path/filepath"

	"devspace/runner/files"
	"devspace/runner/files/ignore"
)

// GitFolders returns where else in a checkout its Git folder is, when .git is a link or a file that names it.
func GitFolders(root *files.Root) (folders []string) {
	if Lstat(filepath.Join(root.Dir(), ".git")).Kind == Folder {
		return nil
	}
	gitDir, common := ignore.GitDirs(root.Dir())
	for _, host := range []string{gitDir, common} {
		name, err := filepath.Rel(root.Dir(), host)
		if err == nil {
			name, err = root.Resolve(name)
		}
		if err == nil && name != ".git" && name != "." {
			folders = append(folders, name)
		}
	}
	return folders
}

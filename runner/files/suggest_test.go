package files

import (
	"strings"
	"testing"

	"devspace/runner/api"
)

func TestAMissingPathGetsSuggestions(t *testing.T) {
	dir := folder(t, tree{
		"src/util/strings.py": "", "tests/util/strings.py": "", "README.md": "", "web/App.tsx": "", "handlers/a": "",
		".git/HEAD": "", ".gitignore": "build\n", "build/output.log": "", "own/secret.txt": "",
	})
	root := open(t, dir, dir+"/own")
	for missing, want := range map[string]string{
		"src/strings.py":   `"src/util/strings.py", "tests/util/strings.py".`,
		"readme.md":        `"README.md".`,
		"web/App.jsx":      `"web/App.tsx".`,
		"handler":          `"handlers".`,
		"build/outptu.log": `"build/output.log".`,
		"secret.txt":       "",
		"nothing/like.it":  "",
	} {
		listed := inspect(t, root, api.Search{Operation: api.List, Path: missing})
		for _, failure := range []*api.ItemError{read(t, root, api.FileWindow{Path: missing}).Error, listed.Error} {
			_, got, _ := strings.Cut(failure.Message, "Similar paths: ")
			equal(t, missing, got, want)
			equal(t, missing, failure.Code, api.NotFound)
		}
	}
}

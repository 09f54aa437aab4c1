package runner

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestOnlyTheImageOfADevcontainerFileIsSuggested(t *testing.T) {
	nested := func(depth int) string {
		return `{"image": "deep", "a": ` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
	}
	for content, want := range map[string]string{
		nested(5000): "deep", nested(5001): "", `{"image": "a"} // no line break`: "a",

		"\uFEFF// Mine\r\n{\"image\": \"example.test/dev:1\", /* no */ \"privileged\": true,}": "example.test/dev:1",
		`{"build": {"dockerfile": "Dockerfile"}}`:                                              "",
		`{"image": "${localEnv:IMAGE}"}`:                                                       "",
		`{"image": "<b>bold</b>"}`:                                                             "",
		`{"image": ["list"]}`:                                                                  "",
		`{"image": "cut`:                                                                       "",
	} {
		project := t.TempDir()
		if err := os.WriteFile(filepath.Join(project, ".devcontainer.json"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		root, err := os.OpenRoot(project)
		if err != nil {
			t.Fatal(err)
		}
		if got := devcontainerImage(root); got != want {
			t.Errorf("%.80s: got %q, want %q", content, got, want)
		}
		_ = root.Close()
	}
}

func TestALinkIsNotOfferedAsAPrivateFolder(t *testing.T) {
	root, err := os.OpenRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	err = errors.Join(root.MkdirAll("node_modules/left", 0o700), root.MkdirAll("env/bin", 0o700), root.Symlink("env", ".venv"))
	if got := installedFolders(root); err != nil || !slices.Equal(got, []string{"node_modules"}) {
		t.Errorf("got %q and %v", got, err)
	}
}

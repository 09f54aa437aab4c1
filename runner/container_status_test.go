package runner

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyTheImageOfADevcontainerFileIsSuggested(t *testing.T) {
	for content, want := range map[string]string{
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
			t.Errorf("%s: got %q, want %q", content, got, want)
		}
		_ = root.Close()
	}
}

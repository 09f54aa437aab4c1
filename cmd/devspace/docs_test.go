package main

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	repository   = os.DirFS("../..")
	fencedCode   = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	markdownLink = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN _-]`)
	pageMention  = regexp.MustCompile(`\bdocs/[a-z/-]+\.md`)
)

// readFiles returns the text of the repository's files that keep accepts.
func readFiles(t *testing.T, keep func(name string) bool) map[string]string {
	files := map[string]string{}
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains([]string{".git", "bin", "dist", "testdata"}, entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case entry.Type().IsRegular() && keep(name):
			text, err := fs.ReadFile(repository, name)
			files[name] = string(text)
			return err
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// hasAnchor reports whether GitHub gives one of a page's headings this anchor.
func hasAnchor(page, anchor string) bool {
	return slices.ContainsFunc(heading.FindAllStringSubmatch(fencedCode.ReplaceAllString(page, ""), -1), func(h []string) bool {
		return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor
	})
}

func TestEveryLinkInTheDocsLeadsSomewhereAndEveryPageIsLinked(t *testing.T) {
	pages := readFiles(t, func(name string) bool { return path.Ext(name) == ".md" })
	linked := map[string]bool{}
	for name, text := range pages {
		for _, link := range markdownLink.FindAllStringSubmatch(fencedCode.ReplaceAllString(text, ""), -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link[1], "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
				linked[target] = true
			}
			if _, err := fs.Stat(repository, target); err != nil || anchor != "" && !hasAnchor(pages[target], anchor) {
				t.Errorf("%s: the link to %s is broken", name, link[1])
			}
		}
	}
	for name := range readFiles(t, func(name string) bool { return strings.HasPrefix(name, "docs/") }) {
		if !linked[name] {
			t.Errorf("nothing links to %s", name)
		}
	}
}

func TestMessagesAndCommentsNamePagesThatExist(t *testing.T) {
	sources := readFiles(t, func(name string) bool { return !strings.HasSuffix(name, "_test.go") && name != ".env" })
	for name, text := range sources {
		for _, page := range pageMention.FindAllString(text, -1) {
			if _, exists := sources[page]; !exists {
				t.Errorf("%s names %s, which does not exist", name, page)
			}
		}
	}
}

func TestTheGuideStaysShort(t *testing.T) {
	words := 0
	for _, text := range readFiles(t, func(name string) bool { return strings.HasPrefix(name, "docs/guide/") }) {
		words += len(strings.Fields(text))
	}
	if words == 0 || words >= 5000 {
		t.Errorf("the guide has %d words: move details to the reference", words)
	}
}

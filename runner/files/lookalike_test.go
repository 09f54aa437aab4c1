package files

import (
	"strings"
	"testing"

	"devspace/runner/api"
)

const (
	composed   = "\u00dcbersicht"
	decomposed = "U\u0308bersicht"
)

func TestLookalike(t *testing.T) {
	root := project(t, tree{
		decomposed + ".md": "", decomposed + "/a/Shot\u202f1.png": "", "caf\u00e9": "", "a b": "", "x\u00a0y": "",
	})
	for path, want := range map[string]string{
		composed + ".md":                    decomposed + ".md",
		"./" + composed + ".md":             decomposed + ".md",
		root.Dir() + "/" + composed + ".md": decomposed + ".md",
		composed + "/a/Shot 1.png":          decomposed + "/a/Shot\u202f1.png",
		decomposed + "/a/Shot 1.png":        decomposed + "/a/Shot\u202f1.png",
		composed + "/a/new.txt":             decomposed,
		"cafe\u0301":                        "caf\u00e9",
		"a\u3000b":                          "a b",
		"x y":                               "x\u00a0y",
		"a b":                               "",
		"cafe":                              "",
		decomposed + "/new/file":            "",
		"../" + composed:                    "",
	} {
		got, found := root.Lookalike(path)
		equal(t, path, got, want)
		equal(t, path+" found", found, want != "")
	}
}

func TestAMissingPathPointsToItsLookalike(t *testing.T) {
	root := project(t, tree{decomposed + "/f": "x"})
	for what, err := range map[string]*api.ItemError{
		"read": read(t, root, api.FileWindow{Path: composed + "/f"}).Error,
		"ls":   inspect(t, root, api.Search{Operation: api.List, Path: composed}).Error,
		"glob": inspect(t, root, globFor("*", composed)).Error,
		"grep": inspect(t, root, api.Search{Operation: api.Grep, Pattern: "x", Path: composed + "/f"}).Error,
	} {
		equal(t, what, err.Code, api.NotFound)
		named := strings.Contains(err.Message, decomposed) && strings.Contains(err.Message, `U\u0308bersicht`)
		equal(t, what+": "+err.Message, named, true)
	}
}

func TestALeadingTildeIsRefused(t *testing.T) {
	root := project(t, tree{"~/x": "real", "~x": "backup"})
	for _, name := range []string{"~", "~/", "~/x"} {
		_, err := root.ResolveParent(name)
		equal(t, name, api.CodeOf(err), api.PathDenied)
		equal(t, "cause", strings.Contains(err.Error(), "home folder"), true)
		equal(t, "read "+name, content(t, root, name), "path_denied")
		equal(t, "glob "+name, searched(t, root, globFor("*", name)), "path_denied")
	}
	equal(t, "in a glob", searched(t, root, globFor("~/*", "")), "path_denied")
	equal(t, "in include", searched(t, root, api.Search{Operation: api.Grep, Pattern: "r", Include: "~/*"}), "path_denied")
	equal(t, "a glob for the real folder", searched(t, root, globFor("./~/*", "")), "~/x")
	equal(t, "a real folder", content(t, root, "./~/x"), "real")
	equal(t, "a name that only starts so", content(t, root, "~x"), "backup")
	equal(t, "a search still enters it", searched(t, root, grepFor("real")), "~/x:1: real")
}

func TestAGlobMatchesANameThatLooksTheSame(t *testing.T) {
	root := project(t, tree{decomposed + "/a.md": "x", "caf\u00e9.md": "", "Shot\u202f1.png": ""})
	for pattern, want := range map[string]string{
		composed + "/*.md": decomposed + "/a.md", "cafe\u0301*": "caf\u00e9.md", "Shot *.png": "Shot\u202f1.png",
		"*.md,!" + composed: "caf\u00e9.md", "cafe*": "",
	} {
		equal(t, pattern, searched(t, root, globFor(pattern, "")), want)
	}
	include := api.Search{Operation: api.Grep, Pattern: "x", Include: composed}
	equal(t, "include", searched(t, root, include), decomposed+"/a.md:1: x")
}

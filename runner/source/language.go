// Package source finds the definitions in a source file, and tells whether a change broke its syntax. It does no I/O.
//
// Most languages share one scanner, which sets strings and comments aside and pairs the brackets (lexer.go).
// Each language then has a small set of rules over its tokens. They expect no complete grammar, so a file that is
// half written still has an outline. Time and memory are linear in the size of the file.
package source

import (
	"bytes"
	"path"
	"regexp"
	"strings"
)

// Language is the name of a language, or "" for none that this package knows.
type Language string

// The languages that have an outline.
const (
	Go         Language = "Go"
	Python     Language = "Python"
	JavaScript Language = "JavaScript"
	TypeScript Language = "TypeScript"
	Rust       Language = "Rust"
	Java       Language = "Java"
	CSharp     Language = "C#"
	C          Language = "C"
	CPP        Language = "C++"
	Shell      Language = "shell"
	Markdown   Language = "Markdown"
)

// The languages that are only checked.
const (
	JSON Language = "JSON"
	YAML Language = "YAML"
	TOML Language = "TOML"
)

// Outlined lists the languages that have an outline, for a message.
const Outlined = "Go, Python, JavaScript, TypeScript, Rust, Java, C#, C, C++, shell and Markdown"

var byExtension = map[string]Language{
	".go": Go, ".py": Python, ".pyi": Python, ".pyw": Python, ".rs": Rust, ".java": Java, ".cs": CSharp,
	".js": JavaScript, ".jsx": JavaScript, ".mjs": JavaScript, ".cjs": JavaScript,
	".ts": TypeScript, ".tsx": TypeScript, ".mts": TypeScript, ".cts": TypeScript,
	".c": C, ".h": C, ".cc": CPP, ".cpp": CPP, ".cxx": CPP, ".c++": CPP, ".hh": CPP, ".hpp": CPP, ".hxx": CPP,
	".ipp": CPP, ".tcc": CPP, ".cppm": CPP, ".cu": CPP, ".cuh": CPP, ".ino": CPP,
	".sh": Shell, ".bash": Shell, ".bats": Shell, ".zsh": Shell, ".ksh": Shell,
	".md": Markdown, ".markdown": Markdown, ".mdx": Markdown,
	".json": JSON, ".jsonc": JSON, ".ipynb": JSON, ".yaml": YAML, ".yml": YAML, ".toml": TOML,
}

var byInterpreter = map[string]Language{
	"sh": Shell, "bash": Shell, "dash": Shell, "ash": Shell, "ksh": Shell, "zsh": Shell, "bats": Shell,
	"python": Python, "node": JavaScript,
}

var shebang = regexp.MustCompile(`^#! *(?:\S*/)?(?:env +(?:-\S+ +)*)?([a-z]+)`)

// HasOutline reports whether Outline reads the language.
func (l Language) HasOutline() bool { return l != "" && l != JSON && l != YAML && l != TOML }

// MayHaveOutline reports whether a file is worth opening to look for definitions.
func MayHaveOutline(name string) bool {
	extension := strings.ToLower(path.Ext(name))
	return extension == "" || byExtension[extension].HasOutline()
}

// Detect gives a file's language by its extension or, if it has none, by the "#!" line at the start of text.
func Detect(name string, text []byte) Language {
	extension := strings.ToLower(path.Ext(name))
	switch {
	case extension == "":
		return byInterpreter[interpreter(text)]
	case extension == ".ts" && bytes.HasPrefix(text, []byte("<?xml")):
		return "" // Qt's translations share the extension
	}
	return byExtension[extension]
}

func interpreter(text []byte) string {
	if !bytes.HasPrefix(text, []byte("#!")) {
		return ""
	}
	if match := shebang.FindSubmatch(text[:min(len(text), 200)]); match != nil {
		return string(match[1])
	}
	return ""
}

func (l Language) isScript() bool { return l == JavaScript || l == TypeScript }

func (l Language) isC() bool { return l == C || l == CPP }

// wordSet makes a set of the words in a list.
func wordSet(list string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}

// Command measure compares package source with other programs, on the files under the folders that it is given.
// It needs universal-ctags, Python's Pygments and Node's typescript. docs/performance.md has the method and figures.
package main

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"devspace/runner/source"
)

var (
	sampleSize = flag.Int("files", 1000, "how many files of each language to outline and to break; all are checked")
	only       = flag.String("only", "", "the languages to measure, with commas between")
	skipBreak  = flag.Bool("quick", false, "do not remove brackets, which takes the longest")
	verbose    = flag.Bool("v", false, "list every miss")
)

// testInputs matches the folders in which compilers and parsers keep files that are broken on purpose.
var testInputs = regexp.MustCompile(`(?i)(test_?data|fixtures?|baselines|/invalid|/tests/cases|/tests?/ui[^/]*)$`)

func main() {
	flag.Parse()
	if err := run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "measure:", err)
		os.Exit(1)
	}
}

func run(folders []string) error {
	byLanguage, err := collect(folders)
	if err != nil {
		return fmt.Errorf("collect files: %w", err)
	}
	outlines := "| Language | Against | Files | Definitions | Found | With the right last line |\n" +
		"|---|---|---|---|---|---|\n"
	warnings := "| Language | Files added | Warnings | Brackets removed | Caught |\n|---|---|---|---|---|\n"
	for _, language := range slices.Sorted(maps.Keys(byLanguage)) {
		all := byLanguage[language]
		sample := all[:min(len(all), *sampleSize)]
		rows, err := outlineRows(language, sample)
		if err != nil {
			return fmt.Errorf("compare %s definitions: %w", language, err)
		}
		if outlines += rows; language == source.Markdown {
			continue
		}
		var removed, caught int
		if !*skipBreak {
			if removed, caught, err = removeBrackets(language, sample); err != nil {
				return fmt.Errorf("remove %s brackets: %w", language, err)
			}
		}
		warnings += fmt.Sprintf("| %s | %d | %d | %d | %s |\n",
			language, len(all), countWarnings(all), removed, percent(caught, removed))
	}
	fmt.Print(outlines, "\n", warnings)
	return nil
}

func outlineRows(language source.Language, files []sourceFile) (rows string, err error) {
	if !language.HasOutline() {
		return "", nil
	}
	add := func(against string, tags map[string][]tag) {
		rows += fmt.Sprintf("| %s | %s | %s |\n", language, against, compareDefinitions(language, files, tags))
	}
	if language == source.Go {
		add("go/parser", goReference(files))
		return rows, nil
	}
	tags, err := ctagsReference(language, files)
	if add("ctags", tags); err == nil && (language == source.JavaScript || language == source.TypeScript) {
		tags, err = typeScriptReference(files)
		add("TypeScript's parser", tags)
	}
	return rows, err
}

type sourceFile struct {
	path string
	text []byte
}

// collect returns each language's distinct files in the order of their hashes, which makes a fair and stable sample.
func collect(folders []string) (map[source.Language][]sourceFile, error) {
	byHash := map[string]sourceFile{}
	for _, folder := range folders {
		err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.IsDir() && testInputs.MatchString(path):
				return fs.SkipDir
			case !entry.Type().IsRegular() || !source.Checks(path) && !source.MayHaveOutline(path):
				return nil
			}
			text, err := os.ReadFile(path)
			language := source.Detect(path, text)
			if language != "" && len(text) > 0 && !bytes.Contains(text, []byte{0}) &&
				(*only == "" || slices.Contains(strings.Split(*only, ","), string(language))) {
				hash := sha256.Sum256(text)
				byHash[string(hash[:])] = sourceFile{path, text}
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	byLanguage := map[source.Language][]sourceFile{}
	for _, hash := range slices.Sorted(maps.Keys(byHash)) {
		f := byHash[hash]
		language := source.Detect(f.path, f.text)
		byLanguage[language] = append(byLanguage[language], f)
	}
	return byLanguage, nil
}

func countWarnings(files []sourceFile) (warnings int) {
	for _, f := range files {
		if problem := source.Broken(f.path, nil, f.text); problem != nil {
			warnings++
			note("warning", f, problem.Line, problem.Message)
		}
	}
	return warnings
}

func note(kind string, f sourceFile, line int, detail string) {
	if *verbose {
		lines := bytes.SplitN(f.text, []byte("\n"), line+1)
		quoted := bytes.TrimSpace(lines[min(line, len(lines))-1])
		fmt.Fprintf(os.Stderr, "%s %s %s:%d: %s: %.120s\n",
			kind, source.Detect(f.path, f.text), f.path, line, detail, quoted)
	}
}

func percent(part, total int) string {
	if total == 0 {
		return ""
	}
	// Rounding down never shows a goal as met when it is not.
	return fmt.Sprintf("%.1f%%", float64(part*1000/total)/10)
}

func pathList(files []sourceFile) *bytes.Buffer {
	var list bytes.Buffer
	for _, f := range files {
		list.WriteString(f.path + "\n")
	}
	return &list
}

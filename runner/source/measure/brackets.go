package main

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"devspace/runner/source"
)

//go:embed brackets.py
var pickBrackets string

var pygmentsNames = map[source.Language]string{source.CSharp: "csharp", source.C: "cpp", source.JavaScript: "jsx"}

// removeBrackets takes one closing bracket out of each file. Pygments chooses it, so that the scanner has no say in
// what counts as code.
func removeBrackets(language source.Language, files []sourceFile) (removed, caught int, err error) {
	name, ok := pygmentsNames[language]
	if !ok {
		name = strings.ToLower(string(language))
	}
	python := exec.Command("python3", "-c", pickBrackets, name)
	python.Stdin, python.Stderr = pathList(files), os.Stderr
	output, err := python.Output()
	offsets := strings.Fields(string(output))
	if err != nil || len(offsets) != len(files) {
		return 0, 0, fmt.Errorf("run Pygments, which read %d files: %w", len(offsets), err)
	}
	for i, f := range files {
		at, err := strconv.Atoi(offsets[i])
		if err != nil {
			continue // the file has no bracket
		}
		if removed++; source.Broken(f.path, f.text, slices.Concat(f.text[:at], f.text[at+1:])) != nil {
			caught++
		} else {
			note("uncaught", f, 1+strings.Count(string(f.text[:at]), "\n"), string(f.text[at]))
		}
	}
	return removed, caught, nil
}

package main

import (
	"bytes"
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
		damaged := slices.Concat(f.text[:at], f.text[at+1:])
		// Many a bracket in a script is only text, as in {a,b}, and Pygments does not always know.
		if language == source.Shell && (bashAccepts(damaged) || !bashAccepts(f.text)) {
			continue
		}
		if removed++; source.Broken(f.path, f.text, damaged) != nil {
			caught++
		} else {
			note("uncaught", f, 1+strings.Count(string(f.text[:at]), "\n"), string(f.text[at]))
		}
	}
	return removed, caught, nil
}

// bashAccepts has Bash parse a script without running it.
func bashAccepts(script []byte) bool {
	bash := exec.Command("bash", "-n", "-O", "extglob")
	bash.Stdin = bytes.NewReader(script)
	return bash.Run() == nil
}

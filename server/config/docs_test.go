package config

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var rewrite = flag.Bool("update", false, "rewrite the tables in docs/reference/settings.md")

func TestTheDocsListEverySetting(t *testing.T) {
	const page, start, end = "../../docs/reference/settings.md", "<!-- settings: make generate -->\n", "\n<!-- end of settings -->"
	code := func(text string) string {
		if text == "" {
			return ""
		}
		return "`" + text + "`"
	}
	var tables strings.Builder
	for i, f := range Fields {
		if i == 0 || Fields[i-1].Group != f.Group {
			fmt.Fprintf(&tables, "\n### %s\n\n| Key | Variable | Default | Meaning |\n|---|---|---|---|\n", f.Group)
		}
		help := f.Help
		if len(f.Choices) > 0 {
			help += " One of " + code(strings.Join(f.Choices, "`, `")) + "."
		}
		if f.Restart {
			help += " Needs a restart."
		}
		fmt.Fprintf(&tables, "| %s | %s | %s | %s |\n", code(f.Key), code(f.Variable), code(f.Default), help)
	}
	before, rest, _ := strings.Cut(string(must(os.ReadFile(page))), start)
	listed, after, _ := strings.Cut(rest, end)
	if *rewrite {
		equal(t, os.WriteFile(page, []byte(before+start+tables.String()+end+after), 0o644), nil)
	} else if listed != tables.String() {
		t.Error("docs/reference/settings.md is stale: run make generate")
	}
	for _, variable := range []string{PasswordVariable, MasterKeyVariable} {
		if !strings.Contains(after, variable) {
			t.Errorf("docs/reference/settings.md does not explain %s", variable)
		}
	}
}

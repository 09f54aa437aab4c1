package runner

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"devspace/runner/api"
)

const (
	hiddenValue = "shop-Zq81xKp4vN"
	keyLine     = "MC4CAQAwBQYDK2VwBCIEIAbcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQ"
	envFile     = "DEBUG=1\nAPI_KEY=" + hiddenValue + "\nNAME=shop\n"
)

func hidingEditor(t *testing.T, files map[string]string) editor {
	e := newEditor(t, files)
	e.write(".env", envFile)
	e.ws.HideSecrets = true
	return e
}

// masked fails unless text has a marker, and no part of a secret.
func (e editor) masked(what, text string) {
	e.Helper()
	if !strings.Contains(text, "[hidden-secret:") || strings.Contains(text, "Zq81") || strings.Contains(text, "MC4C") {
		e.Errorf("%s gave %.600q", what, text)
	}
}

func TestEveryWayToReadHidesSecrets(t *testing.T) {
	utf16 := "\xff\xfe" + strings.Join(strings.Split("key "+hiddenValue, ""), "\x00") + "\x00"
	e := hidingEditor(t, map[string]string{
		"id": "-----BEGIN PRIVATE KEY-----\n" + keyLine + "\n-----END PRIVATE KEY-----\n", "wide.txt": utf16,
		"a/b/c/d/e/.env": "DEEP_KEY=deep-Zq81-value\n", "mac.txt": "one\rkey " + hiddenValue + "\r",
		"app.py": "def connect(key='" + hiddenValue + "'):\n    pass\n", "AGENTS.md": "Use " + hiddenValue,
		".agents/skills/deploy/SKILL.md": "---\nname: deploy\ndescription: Deploys.\n---\nUse " + hiddenValue,
		// The excerpt of a long line would otherwise end inside the secret.
		"long.txt": "key " + strings.Repeat(" ", 440) + hiddenValue + strings.Repeat(" ", 40) + hiddenValue + strings.Repeat(" ", 99),
	})
	var docx bytes.Buffer
	archive := zip.NewWriter(&docx)
	part, err := archive.Create("word/document.xml")
	e.must(err)
	fmt.Fprintf(part, `<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">`+
		`<w:body><w:p><w:r><w:t>key %s</w:t></w:r></w:p></w:body></w:document>`, hiddenValue)
	e.must(archive.Close())
	e.write("notes.docx", docx.String())
	for _, name := range []string{".env", "notes.docx", "wide.txt", "a/b/c/d/e/.env", "mac.txt", "long.txt"} {
		e.masked("a read of "+name, *e.read(name).Content)
		e.masked("a grep of "+name, *e.grep(api.Search{Path: name, Pattern: "key", IgnoreCase: true}).Result)
	}
	e.masked("a window in a key", *e.readWindow(api.FileWindow{Path: "id", Offset: 2, Limit: 1}).Content)
	e.masked("context", *e.grep(api.Search{Pattern: "BEGIN", Context: 1}).Result)
	e.masked("a grep for markers", *e.grep(api.Search{Pattern: `\[hidden\-secret`}).Result)
	if found := *e.grep(api.Search{Pattern: "Zq81|MC4C", IncludeIgnored: true}).Result; found != "" {
		t.Errorf("a grep inside secrets found %q", found)
	}
	result, err := e.runner.inspect(t.Context(), api.InspectRequest{Workspace: e.ws, Searches: []api.Search{
		{Operation: "outline", Path: "app.py"}, {Operation: "symbol", Pattern: "connect"},
	}})
	e.must(err)
	e.masked("outline", *result.Items[0].Result)
	e.masked("symbol", *result.Items[1].Result)
	e.masked("instructions", fmt.Sprint(result.Delta))
	found, err := e.runner.searchSkills(t.Context(), api.SkillQuery{Workspace: e.ws, Query: "deploy"})
	e.must(err)
	skill, err := e.runner.loadSkill(t.Context(), api.SkillRequest{Workspace: e.ws, SkillID: found.Skills[0].SkillID})
	e.must(err)
	e.masked("a Skill", skill.Content)

	if out, err := exec.Command("git", "init", e.ws.Project).CombinedOutput(); err != nil {
		t.Fatal(string(out))
	}
	page, err := e.runner.review(t.Context(), api.ReviewRequest{Workspace: e.ws})
	e.must(err)
	e.masked("a review", page.Patch)

	e.ws.HideSecrets = false
	if got := *e.read(".env").Content; got != envFile {
		t.Errorf("a grant that hides nothing read %q", got)
	}
}

func TestAFileTooLargeToReadWholeIsMaskedToo(t *testing.T) {
	e := hidingEditor(t, map[string]string{"log": hiddenValue + "\n" + strings.Repeat("\n", 17<<20)})
	e.masked("a read", *e.read("log").Content)
}

func TestAMarkerStandsForItsSecretAndIsNeverWritten(t *testing.T) {
	e := hidingEditor(t, nil)
	e.ws.Chat = "chat"
	line := strings.Split(*e.read(".env").Content, "\n")[1]
	marker := strings.TrimPrefix(line, "API_KEY=")
	e.must(e.patch("*** Update File: .env\n@@\n-DEBUG=1\n+DEBUG=0\n " + line))
	e.must(e.replace(rule{Find: "shop", With: "store", Count: 1}))
	e.holds(".env", "DEBUG=0\nAPI_KEY="+hiddenValue+"\nNAME=store\n")

	for _, body := range []string{"*** Add File: copy\n+" + line, "*** Update File: .env\n@@\n-" + line + "\n+NEW_" + line} {
		e.refused(e.patch(body), api.InvalidPatch, marker)
	}
	e.refused(e.replace(rule{Find: "store", With: marker, Count: 1}), api.InvalidPatch, marker)
	for _, request := range []api.CommandRequest{
		{Script: "echo " + marker}, {Program: "echo", Args: []string{marker}}, {Program: "cat", Stdin: marker},
		{Program: "env", Environment: map[string]string{"A": marker}},
	} {
		request.Workspace = e.ws
		_, err := e.runner.startCommand(t.Context(), request)
		e.refused(err, api.InvalidInput, marker)
	}
	_, err := e.runner.writeInput(t.Context(), api.InputRequest{Workspace: e.ws, Chars: marker})
	e.refused(err, api.InvalidInput, marker)

	refusal, err := json.Marshal(e.patch("*** Update File: .env\n@@\n DEBUG=0\n-API_KEY=guess\n+x\n NAME=store"))
	e.must(err)
	e.masked("a refusal", string(refusal))
	e.must(e.patch("*** Update File: .env\n@@\n-" + line + "\n+API_KEY=written-by-the-chat"))
	e.must(e.patch("*** Update File: .env\n@@\n API_KEY=written-by-the-chat\n+MORE=1"))
	e.holds(".env", "DEBUG=0\nAPI_KEY=written-by-the-chat\nMORE=1\nNAME=store\n")

	page, err := e.runner.reviewSteps(t.Context(), api.ReviewRequest{Workspace: e.ws})
	e.must(err)
	e.masked("the chat's diff", page.Patch)
}

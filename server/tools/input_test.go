package tools

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"

	"devspace/oauth"
	"devspace/runner/api"
	"devspace/server/config"
	"devspace/server/core"
	"devspace/server/live"
	"devspace/server/project"
)

// newCall has no chat, so a call whose input is accepted ends in host_session_required.
func newCall(t *tool) *call {
	return &call{
		tool: t, projects: project.New(core.New(nil, nil, nil, nil, nil)), settings: new(config.Settings), feed: new(live.Feed),
		caller: project.Caller{Grant: oauth.Grant{Scopes: allScopes}},
	}
}

func TestInputIsCheckedBeforeAnythingElse(t *testing.T) {
	long := func(n int) string { return strings.Repeat("x", n) }
	files := func(n int) string {
		return `{"files":[` + strings.TrimSuffix(strings.Repeat(`{"path":"a"},`, n), ",") + `]}`
	}
	for _, c := range []struct {
		tool      *tool
		arguments string
		// named is part of the refusal, or empty when the input is good.
		named string
	}{
		{readFiles, files(8), ""},
		{readFiles, files(9), "1 to 8 items"},
		{readFiles, files(0), "1 to 8 items"},
		{readFiles, `{"files":[{"path":"a","limit":2000,"offset":null}]}`, ""},
		{readFiles, `{"files":[{"path":"a","limit":2001,"offset":0}]}`, ""},
		{readFiles, `{"files":[{"path":"a","offset":-1}]}`, "files[0].offset must be 0 or more"},
		{readFiles, `{"files":[{"path":"a","offset":1.5}]}`, "must be a JSON integer"},
		{readFiles, `{"files":[{"path":"a","offset":1e2}]}`, "plain whole number"},
		{readFiles, `{"files":[{"path":"a","lines":3}]}`, `"files[0].lines"; the fields are encoding, limit, lineNumbers, offset, path`},
		{readFiles, `{"Files":[{"path":"a"}]}`, `"Files"`},
		{readFiles, `{"files":[null]}`, "files[0] must be a JSON object"},
		{readFiles, `{"files":[{"path":"a\u0000"}]}`, "NUL"},
		{readFiles, `null`, "files is required"},
		{readFiles, `[]`, "JSON object"},
		{inspect, `{"operations":[{"operation":"grep","pattern":"a","limit":5000,"context":20}]}`, ""},
		{inspect, `{"operations":[{"operation":"grep","pattern":"a","limit":5001}]}`, "5000 or less"},
		{inspect, `{"operations":[{"operation":"grep","pattern":"a","context":21}]}`, "20 or less"},
		{inspect, `{"operations":[{"operation":"ls"},{"operation":"glob"}]}`, "operations[1]: glob needs a pattern"},
		{inspect, `{"operations":[{"operation":"find"}]}`, "one of grep, glob, ls"},
		{execCommand, `{"operationId":"` + long(128) + `","command":"\ud83d\ude00 \\ud800"}`, ""},
		{execCommand, `{"operationId":"` + long(129) + `","command":"ls"}`, "129 bytes"},
		{execCommand, `{"operationId":"","command":"ls"}`, "operationId is required"},
		{execCommand, `{"operationId":"\ud800","command":"ls"}`, "well-formed"},
		{execCommand, `{"operationId":"\ude00\ud83d","command":"ls"}`, "well-formed"},
		{execCommand, "{\"operationId\":\"\xff\",\"command\":\"ls\"}", "well-formed"},
		{execCommand, `{"operationId":"a","program":"ls","shell":false,"stdin":"` + long(1<<20) + `"}`, ""},
		{execCommand, `{"operationId":"a","program":"ls","stdin":"` + long(1<<20+1) + `"}`, "limit is 1048576"},
		{execCommand, `{"operationId":"a"}`, "either program"},
		{execCommand, `{"operationId":"a","program":"ls","shell":true}`, "shell true goes with command"},
		{execCommand, `{"operationId":"a","command":"ls","args":["-l"]}`, "args goes with program"},
		{execCommand, `{"operationId":"a","command":"ls","environment":{"A=B":"c"}}`, `"A=B"`},
		{execCommand, `{"operationId":"a","command":"ls","environment":{"A":1}}`, "environment.A must be a JSON string"},
		{writeStdin, `{"operationId":"a","sessionId":1,"chars":"\u0000"}`, ""},
		{writeStdin, `{"operationId":"a","sessionId":1}`, "chars, closeStdin or interrupt"},
		{readProcessOutput, `{"outputId":"output_1","query":"a"}`, ""},
		{readProcessOutput, `{"outputId":"output_1","mode":"search"}`, "needs a query"},
		{readProcessOutput, `{"cursor":"a","mode":"tail"}`, "mode does not go with cursor"},
		{applyPatch, `{"operationId":"a","ifMatch":{},"patch":"` + long(4<<20) + `"}`, ""},
		{applyPatch, `{"operationId":"a","ifMatch":{},"patch":"` + long(4<<20+1) + `"}`, "limit is 4194304"},
		{applyPatch, `{"operationId":"a","patch":"p","ifMatch":{"a":{"contentHash":"x","size":1}}}`, "size"},
		{applyPatch, `{"operationId":"a"}`, "patch is required"},
		{applyPatch, `{"operationId":"a","replace":[{"find":"a","with":"","count":1}]}`, ""},
		{applyPatch, `{"operationId":"a","replace":[{"find":"a","with":"b"}]}`, "replace[0].count is required"},
		{applyPatch, `{"operationId":"a","replace":[{"find":"a","with":"b","count":0}]}`, "count must be 1 or more"},
		{applyPatch, `{"operationId":"a","patch":"p","replace":[{"find":"a","with":"b","count":1}]}`, "patch does not go with replace"},
		{applyPatch, `{"operationId":"a","attachment":{"download_url":"u","file_id":"f"},"saveAs":"p","replace":[]}`, ""},
		{applyPatch, `{"operationId":"a","attachment":{"download_url":"u","file_id":"f"}}`, "saveAs is required"},
		{applyPatch, `{"operationId":"a","attachment":{"download_url":"u","file_id":"f"},"saveAs":"d/"}`, "slash"},
		{applyPatch, `{"operationId":"a","patch":"p","saveAs":"p"}`, "patch does not go with an attachment"},
		{execCommand, `{"operationId":"a","command":"c","patch":"p","replace":[{"find":"a","with":"b","count":1}]}`, "not both"},
		{applyPatch, `{"operationId":"a","patch":"p","ifMatch":{"a":"abc"}}`, `ifMatch["a"] must be a contentHash`},
		{projectControl, `{"action":"open","operationId":"a","taskRef":"t"}`, "taskRef does not go with action open"},
		{projectThreadControl, `{"action":"activity","waitMs":20001}`, "20000 or less"},
		{projectThreadControl, `{"action":"list","limit":101}`, "100 or less"},
		{skills, `{"query":"a","limit":50}`, ""},
		{skills, `{"query":"a","limit":51}`, "50 or less"},
		{skills, `{}`, "one of query, cursor or skillId"},
		{showChanges, `{}`, ""},
		{showChanges, `{"base":"main","source":"apply_patch_history"}`, "base goes only with source repository"},
		{showChanges, `{"context":101}`, "context must be 100 or less"},
		{showChanges, `{"cursor":"c","summaryOnly":true}`, "summaryOnly"},
	} {
		var params mcp.CallToolParams
		if err := json.Unmarshal([]byte(`{"arguments":`+c.arguments+`}`), &params); err != nil {
			t.Fatal(err)
		}
		_, err := newCall(c.tool).run(t.Context(), params)
		want := api.InvalidInput
		if c.named == "" {
			want = api.HostSessionRequired
		}
		if api.CodeOf(err) != want || !strings.Contains(err.Error(), c.named) {
			t.Errorf("%s %.100s: %v", c.tool.name, c.arguments, err)
		}
	}
}

func TestIfMatchInEachOfItsForms(t *testing.T) {
	digits := strings.Repeat("ab", 32)
	hash := "sha256:" + digits
	for given, want := range map[string]api.Expected{
		`null`:           {Bare: new("")},
		`"{\"a\":null}"`: {ByPath: map[string]string{"a": ""}},
		`"` + hash + `"`: {Bare: &hash},
		`{"contentHash":"` + hash + `","mtimeNs":"1"}`:                                                    {Bare: &hash},
		`{"a":null,"b":"` + strings.ToUpper(digits) + `","c":{"contentHash":"` + hash + `","mtimeNs":1}}`: {ByPath: map[string]string{"a": "", "b": hash, "c": hash}},
	} {
		var value any
		if err := json.Unmarshal([]byte(given), &value); err != nil {
			t.Fatal(err)
		}
		if got, err := parseIfMatch(value, true); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", given, got, err)
		}
	}
}

func TestACursorOpensOnlyForItsToolAndOwner(t *testing.T) {
	cursor := newCall(skills).makeCursor("mine", skillsPosition{Query: "go", Offset: 10})
	var at skillsPosition
	if err := newCall(skills).parseCursor("mine", cursor, &at); err != nil || at.Offset != 10 {
		t.Errorf("got %+v, %v", at, err)
	}
	if newCall(skills).parseCursor("theirs", cursor, &at) == nil || newCall(showChanges).parseCursor("mine", cursor, &at) == nil {
		t.Error("a cursor opened elsewhere")
	}
}

func FuzzOpenCursor(f *testing.F) {
	c := newCall(skills)
	sealed := skillsPosition{Query: "go", Offset: 10, Limit: 5}
	genuine := c.makeCursor("owner", sealed)
	for _, seed := range []string{genuine, genuine[1:], genuine + "A", genuine[:20] + "\n" + genuine[20:], "", "e30", strings.Repeat("A", 16)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cursor string) {
		var at skillsPosition
		if err := c.parseCursor("owner", cursor, &at); (err == nil && at != sealed) || (err != nil && api.CodeOf(err) != api.InvalidCursor) {
			t.Errorf("%q opened as %+v, %v", cursor, at, err)
		}
	})
}

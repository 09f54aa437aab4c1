package e2e

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"devspace/oauth/oauthtest"
)

// endpoint is a running server's public port, however it was started.
type endpoint struct{ url, password string }

// grant is one approval, spoken through the official MCP SDK, which shares no code with the server.
type grant struct {
	t       testing.TB
	url     string
	oauth   *oauthtest.Client
	tokens  oauthtest.Tokens
	session *sdk.ClientSession
}

// approve walks OAuth for the folders with these names. With no scopes it takes all three.
func (e endpoint) approve(t testing.TB, folders []string, scopes ...string) *grant {
	t.Helper()
	g := &grant{t: t, url: e.url, oauth: oauthtest.New(t, e.url, e.password)}
	g.tokens = g.oauth.Grant(folders, scopes...)
	g.connect()
	return g
}

// connect makes a new MCP session. The SDK gives its old one up after some failures.
func (g *grant) connect() {
	g.t.Helper()
	client := sdk.NewClient(&sdk.Implementation{Name: "e2e", Version: "1"}, nil)
	session, err := client.Connect(context.Background(), &sdk.StreamableClientTransport{
		Endpoint: g.url + "/mcp", HTTPClient: &http.Client{Transport: g}, DisableStandaloneSSE: true, MaxRetries: -1,
	}, nil)
	must(g.t, err)
	g.session = session
	g.t.Cleanup(func() { _ = session.Close() })
}

// noReuse keeps a test from writing to a connection whose server it has just killed.
var noReuse = &http.Transport{DisableKeepAlives: true}

func (g *grant) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+g.tokens.Access)
	return noReuse.RoundTrip(request)
}

type args = map[string]any

// chat is one ChatGPT conversation.
type chat struct {
	*grant
	subject, conversation string
	// A chat of another client has its own _meta, and may pass a handle with each call.
	ownMeta *args
	handle  string
}

func (g *grant) chat() *chat { return &chat{grant: g, subject: "user-one", conversation: rand.Text()} }

func newID() string { return "op-" + rand.Text() }

// result is a tool's answer. Its fields are reached by paths such as "items.0.content".
type result struct {
	isError  bool
	sentence string
	data     any
	meta     map[string]any
}

func (r result) get(path string) any {
	value := r.data
	for key := range strings.SplitSeq(path, ".") {
		switch node := value.(type) {
		case map[string]any:
			value = node[key]
		case []any:
			index, err := strconv.Atoi(key)
			if err != nil || index >= len(node) {
				return nil
			}
			value = node[index]
		default:
			return nil
		}
	}
	return value
}

func (r result) text(path string) string {
	text, _ := r.get(path).(string)
	return text
}

// number is -1 where there is none.
func (r result) number(path string) int {
	if number, ok := r.get(path).(float64); ok {
		return int(number)
	}
	return -1
}

func (r result) list(path string) []result {
	items, _ := r.get(path).([]any)
	results := make([]result, len(items))
	for i, item := range items {
		results[i] = result{data: item}
	}
	return results
}

func (r result) String() string {
	encoded, _ := json.Marshal(r.data)
	return fmt.Sprintf("%s %s", r.sentence, encoded)
}

func (c *chat) meta() map[string]any {
	if c.ownMeta != nil {
		return maps.Clone(*c.ownMeta) // the SDK adds to it
	}
	return map[string]any{"openai/subject": c.subject, "openai/session": c.conversation}
}

// try gives an error only when no tool result arrived.
func (c *chat) try(tool string, arguments args) (result, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if c.handle != "" {
		arguments = maps.Collect(maps.All(arguments))
		arguments["chat"] = c.handle
	}
	answer, err := c.session.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: arguments, Meta: c.meta()})
	if err != nil {
		return result{}, err
	}
	r := result{isError: answer.IsError, sentence: answer.Content[0].(*sdk.TextContent).Text, data: answer.StructuredContent, meta: answer.Meta}
	// The stored schemas are ChatGPT's, which have no handle.
	if err := checkOutputSchema(tool, r.data); err != nil && (c.ownMeta == nil || r.get("chat") == nil) {
		c.t.Errorf("a result of %s does not fit its outputSchema: %.500v", tool, err)
	}
	if r.isError {
		if missing := missingFromText(r.sentence, r.data); missing != nil {
			c.t.Errorf("%s failed, and its text lacks %.200q:\n%.2000s", tool, missing, r.sentence)
		}
	}
	return r, nil
}

func (c *chat) call(tool string, arguments args) result {
	c.t.Helper()
	r, err := c.try(tool, arguments)
	must(c.t, err)
	return r
}

func (c *chat) ok(tool string, arguments args) result {
	c.t.Helper()
	r := c.call(tool, arguments)
	if r.isError {
		c.t.Fatalf("%s failed: %.2000s", tool, r)
	}
	return r
}

func (c *chat) fails(code, tool string, arguments args) result {
	c.t.Helper()
	r := c.call(tool, arguments)
	if !r.isError || r.text("error.code") != code {
		c.t.Fatalf("%s should fail with %s, but gave: %.2000s", tool, code, r)
	}
	return r
}

func (c *chat) ref(label string) string {
	c.t.Helper()
	listing := c.ok("list_projects", nil)
	for _, project := range listing.list("projects") {
		if project.text("label") == label {
			return project.text("projectRef")
		}
	}
	c.t.Fatalf("no Project is labelled %q: %s", label, listing)
	return ""
}

func (c *chat) open(label string) result {
	c.t.Helper()
	return c.ok("project_control", args{"action": "open", "operationId": newID(), "projectRef": c.ref(label)})
}

func (c *chat) openWorktree(label string) result {
	c.t.Helper()
	return c.ok("project_control", args{"action": "open", "operationId": newID(), "projectRef": c.ref(label), "checkoutKind": "worktree"})
}

func (c *chat) resume(taskRef string) result {
	c.t.Helper()
	return c.ok("project_control", args{"action": "resume", "operationId": newID(), "taskRef": taskRef})
}

// save makes the chat's first save, and gives the taskRef.
func (c *chat) save(title, progress string) string {
	c.t.Helper()
	return c.ok("save_progress", args{"operationId": newID(), "title": title, "progress": progress}).text("task.taskRef")
}

func (c *chat) thread() string {
	c.t.Helper()
	return c.ok("project_thread_control", args{"action": "resolve"}).text("thread.threadRef")
}

func readArgs(path string) args { return args{"files": []args{{"path": path}}} }

// read gives a file's item.
func (c *chat) read(path string) result {
	c.t.Helper()
	return c.ok("read_files", readArgs(path)).list("items")[0]
}

func hashOf(content string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))) }

func patchArgs(body string, ifMatch args) args {
	return args{"operationId": newID(), "patch": "*** Begin Patch\n" + body + "\n*** End Patch", "ifMatch": ifMatch}
}

// addArgs adds a file of one line.
func addArgs(path, line string) args {
	return patchArgs("*** Add File: "+path+"\n+"+line, args{path: nil})
}

// replace reads a file and changes one line of it.
func (c *chat) replace(path, old, updated string) result {
	c.t.Helper()
	return c.ok("apply_patch", patchArgs("*** Update File: "+path+"\n@@\n-"+old+"\n+"+updated, args{path: c.read(path).get("version")}))
}

func shellArgs(command string) args { return args{"operationId": newID(), "command": command} }

func (c *chat) start(command string) result {
	c.t.Helper()
	return c.ok("exec_command", shellArgs(command))
}

// finish polls a command to its end, and gives all of its output and its last snapshot.
func (c *chat) finish(snapshot result) (string, result) {
	c.t.Helper()
	output := snapshot.text("output.text")
	for deadline := time.Now().Add(5 * time.Minute); snapshot.text("status") == "running"; output += snapshot.text("output.text") {
		if time.Now().After(deadline) {
			c.t.Fatalf("the command is still running: %s", output)
		}
		snapshot = c.ok("read_process_output", args{"sessionId": snapshot.number("sessionId")})
	}
	return output, snapshot
}

// run gives the output of a command that must succeed.
func (c *chat) run(command string) string {
	c.t.Helper()
	output, last := c.finish(c.start(command))
	if last.number("exitCode") != 0 {
		c.t.Fatalf("%s: %s\n%s", command, last, output)
	}
	return output
}

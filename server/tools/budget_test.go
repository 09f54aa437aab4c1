package tools

import (
	"encoding/json"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/prometheus/client_golang/prometheus"

	"devspace/server/config"
)

func newTestServer() *Server {
	settings := &config.Settings{ResultBytes: 16_000, MaxRequestBodyBytes: 1 << 20}
	return New(Options{
		Settings: func() *config.Settings { return settings }, Metrics: prometheus.NewRegistry(), Log: slog.New(slog.DiscardHandler),
	})
}

func randomValue(random *rand.Rand, depth int) any {
	if depth == 0 || random.IntN(4) == 0 {
		return strings.Repeat([]string{"x", "\x01", "語", `"`}[random.IntN(4)], random.IntN(1<<random.IntN(14)))
	}
	if random.IntN(2) == 0 {
		return map[string]any{"a": randomValue(random, depth-1), "b": randomValue(random, depth-1), "n": 1}
	}
	list := make([]any, random.IntN(14))
	for i := range list {
		list[i] = randomValue(random, depth-1)
	}
	return list
}

func TestAResultThatIsTooLargeIsCutAndMarked(t *testing.T) {
	s, random, cut := newTestServer(), rand.New(rand.NewPCG(3, 4)), 0
	c := &call{tool: readFiles, settings: s.Settings()}
	for range 60 {
		answer := reply{sentence: "Done.", data: map[string]any{"items": randomValue(random, 3), "instructionsDelta": "keep me"}}
		tooLarge := resultSize(answer.sentence, answer.data) > 16_000
		result := s.succeeded(c, answer)
		text, data := result.Content[0].(mcp.TextContent).Text, result.StructuredContent.(map[string]any)
		if resultSize(text, data) > 16_000 || data["instructionsDelta"] != "keep me" ||
			(data["cutToFit"] == true) != tooLarge || strings.Contains(text, cutNotice) != tooLarge {
			t.Fatalf("%d bytes, too large at first %v: %s", resultSize(text, data), tooLarge, text)
		}
		if answer.neverCut = true; tooLarge {
			cut++
			if whole := s.succeeded(c, answer); resultSize("Done.", whole.StructuredContent) <= 16_000 {
				t.Fatal("a reply that must stay whole was cut")
			}
		}
	}
	if cut < 10 {
		t.Errorf("only %d results were too large", cut)
	}
}

func TestJSONNestedTooDeepIsNamed(t *testing.T) {
	body := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":` + strings.Repeat("[", 10_001) + strings.Repeat("]", 10_001) + "}"
	answer := httptest.NewRecorder()
	newTestServer().ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(body)))
	if answer.Code != http.StatusBadRequest || !strings.Contains(answer.Body.String(), "nested more than 10,000") {
		t.Errorf("%d %s", answer.Code, answer.Body)
	}
}

func TestToolsAreDeclaredAsChatGPTAsks(t *testing.T) {
	for _, definition := range listed(allScopes, config.WidgetsFull) {
		for _, key := range []string{"openai/toolInvocation/invoking", "openai/toolInvocation/invoked"} {
			if status, _ := definition.Meta.AdditionalFields[key].(string); status == "" || len(status) > 64 {
				t.Errorf("%s: %s is %q", definition.Name, key, status)
			}
		}
		var input struct{ Properties map[string]struct{ Type any } }
		if err := json.Unmarshal(definition.RawInputSchema, &input); err != nil {
			t.Fatal(err)
		}
		for field, declared := range input.Properties {
			if declared.Type == nil {
				t.Errorf("%s: %s has no type", definition.Name, field)
			}
		}
	}
}

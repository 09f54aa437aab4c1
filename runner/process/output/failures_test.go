package output

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestFailuresOfRealTools(t *testing.T) {
	if testing.Short() {
		t.Skip("runs compilers and test runners")
	}
	const goMod = "module sample\n\ngo 1.22\n"
	for name, c := range map[string]struct {
		files  map[string]string
		script string
		// Each is in a line that is found, and nothing found says "passes".
		want []string
	}{
		"go test": {map[string]string{"go.mod": goMod, "a_test.go": `package a
import "testing"
func Test_passes_on_error(t *testing.T) {}
func TestSum(t *testing.T) { t.Errorf("got 3") }
func TestPanic(t *testing.T) { panic("boom") }`},
			"go test -v -vet=off", []string{"--- FAIL: TestSum", "a_test.go:4: got 3", "panic: boom", "FAIL\tsample"}},
		"go build": {map[string]string{"go.mod": goMod, "a.go": "package a\nvar x = missing\n"},
			"go build", []string{"a.go:2:9: undefined: missing"}},
		"pytest": {map[string]string{"test_a.py": "def test_passes_on_error(): pass\ndef test_sum():\n    assert 1 + 1 == 3\n"},
			"$(command -v pytest-3 pytest | head -n 1) -v --color=yes", []string{"E       assert (1 + 1) == 3", "test_a.py:3: AssertionError", "FAILED test_a.py::test_sum", "1 failed"}},
		"python": {map[string]string{"a.py": "print('passes: 0 failed, no error')\n{}['key']\n"},
			"python3 a.py", []string{"Traceback", "KeyError: 'key'"}},
		"node": {map[string]string{"a.js": "null.x\n"},
			"node a.js", []string{"TypeError: Cannot read"}},
		"node --test": {map[string]string{"a.test.js": "const test = require('node:test')\ntest('passes on error', () => {})\ntest('sum', () => require('node:assert').equal(2, 3))\n"},
			"node --test-reporter=tap a.test.js; node --test-reporter=spec a.test.js", []string{"not ok 2 - sum", "✖ sum", "2 == 3"}},
		"gcc": {map[string]string{"a.c": "int main(void) { return missing; }\n", "b.c": "void f(void);\nint main(void) { f(); }\n", "c.c": "#include <absent.h>\n"},
			"gcc -fdiagnostics-color=always a.c; gcc b.c; gcc c.c", []string{"a.c:1:25: error:", "undefined reference to", "fatal error: absent.h"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			command := exec.Command("sh", "-c", c.script)
			command.Dir, command.Env = t.TempDir(), append(os.Environ(), "LC_ALL=C.UTF-8", "GOFLAGS=")
			for name, text := range c.files {
				if err := os.WriteFile(filepath.Join(command.Dir, name), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			raw, _ := command.CombinedOutput()
			page, _, err := stored(t, string(raw), 1<<20).Search(t.Context(), 0, Failures)
			if err != nil {
				t.Fatal(err)
			}
			found := ""
			for _, match := range page.Matches {
				found += match.Text + "\n"
			}
			for _, want := range c.want {
				if !strings.Contains(found, want) || strings.Contains(found, "passes") {
					t.Fatalf("want %q, found:\n%s\nin:\n%s", want, found, raw)
				}
			}
		})
	}
}

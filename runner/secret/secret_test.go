package secret

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"go/build"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"
)

const value = "correct-horse-9"

// Tokens are put together here, so that scanners do not take this file for a leak.
var githubToken = "ghp" + "_" + strings.Repeat("a1B2c3", 6)

func starred(masked string) string { return markerPattern.ReplaceAllString(masked, "*") }

func pemBlock(kind string, size int) string {
	body := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(body)
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: body}))
}

func eachLine(text, before, after string) string {
	return regexp.MustCompile(`(?m)^.+$`).ReplaceAllString(text, before+"${0}"+after)
}

func TestTokensAndKnownValuesAreHiddenAndNothingElse(t *testing.T) {
	m := New("key", []string{value, "horse-9-battery"})
	for text, want := range map[string]string{
		"url=https://me:" + value + "@host":                     "url=https://me:*@host",
		"x" + value + "-battery":                                "x*",
		`"\n` + githubToken + `".`:                              `"\n*".`,
		"token=\x1b[0m" + githubToken:                           "token=\x1b[0m*",
		"next=%2F%3Ft%3D" + githubToken:                         "next=%2F%3Ft%3D*",
		"eyJ0eXAi" + strings.Repeat("OiJKV1.QiL", 8):            "*",
		"eyJraWQi" + strings.Repeat("OiJKV1.QiL", 8):            "*",
		"AKIA" + "J2X4QWERTY7UIOPA ok":                          "* ok",
		"sk-" + "proj-" + strings.Repeat("Zy9_x", 9):            "*",
		"eyJhbGci" + strings.Repeat("OiJIUz.I1N", 8) + ". Next": "*. Next",
	} {
		if got := starred(m.MaskString(text)); got != want {
			t.Errorf("%q gave %q", text, got)
		}
	}
	for _, text := range []string{
		`password = "hunter22-and-more"`, "ghp_" + strings.Repeat("x", 36), "ghp_short1A",
		"risk-assessment-2024-for-the-whole-of-the-company", "sk-learn-is-a-library-for-machine-learning",
		pemBlock("CERTIFICATE", 500), pemBlock("PUBLIC KEY", 200),
		"const begin = \"-----BEGIN PRIVATE KEY-----\"\nconst somethingElse = 1\nconst end = \"-----END PRIVATE KEY-----\"",
	} {
		if got := m.MaskString(text); got != text {
			t.Errorf("%q gave %q", text, got)
		}
	}
	if m.MaskString(value) == New("another key", []string{value}).MaskString(value) {
		t.Error("a marker does not depend on the key")
	}
}

func TestAKeyIsHiddenInEveryUsualForm(t *testing.T) {
	short, _ := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	for _, key := range []string{
		pemBlock("RSA PRIVATE KEY", 1190), pemBlock("OPENSSH PRIVATE KEY", 386), pemBlock("PGP PRIVATE KEY BLOCK", 5000),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: short})),
	} {
		lines := strings.SplitAfter(key, "\n")
		quoted, _ := json.Marshal(key)
		for form, text := range map[string]string{
			"plain": key, "CRLF": strings.ReplaceAll(key, "\n", "\r\n"), "indented": eachLine(key, "    ", ""),
			"JSON": string(quoted), "JSON from PHP": strings.ReplaceAll(string(quoted), "/", `\/`),
			"Go": eachLine(key, "\t\"", `\n" +`), "grep": eachLine(key, "deploy/keys/id.pem:7:", ""),
			"coloured": eachLine(key, "\x1b[32m", "\x1b[m"), "echoed": strings.ReplaceAll(key, "\n", " "),
			"head": strings.Join(lines[:2], ""), "tail": strings.Join(lines[1:], ""),
		} {
			masked := New("key", nil).MaskString(text)
			for _, line := range lines[1 : len(lines)-2] {
				if line = strings.TrimSpace(line); strings.Contains(masked, line[max(len(line)-10, 0):]) {
					t.Errorf("%s: %q shows in %.300q", form, line, masked)
				}
			}
			if strings.Count(masked, "\n") != strings.Count(text, "\n") || !strings.Contains(masked, " PRIVATE KEY") ||
				form == "grep" && strings.Count(masked, "deploy/keys/id.pem:7:") != len(lines)-1 {
				t.Errorf("%s: too much is hidden in %.300q", form, masked)
			}
		}
	}
}

func TestWhichValuesOfAnEnvFileAreSecrets(t *testing.T) {
	got := parseEnv("\uFEFFAPI_KEY=plain-value # a comment\r\nexport DB_PASSWORD='with # space'\n" +
		"stripeSecret = \"first-line\nsecond\\\"line\"\n# OLD_TOKEN=commented-out\n" +
		"DATABASE_URL=postgres://me:url@password@db/shop\nКЛЮЧ=не-секрет-вовсе\nPASS=пароль-длинный\n" +
		"SHORT_KEY=1234567\nMAX_TOKENS=100000000\nAUTH_URL=http://localhost:3000\nKEY_FILE=/etc/the/key\n" +
		"GIT_AUTHOR_EMAIL=me@example.com\nPWD=/home/someone\nPG_PASSWORD=postgres\nNEXT_KEY=${API_KEY}\nEMPTY_KEY=\nDEBUG=everything\n" +
		"NOTE=\"never closed\nLAST_KEY=\"after-a-quote\"\n")
	slices.Sort(got)
	want := []string{"after-a-quote", "commented-out", "first-line", "plain-value", `second"line`, `second\"line`, "url@password",
		"with # space", "пароль-длинный"}
	if got = slices.Compact(got); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestValuesComeFromTheProjectAndTheEnvironmentAndAreRemembered(t *testing.T) {
	project, worktree := t.TempDir(), t.TempDir()
	t.Setenv("SOME_TOKEN", "from-the-runner")
	for name, content := range map[string]string{
		project + "/.env": "A_KEY=from-the-top", project + "/apps/web/.env.local": "A_KEY=from-an-app",
		worktree + "/.env.test":          "\xff\xfe" + strings.Join(strings.Split("A_KEY=from-utf-16", ""), "\x00") + "\x00",
		project + "/node_modules/x/.env": "A_KEY=from-a-package",
	} {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil || os.WriteFile(name, []byte(content), 0o644) != nil {
			t.Fatal(name, err)
		}
	}
	if err := syscall.Mkfifo(project+"/.env.pipe", 0o600); err != nil {
		t.Fatal(err)
	}
	const text = "from-the-runner from-the-top from-an-app from-utf-16 from-a-package"
	var finder Finder
	for range 2 {
		if got := starred(finder.For(project, worktree).MaskString(text)); got != "* * * * from-a-package" {
			t.Errorf("got %q", got)
		}
		_ = os.Remove(project + "/.env") // absent the second time
	}
	other := t.TempDir()
	if got := starred(finder.For(other, other).MaskString(text)); strings.Count(got, "*") != 1 {
		t.Errorf("another Project got %q", got)
	}
}

func TestANewEnvFileCountsAtOnceInAFolderThatWasListedBefore(t *testing.T) {
	project, old := t.TempDir(), time.Now().Add(-time.Hour)
	if err := os.Chtimes(project, old, old); err != nil {
		t.Fatal(err)
	}
	var finder Finder
	for _, want := range []string{value, "*"} {
		if got := starred(finder.For(project, project).MaskString(value)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if err := os.WriteFile(project+"/.env", []byte("A_KEY="+value), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAStreamIsMaskedAsTheWholeTextIs(t *testing.T) {
	m, random := New("key", []string{value}), rand.New(rand.NewPCG(1, 2))
	pieces := []string{value, " " + githubToken + " ", "\n" + pemBlock("PRIVATE KEY", 3000), "\n", "plain words, "}
	for range 3 {
		var text []byte
		for len(text) < 3*chunkBytes {
			text = append(text, strings.Repeat(pieces[random.IntN(len(pieces))], 1+random.IntN(3))...)
		}
		streamed, err := io.ReadAll(m.Reader("file", iotest.HalfReader(bytes.NewReader(text))))
		if err != nil || !bytes.Equal(streamed, m.Mask(text)) {
			t.Fatalf("the stream differs (%v)", err)
		}
		masked, restore, ok := m.Reversibly(string(text))
		if !ok || masked != string(streamed) || restore(masked) != string(text) {
			t.Fatal("the text does not come back")
		}
	}
	if _, _, ok := m.Reversibly(value + m.MaskString(value)); ok {
		t.Error("a marker in the text would become the secret")
	}
}

func TestTheStartOfASecretIsNotFinished(t *testing.T) {
	m := New("key", []string{value})
	for text, want := range map[string]string{
		"a " + value[:9]: "a ", "a " + githubToken[:9]: "a ", "a " + value: "a " + value, "Enter cor": "Enter cor",
		value[:9] + "\n": value[:9] + "\n",
	} {
		if got := text[:m.Finished([]byte(text))]; got != want {
			t.Errorf("%q gave %q", text, got)
		}
	}
}

func TestADiffKeepsItsSignsAndHidesOldValuesAndKeysWithoutBorders(t *testing.T) {
	m := New("key", nil)
	line := func(n byte) string { return base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{n, 7, 200}, 16)) }
	hash := strings.Repeat("ab12", 16)
	for _, c := range []struct{ name, diff, want string }{
		{"a/.env", "@@ -2 +2 @@ A_KEY=cut-by-gi\n-B_KEY=old-value\n+B_KEY=new-value\n", "@@ -2 +2 @@\n-B_KEY=*\n+B_KEY=*\n"},
		{"id", "@@ -0,0 +1,2 @@\n+-----BEGIN PRIVATE KEY-----\n+" + line(1) + "\n", "@@ -0,0 +1,2 @@\n+-----BEGIN PRIVATE KEY-----\n+*\n"},
		{"id", fmt.Sprintf("@@ -5,2 +5,2 @@ %s\n %s\n-%s\n+%s\n", line(1), line(2), line(3), line(4)), "@@ -5,2 +5,2 @@\n *\n-*\n+*\n"},
		{"sums", "@@ -1 +0,0 @@\n-" + hash + "\n", "@@ -1 +0,0 @@\n-" + hash + "\n"},
	} {
		if got := starred(string(m.MaskDiff(c.name, []byte(c.diff)))); got != c.want {
			t.Errorf("%q gave %q", c.diff, got)
		}
	}
}

func BenchmarkMask(b *testing.B) {
	source, err := os.ReadFile("env.go")
	if err != nil {
		b.Fatal(err)
	}
	m, text := New("key", []string{value}), bytes.Repeat(source, 100)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		m.Mask(text)
	}
}

// BenchmarkFor is what hiding secrets adds to each call, in a Project as large as Go's own source.
func BenchmarkFor(b *testing.B) {
	var finder Finder
	dir := filepath.Join(build.Default.GOROOT, "src")
	for b.Loop() {
		finder.For(dir, dir)
	}
}

func TestTheSearchForEnvFilesAtItsLimits(t *testing.T) {
	const line = "A_KEY=" + value
	hidden := func(project, name, content, secret string) bool {
		name = filepath.Join(project, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil || os.WriteFile(name, []byte(content), 0o644) != nil {
			t.Fatal(name, err)
		}
		return starred(new(Finder).For(project, project).MaskString(secret)) == "*"
	}
	for past := range 2 {
		// The last folder of the search is the only one on its level.
		crowded := t.TempDir()
		for i := range 299 + past {
			if err := os.Mkdir(fmt.Sprint(crowded, "/", i), 0o755); err != nil {
				t.Fatal(err)
			}
		}
		for name, got := range map[string]bool{
			"3 folders deep": hidden(t.TempDir(), strings.Repeat("a/", 3+past)+".env", line, value),
			"300 folders":    hidden(crowded, "0/last/.env", line, value),
			"8 characters":   hidden(t.TempDir(), ".env", "A_KEY="+value[:8-past], value[:8-past]),
			"1 MiB":          hidden(t.TempDir(), ".env", strings.Repeat("\n", 1<<20-len(line)+past)+line, value),
		} {
			if got != (past == 0) {
				t.Errorf("%s, and %d past it: hidden is %v", name, past, got)
			}
		}
	}
}

package secret

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"devspace/runner/api/disk"
)

const (
	minValueLength = 8
	maxEnvBytes    = 1 << 20
	// maxRemembered bounds the values that are kept for one Project after their file has lost them.
	maxRemembered = 1000
)

var (
	assignment = regexp.MustCompile(`(?m)^[ \t#]*(?:export[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*(?:=|: )[ \t]*` +
		`("(?:[^"\\]|\\(?s:.))*"|'[^']*'|` + "`[^`]*`" + `|[^\r\n]*)`)
	secretName = regexp.MustCompile(`SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|(?:KEY|TOKEN)(?:$|[_.-])` +
		`|(?:^|[_.-])(?:PASS|AUTH|SALT|DSN|PAT|KEYS)(?:$|[_.-])|[_.-](?:PWD|PW)$`)
	// A name with such an end says where a secret is, or what goes with it.
	harmlessName = regexp.MustCompile(`[_.-](?:FILE|PATH|DIR|SOCK|URL|URI|HOST|DOMAIN|NAME|USER|USERNAME|TYPE|TTL)$` +
		`|^GIT_CONFIG_KEY_`)
	urlPassword = regexp.MustCompile(`://[^\s:/@]*:([^\s/]+)@`)
	comment     = regexp.MustCompile(`[ \t]+#.*`)
	// Hiding these would hide ordinary words all over a Project.
	commonDefaults = []string{"password", "postgres", "changeme", "localhost", "disabled", "required", "development"}
)

// Finder makes the Maskers of one runner.
type Finder struct {
	// Key must be unknown to models, and should last across restarts so that markers do.
	Key string

	searcher searcher

	mu sync.Mutex
	// remembered keeps hiding a value after a command has moved or rewritten its file. The newest are last.
	remembered map[string][]string
}

// For returns the Masker for a Project, from its .env files as they are now. checkout is its folder or a worktree's.
func (f *Finder) For(project, checkout string) *Masker {
	var values []string
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		values = append(values, secretsOf(name, value)...)
	}
	for _, dir := range slices.Compact([]string{project, checkout}) {
		for _, file := range f.searcher.envFiles(dir) {
			values = append(values, parseEnv(readEnvFile(file))...)
		}
	}
	slices.Sort(values)
	values = slices.Compact(values)

	f.mu.Lock()
	defer f.mu.Unlock()
	gone := slices.DeleteFunc(slices.Clone(f.remembered[project]), func(value string) bool {
		_, found := slices.BinarySearch(values, value)
		return found
	})
	if f.remembered == nil {
		f.remembered = map[string][]string{}
	}
	f.remembered[project] = slices.Concat(gone[max(len(gone)-maxRemembered, 0):], values)
	return New(f.Key, f.remembered[project])
}

// ForFile returns a Masker that also knows the values in text, if that is of a .env file.
// So such a file is masked however deep it lies, and also in a version that is no longer on disk.
func (m *Masker) ForFile(name string, text []byte) *Masker {
	if m == nil || !isEnvFile(name) {
		return m
	}
	return New(m.key, slices.Concat(m.values, parseEnv(string(text[:min(len(text), maxEnvBytes)]))))
}

func isEnvFile(name string) bool { return strings.HasPrefix(path.Base(name), ".env") }

// readEnvFile follows links, as the programs that read the file do. It opens no pipe, which a password manager may serve.
func readEnvFile(name string) string {
	raw, _ := disk.ReadStart(name, 0, maxEnvBytes) // if this fails, a command of this user cannot read it either
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), raw)
	return text
}

// parseEnv returns the secrets in a .env file, also those in lines that are commented out.
// A value with escapes is returned both as it is written and as a program gets it.
func parseEnv(text string) (values []string) {
	unescape := strings.NewReplacer(`\n`, "\n", `\"`, `"`, `\\`, `\`, `\$`, `$`)
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r", "\n")
	matches := assignment.FindAllStringSubmatch(text, -1)
	// Each line is also read alone, or a quote that is never closed would swallow the assignments after it.
	for line := range strings.Lines(text) {
		if match := assignment.FindStringSubmatch(line); match != nil && (isQuoted(match[2]) || !startsWithQuote(match[2])) {
			matches = append(matches, match)
		}
	}
	for _, match := range matches {
		name, value := match[1], match[2]
		if isQuoted(value) {
			value = value[1 : len(value)-1]
			values = append(values, secretsOf(name, unescape.Replace(value))...)
		} else {
			value = comment.ReplaceAllString(value, "")
		}
		values = append(values, secretsOf(name, value)...)
	}
	return values
}

func startsWithQuote(value string) bool { return strings.IndexAny(value, "\"'`") == 0 }

func isQuoted(value string) bool {
	return len(value) > 1 && startsWithQuote(value) && value[0] == value[len(value)-1]
}

// secretsOf returns what to hide of a variable: each line of its value if the name sounds secret, and a URL's password.
func secretsOf(name, value string) (secrets []string) {
	name = strings.ToUpper(name)
	if secretName.MatchString(name) && !harmlessName.MatchString(name) || strings.HasSuffix(name, "WEBHOOK_URL") {
		for line := range strings.Lines(value) {
			secrets = append(secrets, strings.TrimSpace(line))
		}
	}
	if match := urlPassword.FindStringSubmatch(value); match != nil {
		secrets = append(secrets, match[1])
	}
	return slices.DeleteFunc(secrets, func(secret string) bool {
		return utf8.RuneCountInString(secret) < minValueLength || len(secret) > maxTokenBytes || isPlaceholder(secret)
	})
}

var reference = regexp.MustCompile(`^\$(?:\{[^}]*\}|[A-Z_][A-Z0-9_]*|\(.*\))$|^-----[A-Z0-9 ]+-----$`)

// isPlaceholder reports whether a value is a well-known default, names another variable, or is a key's border.
func isPlaceholder(value string) bool {
	return slices.Contains(commonDefaults, strings.ToLower(value)) || reference.MatchString(value)
}

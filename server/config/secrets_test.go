package config

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"devspace/server/config/password"
)

const (
	first  = "correct horse battery"
	second = "пароль из шестнадцати"
)

func accepts(s *Secrets, secret string) bool {
	return must(s.CheckPassword(context.Background(), secret))
}

func TestTheOriginalsAuthFileLoadsUnchanged(t *testing.T) {
	e := newEnv(t)
	// The hash was made by the reference implementation of Argon2.
	content := `{"schemaVersion": 2, "ownerPasswordHash": "$argon2id$v=19$m=19456,t=2,p=1$MDEyMzQ1Njc4OWFiY2RlZg$69I7qCjDTsQwhQqFvpQJiqEI0lGQvxC84fXE0Ktxca4",
		"masterKey": "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8", "keyDerivation": "hkdf-v1", "later": true}`
	write(t, e, AuthFile, content)
	s := must(e.Open(io.Discard)).Secrets()
	equal(t, []bool{accepts(s, first), accepts(s, first+" "), accepts(s, "")}, []bool{true, false, false})
	equal(t, must(e.EnsurePassword()), "")
	equal(t, string(must(os.ReadFile(pathOf(e, AuthFile)))), content)
	// Stored tokens and Actors depend on these bytes.
	equal(t, fmt.Sprintf("%x", s.Key("control")), "ef731b3daddaf214890c5fde595367597a0d0a7da167ae93ecd49fb2e22db685")
	equal(t, must(with(newEnv(t), MasterKeyVariable, "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8").LoadSecrets()).Key("control"), s.Key("control"))

	must(e.SetPassword(second))
	equal(t, must(e.read(AuthFile)).Root["later"], true)
}

func TestAFirstStartGeneratesSecretsOnce(t *testing.T) {
	e := newEnv(t)
	_, err := e.LoadSecrets()
	equal(t, err, ErrNoMasterKey)
	live := must(e.Open(io.Discard))
	key := live.Secrets().Key("a")
	equal(t, accepts(live.Secrets(), ""), false)

	secret := must(live.EnsurePassword())
	equal(t, []any{accepts(live.Secrets(), secret), must(live.EnsurePassword()), live.Secrets().Key("a")}, []any{true, "", key})
	equal(t, bytes.Equal(key, live.Secrets().Key("b")), false)
	equal(t, must(os.Stat(pathOf(e, AuthFile))).Mode(), os.FileMode(0o600))
	equal(t, strings.Contains(string(must(os.ReadFile(pathOf(e, AuthFile)))), secret), false)
}

func TestTheEpochChangesExactlyWithThePassword(t *testing.T) {
	e := newEnv(t)
	epoch := func(e Env) string { return must(e.Open(io.Discard)).Secrets().Epoch }
	withFirst, withSecond := with(e, PasswordVariable, first), with(e, PasswordVariable, second)
	original := epoch(withFirst)
	equal(t, []bool{epoch(withFirst) == original, epoch(withSecond) == original}, []bool{true, false})
	equal(t, epoch(newEnv(t, PasswordVariable, first)) == original, false)

	t.Log("moving the password from the variable to the file is no change")
	equal(t, must(withFirst.SetPassword(first)), false)
	live := must(e.Open(io.Discard))
	equal(t, []any{must(e.SetPassword(first)), live.Secrets().Epoch}, []any{false, original})

	equal(t, must(e.SetPassword(second)), true)
	s := live.Secrets()
	equal(t, []bool{s.Epoch == original, accepts(s, first), accepts(s, second), epoch(withSecond) == s.Epoch}, []bool{false, false, true, true})
	equal(t, accepts(must(withFirst.LoadSecrets()), second), false)
}

func TestBadSecretsAreNamedAndNotQuoted(t *testing.T) {
	for _, c := range []struct{ variable, value, file, want string }{
		{variable: PasswordVariable, value: "hunter2", want: PasswordVariable},
		{variable: MasterKeyVariable, value: "hunter2", want: MasterKeyVariable},
		{file: "{\n\"masterKey\": \"hunter2\"}", want: "auth.json line 2: masterKey"},
		{file: `{"ownerPasswordHash": "hunter2"}`, want: "password reset"},
		{file: `{"ownerPasswordHash": "$argon2id$v=19$m=99999999,t=2,p=1$AAAAAAAAAAA$AAAAAAAAAAAAAAAAAAAAAA"}`, want: "password reset"},
	} {
		e := newEnv(t, c.variable, c.value)
		if c.file != "" {
			write(t, e, AuthFile, c.file)
		}
		_, err := e.Open(io.Discard)
		wantError(t, err, c.want)
		equal(t, strings.Contains(fmt.Sprint(err), "hunter2"), false)
		if c.want == "password reset" {
			equal(t, must(e.SetPassword(first)), true)
		}
	}
	for secret, valid := range map[string]bool{
		strings.Repeat("é", 15): false, strings.Repeat("é", 16): true, strings.Repeat("a", 1024): true, strings.Repeat("a", 1025): false, first + "\n": false,
	} {
		equal(t, password.Validate(secret) == nil, valid)
	}
}

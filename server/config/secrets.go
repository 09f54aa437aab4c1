package config

import (
	"context"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"devspace/server/config/jsonfile"
	"devspace/server/config/password"
)

// The variables that replace what auth.json holds.
const (
	PasswordVariable  = "DEVSPACE_OAUTH_OWNER_TOKEN"
	MasterKeyVariable = "DEVSPACE_MASTER_KEY"
)

const (
	hashField       = "ownerPasswordHash"
	masterKeyField  = "masterKey"
	derivationField = "keyDerivation"
	keyBytes        = 32
)

// ErrNoMasterKey means that DevSpace has never been started or set up with this config folder.
var ErrNoMasterKey = errors.New("there is no master key yet")

// Secrets holds the master key and the hash of the Owner password. A reload makes a new value.
type Secrets struct {
	// Epoch changes exactly when the Owner password does. It is keyed, so it tells nothing about the password.
	Epoch string

	master []byte
	// hash is nil while there is no password.
	hash *password.Hash
}

// String keeps secrets out of formatted text.
func (*Secrets) String() string { return "secrets" }

// Key derives 32 bytes for one purpose. They stay the same when the password changes.
func (s *Secrets) Key(purpose string) []byte {
	key, _ := hkdf.Expand(sha256.New, s.master, "devspace "+purpose, keyBytes) // fails only for a longer key
	return key
}

// ControlBearer is the Authorization header by which a command proves to the control port that it can read auth.json.
func (s *Secrets) ControlBearer() string { return "Bearer " + hex.EncodeToString(s.Key("control")) }

func (s *Secrets) IsControlBearer(header string) bool {
	return hmac.Equal([]byte(header), []byte(s.ControlBearer()))
}

func (s *Secrets) HasPassword() bool { return s.hash != nil }

// CheckPassword says whether secret is the Owner password. It may wait for other checks, and fails only when ctx ends.
func (s *Secrets) CheckPassword(ctx context.Context, secret string) (bool, error) {
	if s.hash == nil {
		return false, nil
	}
	return s.hash.Matches(ctx, secret)
}

// LoadSecrets reads the secrets once, and writes nothing.
func (e Env) LoadSecrets() (*Secrets, error) {
	d, err := e.read(AuthFile)
	if err != nil {
		return nil, err
	}
	return e.parseSecrets(d)
}

func (e Env) parseSecrets(d *jsonfile.Document) (*Secrets, error) {
	s := &Secrets{}
	var err error
	if stored := d.Root[hashField]; stored != nil && stored != "" {
		if s.hash, err = password.ParseHash(fmt.Sprint(stored)); err != nil {
			return nil, d.ErrorAt(hashField, err)
		}
	}
	secret := e(PasswordVariable)
	if secret != "" {
		if err := password.Validate(secret); err != nil {
			return nil, fmt.Errorf("%s: %w", PasswordVariable, err)
		}
	}
	if s.master, err = e.masterKey(d); err != nil {
		return nil, err
	}
	if secret != "" {
		// The fixed salt gives every process the same hash, and so the same epoch.
		s.setPassword(secret, s.Key("password salt")[:password.SaltBytes])
	}
	mac := hmac.New(sha256.New, s.Key("epoch"))
	if s.hash != nil {
		mac.Write(s.hash.Sum)
	}
	s.Epoch = hex.EncodeToString(mac.Sum(nil)[:16])
	return s, nil
}

// setPassword keeps the current hash if secret already matches it, so that the epoch does not change.
func (s *Secrets) setPassword(secret string, salt []byte) {
	if same, _ := s.CheckPassword(context.Background(), secret); !same {
		s.hash = password.NewHash(secret, salt)
	}
}

func (e Env) masterKey(d *jsonfile.Document) ([]byte, error) {
	decode := func(text string) []byte {
		key, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(text, "="))
		if err != nil || len(key) < keyBytes {
			return nil
		}
		return key
	}
	if text := strings.TrimSpace(e(MasterKeyVariable)); text != "" {
		if key := decode(text); key != nil {
			return key, nil
		} else if len(text) < keyBytes {
			return nil, fmt.Errorf("%s: must have %d characters or more", MasterKeyVariable, keyBytes)
		}
		return []byte(text), nil
	}
	stored := d.Root[masterKeyField]
	if stored == nil || stored == "" {
		return nil, ErrNoMasterKey
	}
	if key := decode(fmt.Sprint(stored)); key != nil {
		return key, nil
	}
	return nil, d.ErrorAt(masterKeyField, fmt.Errorf("must be %d bytes in base64url", keyBytes))
}

// editSecrets changes auth.json, giving it a master key first if there is none.
func (e Env) editSecrets(change func(*jsonfile.Document) error) error {
	dir, err := e.Dir()
	if err != nil {
		return err
	}
	return jsonfile.Edit(filepath.Join(dir, AuthFile), func(d *jsonfile.Document) error {
		if _, err := e.masterKey(d); errors.Is(err, ErrNoMasterKey) {
			d.Root[masterKeyField] = base64.RawURLEncoding.EncodeToString(random(keyBytes))
			d.Root[derivationField] = "hkdf-v1"
		}
		return change(d)
	})
}

// SetPassword stores the Owner password, and says whether it differs from the one in effect.
func (e Env) SetPassword(secret string) (changed bool, err error) {
	if err := password.Validate(secret); err != nil {
		return false, err
	}
	err = e.editSecrets(func(d *jsonfile.Document) error {
		if _, err := password.ParseHash(fmt.Sprint(d.Root[hashField])); err != nil {
			delete(d.Root, hashField) // setting a password must work even when the stored hash is damaged
		}
		s, err := e.parseSecrets(d)
		if err != nil {
			return err
		}
		before := s.hash
		s.setPassword(secret, random(password.SaltBytes))
		changed, d.Root[hashField] = s.hash != before, s.hash.String()
		return nil
	})
	return changed, err
}

// EnsurePassword generates an Owner password if none is set, stores its hash, and returns it.
// If one is already set, it returns "".
func (e Env) EnsurePassword() (secret string, err error) {
	if s, err := e.LoadSecrets(); err == nil && s.HasPassword() {
		return "", nil
	}
	err = e.editSecrets(func(d *jsonfile.Document) error {
		s, err := e.parseSecrets(d)
		if err == nil && !s.HasPassword() {
			secret = password.New()
			d.Root[hashField] = password.NewHash(secret, random(password.SaltBytes)).String()
		}
		return err
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}

func random(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.Read(b) // never fails
	return b
}

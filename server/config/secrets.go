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
)

// The variables that replace what auth.json holds.
const (
	PasswordVariable  = "DEVSPACE_OAUTH_OWNER_TOKEN"
	MasterKeyVariable = "DEVSPACE_MASTER_KEY"
)

const (
	hashKey   = "ownerPasswordHash"
	masterKey = "masterKey"
	keyBytes  = 32
)

// ErrNoMasterKey means that DevSpace has never been started or set up with this config folder.
var ErrNoMasterKey = errors.New("there is no master key yet")

// Secrets are the master key and the means to check the Owner password. A value never changes.
type Secrets struct {
	// Epoch changes exactly when the Owner password does. It is keyed, so it tells nothing about the password.
	Epoch string

	master []byte
	// hash is nil while there is no password.
	hash *passwordHash
}

// String keeps secrets out of formatted text.
func (*Secrets) String() string { return "secrets" }

// Key derives 32 bytes for one purpose. They outlast a change of password.
func (s *Secrets) Key(purpose string) []byte {
	key, _ := hkdf.Expand(sha256.New, s.master, "devspace "+purpose, keyBytes) // fails only for a longer key
	return key
}

// ControlBearer is the Authorization header by which a command proves to the control port that it can read auth.json.
func (s *Secrets) ControlBearer() string { return "Bearer " + hex.EncodeToString(s.Key("control")) }

// IsControlBearer compares in constant time.
func (s *Secrets) IsControlBearer(header string) bool {
	return hmac.Equal([]byte(header), []byte(s.ControlBearer()))
}

// HasPassword says whether an Owner password is set.
func (s *Secrets) HasPassword() bool { return s.hash != nil }

// CheckPassword says whether this is the Owner password. It waits its turn, and fails only when ctx ends.
func (s *Secrets) CheckPassword(ctx context.Context, password string) (bool, error) {
	if s.hash == nil {
		return false, nil
	}
	return s.hash.matches(ctx, password)
}

// LoadSecrets reads the secrets once, and writes nothing.
func (e Env) LoadSecrets() (*Secrets, error) {
	d, err := e.read(AuthFile)
	if err != nil {
		return nil, err
	}
	return e.parseSecrets(d)
}

func (e Env) parseSecrets(d *document) (*Secrets, error) {
	s := &Secrets{}
	var err error
	if stored := d.root[hashKey]; stored != nil && stored != "" {
		if s.hash, err = parseHash(fmt.Sprint(stored)); err != nil {
			return nil, d.mistake(hashKey, err)
		}
	}
	password := e(PasswordVariable)
	if password != "" {
		if err := ValidatePassword(password); err != nil {
			return nil, fmt.Errorf("%s: %w", PasswordVariable, err)
		}
	}
	if s.master, err = e.master(d); err != nil {
		return nil, err
	}
	if password != "" {
		// The fixed salt gives every process the same hash, and so the same epoch.
		s.adopt(password, s.Key("password salt")[:saltBytes])
	}
	mac := hmac.New(sha256.New, s.Key("epoch"))
	if s.hash != nil {
		mac.Write(s.hash.sum)
	}
	s.Epoch = hex.EncodeToString(mac.Sum(nil)[:16])
	return s, nil
}

// adopt makes this the password. If it already is, the hash stays, and with it the epoch.
func (s *Secrets) adopt(password string, salt []byte) {
	if same, _ := s.CheckPassword(context.Background(), password); !same {
		s.hash = newHash(password, salt)
	}
}

func (e Env) master(d *document) ([]byte, error) {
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
	stored := d.root[masterKey]
	if stored == nil || stored == "" {
		return nil, ErrNoMasterKey
	}
	if key := decode(fmt.Sprint(stored)); key != nil {
		return key, nil
	}
	return nil, d.mistake(masterKey, fmt.Errorf("must be %d bytes in base64url", keyBytes))
}

// editSecrets changes auth.json, giving it a master key first if there is none.
func (e Env) editSecrets(change func(*document) error) error {
	dir, err := e.Dir()
	if err != nil {
		return err
	}
	return edit(filepath.Join(dir, AuthFile), func(d *document) error {
		if _, err := e.master(d); errors.Is(err, ErrNoMasterKey) {
			d.root[masterKey] = base64.RawURLEncoding.EncodeToString(random(keyBytes))
			d.root["keyDerivation"] = "hkdf-v1"
		}
		return change(d)
	})
}

// SetPassword stores the Owner password, and says whether it differs from the one in effect.
func (e Env) SetPassword(password string) (changed bool, err error) {
	if err := ValidatePassword(password); err != nil {
		return false, err
	}
	err = e.editSecrets(func(d *document) error {
		if _, err := parseHash(fmt.Sprint(d.root[hashKey])); err != nil {
			delete(d.root, hashKey) // a reset is the way out of a damaged hash
		}
		s, err := e.parseSecrets(d)
		if err != nil {
			return err
		}
		before := s.hash
		s.adopt(password, random(saltBytes))
		changed, d.root[hashKey] = s.hash != before, s.hash.String()
		return nil
	})
	return changed, err
}

// EnsurePassword generates and stores an Owner password if none is set, and
// gives it. This is the only time that it is known. Otherwise it gives "".
func (e Env) EnsurePassword() (password string, err error) {
	if s, err := e.LoadSecrets(); err == nil && s.HasPassword() {
		return "", nil
	}
	err = e.editSecrets(func(d *document) error {
		s, err := e.parseSecrets(d)
		if err == nil && !s.HasPassword() {
			password = NewPassword()
			d.root[hashKey] = newHash(password, random(saltBytes)).String()
		}
		return err
	})
	if err != nil {
		return "", err
	}
	return password, nil
}

func random(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.Read(b) // never fails
	return b
}

// Package password generates, validates and hashes the Owner password.
package password

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
)

const (
	minPasswordLength = 16
	maxPasswordBytes  = 1024
	SaltBytes         = 16
)

// hashSlots limits how many hashes run at once, and so the memory and processor time that guessing can use.
var hashSlots = make(chan struct{}, 2)

// New generates an Owner password.
func New() string { return strings.ToLower(rand.Text()) }

// Validate says why a text cannot be the Owner password.
func Validate(password string) error {
	switch {
	case utf8.RuneCountInString(password) < minPasswordLength:
		return fmt.Errorf("the Owner password must have %d characters or more", minPasswordLength)
	case len(password) > maxPasswordBytes:
		return fmt.Errorf("the Owner password must have at most %d bytes", maxPasswordBytes)
	case strings.ContainsAny(password, "\r\n"):
		return errors.New("the Owner password must be one line")
	}
	return nil
}

// Hash is an Argon2id hash with its parameters.
type Hash struct {
	memoryKiB, passes uint32
	lanes             uint8
	salt, Sum         []byte
}

func NewHash(password string, salt []byte) *Hash {
	h := &Hash{memoryKiB: 19456, passes: 2, lanes: 1, salt: salt}
	h.Sum, _ = h.compute(context.Background(), password, 32) // fails only when its context ends
	return h
}

func ParseHash(text string) (*Hash, error) {
	bad := errors.New("is not an Argon2id hash; run `devspace password reset`")
	parts := strings.Split(text, "$")
	if len(parts) != 6 || parts[1] != "argon2id" || parts[2] != "v=19" {
		return nil, bad
	}
	h := &Hash{}
	_, paramErr := fmt.Sscanf(parts[3], "m=%d,t=%d,p=%d", &h.memoryKiB, &h.passes, &h.lanes)
	salt, saltErr := base64.RawStdEncoding.DecodeString(parts[4])
	sum, sumErr := base64.RawStdEncoding.DecodeString(parts[5])
	if errors.Join(paramErr, saltErr, sumErr) != nil || len(sum) < 16 ||
		h.lanes == 0 || h.passes == 0 || h.passes > 64 || h.memoryKiB > 1<<20 {
		return nil, bad
	}
	h.salt, h.Sum = salt, sum
	return h, nil
}

func (h *Hash) String() string {
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf("$argon2id$v=19$m=%d,t=%d,p=%d$%s$%s",
		h.memoryKiB, h.passes, h.lanes, encode(h.salt), encode(h.Sum))
}

func (h *Hash) Matches(ctx context.Context, password string) (bool, error) {
	sum, err := h.compute(ctx, password, len(h.Sum))
	return err == nil && subtle.ConstantTimeCompare(sum, h.Sum) == 1, err
}

func (h *Hash) compute(ctx context.Context, password string, length int) ([]byte, error) {
	select {
	case hashSlots <- struct{}{}:
		defer func() { <-hashSlots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// An idle server would otherwise hold the hash's 19 MB for minutes.
	defer debug.FreeOSMemory()
	return argon2.IDKey([]byte(password), h.salt, h.passes, h.memoryKiB, h.lanes, uint32(length)), nil
}

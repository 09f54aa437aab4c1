package password

import (
	"context"
	"errors"
	"testing"
)

func TestAHashSurvivesItsTextForm(t *testing.T) {
	secret := New()
	hash, err := ParseHash(NewHash(secret, make([]byte, SaltBytes)).String())
	if err != nil {
		t.Fatal(err)
	}
	for guess, want := range map[string]bool{secret: true, secret + "x": false} {
		if got, err := hash.Matches(t.Context(), guess); got != want || err != nil {
			t.Errorf("%q: got %v, %v", guess, got, err)
		}
	}
}

func TestHashingWaitsItsTurn(t *testing.T) {
	secret := New()
	hash := NewHash(secret, make([]byte, SaltBytes))
	for range cap(hashSlots) {
		hashSlots <- struct{}{}
		defer func() { <-hashSlots }()
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if ok, err := hash.Matches(ctx, secret); ok || !errors.Is(err, context.Canceled) {
		t.Fatal(ok, err)
	}
}

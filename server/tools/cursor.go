package tools

import (
	"crypto/hmac"
	"encoding/base64"
	"encoding/json"

	"devspace/runner/api"
)

const signatureBytes = 12

// sealCursor signs a position for one tool and one owner: an execution, or a Thread's Actor.
func (c *call) sealCursor(owner string, position any) string {
	payload, err := json.Marshal(position)
	if err != nil {
		panic(err) // positions are plain structs
	}
	return base64.RawURLEncoding.EncodeToString(append(payload, c.signCursor(owner, payload)...))
}

// openCursor fills position from a cursor that this tool gave to this owner.
func (c *call) openCursor(owner, cursor string, position any) error {
	sealed, err := base64.RawURLEncoding.Strict().DecodeString(cursor)
	if end := len(sealed) - signatureBytes; err == nil && end > 0 &&
		hmac.Equal(sealed[end:], c.signCursor(owner, sealed[:end])) && json.Unmarshal(sealed[:end], position) == nil {
		return nil
	}
	return api.Errorf(api.InvalidCursor, "This cursor was not given by %s for the work that this chat has open.", c.tool.name)
}

func (c *call) signCursor(owner string, payload []byte) []byte {
	return c.projects.Sign("cursor", c.tool.name, owner, string(payload))[:signatureBytes]
}

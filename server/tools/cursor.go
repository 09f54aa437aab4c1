package tools

import (
	"crypto/hmac"
	"encoding/base64"
	"encoding/json"

	"devspace/runner/api"
	"devspace/server/core"
)

const signatureBytes = 12

// makeCursor signs a position for one tool and one owner: an execution, or a Thread's Actor.
func (c *call) makeCursor(owner string, position any) string {
	payload := core.MustJSON(position)
	return base64.RawURLEncoding.EncodeToString(append(payload, c.signCursor(owner, payload)...))
}

// parseCursor fills position from a cursor that this tool gave to this owner.
func (c *call) parseCursor(owner, cursor string, position any) error {
	signed, err := base64.RawURLEncoding.Strict().DecodeString(cursor)
	if end := len(signed) - signatureBytes; err == nil && end > 0 &&
		hmac.Equal(signed[end:], c.signCursor(owner, signed[:end])) && json.Unmarshal(signed[:end], position) == nil {
		return nil
	}
	return api.Errorf(api.InvalidCursor, "This cursor was not given by %s for the work that this chat has open.", c.tool.name)
}

func (c *call) signCursor(owner string, payload []byte) []byte {
	return c.projects.Sign("cursor", c.tool.name, owner, string(payload))[:signatureBytes]
}

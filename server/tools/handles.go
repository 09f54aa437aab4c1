package tools

import (
	"crypto/hmac"
	"crypto/rand"
	"encoding/hex"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	handlePrefix = "chat_"
	// A model copies a handle into every call, so it is short. It is no secret: it works only with its grant's token.
	handleRandomChars, handleSignatureBytes = 10, 4

	maxUnusedHandles = 256
	// handleRetryWindow is how long after its last try an open counts as a retry.
	handleRetryWindow = 10 * time.Minute
)

// chatHandles gives out the handles that stand for a chat when its client names none.
// They are signed, so that they outlive a restart, and so that two chats cannot meet on a name that both made up.
type chatHandles struct {
	sign func(parts ...string) []byte

	mu sync.Mutex
	// unused are the handles that no call has passed yet, oldest first. Their answer may have been lost.
	unused []issuedHandle
}

type issuedHandle struct {
	handle, request string
	at              time.Time
}

// issue returns a handle for an open or a resume. A retry gets the same one, and so is replayed.
// Once a handle has been used, the same call is no retry but another chat that chose the same operationId.
func (h *chatHandles) issue(grantID string, arguments map[string]any) string {
	issued := issuedHandle{handle: h.signed(grantID, strings.ToLower(rand.Text()[:handleRandomChars])), at: time.Now()}
	if id, _ := arguments["operationId"].(string); id == "" {
		return issued.handle
	}
	issued.request = string(h.sign("open", grantID, compactJSON(arguments)))
	h.mu.Lock()
	defer h.mu.Unlock()
	h.unused = slices.DeleteFunc(h.unused, func(earlier issuedHandle) bool {
		expired, same := issued.at.Sub(earlier.at) > handleRetryWindow, earlier.request == issued.request
		if same && !expired {
			issued.handle = earlier.handle
		}
		return same || expired
	})
	h.unused = append(h.unused[max(0, len(h.unused)+1-maxUnusedHandles):], issued)
	return issued.handle
}

// accept reports whether handle was given to this grant, and notes that it has arrived.
func (h *chatHandles) accept(grantID, handle string) bool {
	random := strings.TrimPrefix(handle, handlePrefix)
	random = random[:min(len(random), handleRandomChars)]
	if !hmac.Equal([]byte(handle), []byte(h.signed(grantID, random))) {
		return false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.unused = slices.DeleteFunc(h.unused, func(issued issuedHandle) bool { return issued.handle == handle })
	return true
}

func (h *chatHandles) signed(grantID, random string) string {
	return handlePrefix + random + hex.EncodeToString(h.sign("handle", grantID, random)[:handleSignatureBytes])
}

package core

import (
	"crypto/hmac"
	"encoding/base32"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"devspace/runner/api"
)

// A preview's host name holds a keyed digest, an execution's id and a port. So it needs
// no storage, stays the same when a dev server or DevSpace restarts, and cannot be guessed.
const (
	previewDomain = ".localhost"
	digestBytes   = 16
	idBytes       = len(uuid.UUID{})
)

var previewEncoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// LinkPreviews gives the previews of an execution their URLs. Without a preview port they get none.
func (e *Env) LinkPreviews(execution string, previews []api.Preview) {
	id, err := uuid.Parse(execution)
	if err != nil || e.PreviewPort.Load() == 0 {
		return
	}
	for i, preview := range previews {
		target := binary.BigEndian.AppendUint16(id[:], uint16(preview.Port))
		name := previewEncoding.EncodeToString(slices.Concat(e.Sign("preview", string(target)), target))
		previews[i].URL = fmt.Sprintf("http://%s%s:%d/", name, previewDomain, e.PreviewPort.Load())
	}
}

// ParsePreviewHost returns what a host name stands for, if LinkPreviews made it.
func (e *Env) ParsePreviewHost(host string) (execution string, port int, ok bool) {
	label, local := strings.CutSuffix(strings.ToLower(host), previewDomain)
	name, err := previewEncoding.DecodeString(label)
	if !local || err != nil || len(name) != digestBytes+idBytes+2 {
		return "", 0, false
	}
	target := name[digestBytes:]
	return uuid.UUID(target[:idBytes]).String(), int(binary.BigEndian.Uint16(target[idBytes:])),
		hmac.Equal(name[:digestBytes], e.Sign("preview", string(target)))
}

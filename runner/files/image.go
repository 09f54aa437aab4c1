package files

import (
	"bytes"
	"image"
	_ "image/gif" // These imports register their formats with DecodeConfig.
	_ "image/jpeg"
	_ "image/png"

	_ "golang.org/x/image/webp" // This one does too.

	"devspace/runner/api"
)

const maxImageBytes = 4 << 20

// attachImage stores a binary file in item if it is an image small enough to send, and else returns why not.
// Only the header is decoded, because a small file can describe an enormous picture.
func attachImage(item *api.FileItem, raw []byte) error {
	_, format, err := image.DecodeConfig(bytes.NewReader(raw))
	if err != nil {
		return api.Errorf(api.BinaryFile, "%s holds NUL bytes, so it is binary (or UTF-16 without a BOM) and has "+
			"no text to show; its version lets a patch move or delete it.", subject(item.Path))
	}
	if len(raw) > maxImageBytes {
		return api.Errorf(api.BinaryFile, "%s is an image over the limit of 4 MiB; read a smaller copy.", subject(item.Path))
	}
	item.MimeType, item.Image = "image/"+format, raw
	return nil
}

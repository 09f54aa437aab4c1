package files

import (
	"bytes"
	"image"
	_ "image/gif"  // lets DecodeConfig know the format
	_ "image/jpeg" // the same
	_ "image/png"  // the same

	_ "golang.org/x/image/webp" // the same

	"devspace/runner/api"
)

const maxImageBytes = 4 << 20

// attachImage puts a binary file into item if it is an image that may be sent, and else says why not.
// Only the header is decoded: a small file can describe an enormous picture.
func attachImage(item *api.FileItem, raw []byte) error {
	_, format, err := image.DecodeConfig(bytes.NewReader(raw))
	if err != nil {
		return api.Errorf(api.BinaryFile,
			"%s holds NUL bytes, so it is binary (or UTF-16 without a BOM) and has no text to show; its version lets a patch move or delete it.",
			subject(item.Path))
	}
	if len(raw) > maxImageBytes {
		return api.Errorf(api.BinaryFile, "%s is an image over the limit of 4 MiB; read a smaller copy.", subject(item.Path))
	}
	item.MimeType, item.Image = "image/"+format, raw
	return nil
}

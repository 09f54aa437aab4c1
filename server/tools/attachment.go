package tools

import (
	"context"
	"strings"

	"devspace/runner/api"
	"devspace/server/attachment"
	"devspace/server/operation"
	"devspace/server/patch"
)

const maxURLBytes = 16 << 10

// attachmentField has the shape in which ChatGPT fills in a field that openai/fileParams names.
var attachmentField = object(properties{
	"download_url": {Type: "string", maxBytes: maxURLBytes},
	"file_id":      name(""),
	"file_name":    name(""),
	"mime_type":    name(""),
}, "download_url", "file_id")

type attachedFile struct {
	DownloadURL string `json:"download_url"`
	FileID      string `json:"file_id"`
}

func (c *call) saveAttachment(
	ctx context.Context, in patchInput, ifMatch api.Expected,
) (operation.Done[api.PatchResult], error) {
	// The URL is no part of the operation's identity, because a retry may bring a new one for the same file.
	intent := operation.Intent{OperationID: in.OperationID, Arguments: []any{in.Attachment.FileID, in.SaveAs, ifMatch}}
	request := api.PatchRequest{IfMatch: ifMatch, NewFile: &api.NewFile{Path: in.SaveAs}}
	return patch.Save(ctx, c.projects.Queries, c.execution, intent, request, func(ctx context.Context) ([]byte, error) {
		return attachment.Download(ctx, c.settings.AttachmentHosts, in.Attachment.DownloadURL)
	})
}

// checkPatchForm refuses a call that mixes the forms of apply_patch, or has none.
// Models often fill in every field, so an empty replace and a false revertAll go with any form.
func (c *call) checkPatchForm(in patchInput) error {
	switch {
	case len(in.Replace) > 0:
		return c.allowOnly("replace", "operationId", "replace", "revertAll")
	case strings.HasSuffix(in.SaveAs, "/"):
		return invalid("saveAs ends in a slash; give the path of the new file, with its name.")
	case in.Attachment != nil || in.SaveAs != "":
		return c.allowOnly("an attachment", "operationId", "attachment!", "saveAs!", "ifMatch", "replace", "revertAll")
	case c.arguments["patch"] == nil:
		return invalid("patch is required, or in its place replace, attachment, revert or revertAll.")
	}
	return nil
}

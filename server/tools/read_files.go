package tools

import (
	"context"
	"encoding/base64"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"devspace/runner/api"
	"devspace/server/project"
)

var readFiles = &tool{
	name: "read_files", title: "Read files", scopes: readScope, readOnly: true,
	description: "Read up to 8 files at once: text, images, PDF or docx. For a few functions, inspect costs far less. " +
		"The items share one size limit; if one has nextOffset, read on from that line. " +
		"Follow any instructionsDelta in the result.",
	input: object(properties{"files": batch(object(properties{
		"path":        name("Relative to the Project, or skill://<skillId>/<path> in a loaded Skill."),
		"offset":      number("First line, from 1.", 0, 0),
		"limit":       number("Lines; 400 by default, 2000 at most.", 1, 0),
		"lineNumbers": boolean(""),
		"encoding":    name("For a file that reads as invalid-utf8: such as windows-1252, gbk or shift_jis."),
	}, "path")), "projectRef": readProjectRef}, "files"),
	replies: []any{batchReply[api.FileItem]{}},
	run:     typed(readWindows),
}

type readInput struct {
	Files      []api.FileWindow
	ProjectRef string
}

func readWindows(ctx context.Context, c *call, in readInput) (reply, error) {
	paths := make([]string, len(in.Files))
	for i, file := range in.Files {
		paths[i] = file.Path
	}
	c.setSubject("", paths...)
	ex, err := c.forReading(ctx, in.ProjectRef)
	if err != nil {
		return reply{}, err
	}
	request := api.ReadRequest{Workspace: ex.Workspace, Files: in.Files, LoadedSkills: ex.LoadedSkills}
	result, err := project.Call(ctx, ex, api.ReadFiles, request)
	if err != nil {
		return reply{}, err
	}
	var images []mcp.Content
	var failures []*api.ItemError
	for i := range result.Items {
		item := &result.Items[i]
		if item.Error != nil {
			failures = append(failures, item.Error)
		}
		if item.Image != nil {
			images = append(images, mcp.NewImageContent(base64.StdEncoding.EncodeToString(item.Image), item.MimeType))
			item.Image = nil
		}
	}
	data := batchReply[api.FileItem]{Items: result.Items, Provenance: sharedProvenance(result.Items)}
	answer, err := finishBatch(ctx, c, data, batchOutcome{
		done:     "Read " + plural(len(result.Items)-len(failures), "file"),
		failures: failures, allFailed: api.ReadFilesFailed, delta: result.Delta,
	})
	answer.images = images
	return answer, err
}

// sharedProvenance takes the provenance off the items if they share one, and otherwise gives each its own.
func sharedProvenance(items []api.FileItem) *api.Provenance {
	repository := api.From(api.SourceRepository)
	for i := range items {
		if items[i].Provenance == nil {
			items[i].Provenance = &repository
		}
	}
	shared := items[0].Provenance
	if slices.ContainsFunc(items, func(item api.FileItem) bool { return *item.Provenance != *shared }) {
		return nil
	}
	for i := range items {
		items[i].Provenance = nil
	}
	return shared
}

package tools

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"devspace/db"
	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/server/project"
)

// maxMessageBytes bounds an error's cause, which may quote an argument.
const maxMessageBytes = 2000

// failureReply is the data of a failed call. A failed batch adds its items.
type failureReply struct {
	// Error has code, recovery and safeToRetry, and the fields that the api.Error adds.
	Error             map[string]any        `json:"error"`
	InstructionsDelta []api.InstructionText `json:"instructionsDelta,omitempty"`
	Projects          []project.Listing     `json:"projects,omitempty"`
	MoreProjects      int                   `json:"moreProjects,omitempty"`
	// Notices is set by addNotices, on any result.
	Notices []string `json:"notices,omitempty"`
	// CutToFit is set by fitted, on any result.
	CutToFit bool `json:"cutToFit,omitempty"`
}

// failed turns any error into the one form of a failed call.
func (s *Server) failed(ctx context.Context, c *call, answer reply, err error) *mcp.CallToolResult {
	var fail failureReply
	failure, public := errors.AsType[*api.Error](err)
	if public && len(failure.Instructions) > 0 {
		fail.InstructionsDelta, err = s.Projects.Deliver(ctx, c.execution, failure.Instructions)
		public = err == nil
	}
	if !public {
		failure = s.internalError(ctx, c, err)
	}
	c.offerProjects(ctx, failure, &fail)
	c.adviseOnHandle(failure)
	if answer.alreadyDone != "" {
		failure = afterEffect(failure, answer.alreadyDone)
	}
	fail.Error = map[string]any{
		"code": failure.Code, "recovery": failure.Recovery(),
		"safeToRetry": failure.Code != api.OutcomeUnknown && failure.Code != api.OperationConflict,
	}
	maps.Copy(fail.Error, failure.Details)
	if id, given := c.arguments["operationId"].(string); given || slices.Contains(c.tool.input.Required, "operationId") {
		phase := phaseOf(failure)
		fail.Error["operationId"] = clip.Label(id, operationID.maxBytes)
		fail.Error["phase"], fail.Error["effectsKnown"] = phase, phase != api.Unknown
	}
	data, message := decoded(fail), failure.Message
	if answer.partial {
		maps.Copy(data, decoded(answer.data))
	}
	if clip.Size(message) > maxMessageBytes {
		message = clip.Fit(message, maxMessageBytes) + "…"
	}
	result := s.fitted(c, data, func() string { return errorText(message, data) })
	result.IsError = true
	if scopes, lacking := failure.Details["requiredScopes"].([]string); lacking {
		result.Meta = mcp.NewMetaFromMap(map[string]any{"mcp/www_authenticate": []string{s.Challenge(scopes...)}})
	}
	c.live.Outcome, c.live.Message = string(failure.Code), clip.Label(failure.Message, 300)
	return result
}

// internalError logs an error whose text the model must not see, and returns what to tell it instead.
func (s *Server) internalError(ctx context.Context, c *call, err error) *api.Error {
	if !errors.Is(ctx.Err(), context.Canceled) {
		s.Log.Error("a tool failed", "tool", c.tool.name, "error", err)
	}
	if db.DiskFull(err) {
		return api.Errorf(api.ToolFailed, "The disk that holds DevSpace's database is full.").
			Advise("Ask the user to free some space there, then repeat the same call.")
	}
	return api.Errorf(api.ToolFailed, "DevSpace could not finish the call, through no mistake of yours.")
}

// offerProjects saves a model that named no Project, or a wrong one, a call to list_projects.
func (c *call) offerProjects(ctx context.Context, failure *api.Error, fail *failureReply) {
	wrongChoice := failure.Code == api.SelectionRequired || failure.Code == api.ProjectNotAuthorized
	if !wrongChoice && failure.Code != api.ExecutionRequired {
		return
	}
	listings, err := c.projects.List(ctx, c.caller, "")
	if err != nil || len(listings) == 0 {
		return // the error's own way out still holds
	}
	// The list is in the data, and again with escapes in the text.
	fail.Projects = clip.Items(listings, c.room()*2/5)
	fail.MoreProjects = len(listings) - len(fail.Projects)
	if wrongChoice && c.tool.input.Properties["projectRef"] != nil {
		failure.Advice = "Call again with a projectRef from projects; " +
			"for any other, the user must approve it, under Grants in the DevSpace panel."
	}
}

// afterEffect rewords the failure of a call's second effect, so that the model does not make the first again.
func afterEffect(failure *api.Error, done string) *api.Error {
	if phaseOf(failure) == api.NotStarted {
		failure = failure.With("phase", api.Committed)
	}
	failure.Message = done + " " + failure.Message
	return failure
}

// phaseOf returns how far a failed effect got. After an internal error, an earlier try may have run.
func phaseOf(failure *api.Error) api.Phase {
	stated, _ := failure.Details["phase"].(api.Phase)
	if failure.Code == api.OutcomeUnknown || failure.Code == api.ToolFailed {
		return cmp.Or(stated, api.Unknown)
	}
	return cmp.Or(stated, api.NotStarted)
}

package admin

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"devspace/runner/api"
	"devspace/server/owner"
)

// The Work page shows a blocked host this long, so that one which the Owner does not want goes away by itself.
const blockedOnWork = time.Hour

// containerPart is the section of a Project's page that says where its commands run.
type containerPart struct {
	owner.Container
	Choices []owner.ContainerChoice
	// Problem says why the runner could not be asked.
	Problem string
}

func (c containerPart) OwnImage() bool { return c.Sandbox.Image != api.DefaultSandbox.Image }

// Folders gives the folders that can be kept apart, each with whether it is.
func (c containerPart) Folders() map[string]bool {
	folders := map[string]bool{}
	for _, name := range slices.Concat(api.UsualPrivateFolders, c.Sandbox.PrivateFolders) {
		folders[name] = slices.Contains(c.Sandbox.PrivateFolders, name)
	}
	return folders
}

func (c containerPart) Megabytes(bytes int64) int64 { return bytes / 1e6 }

func (p *Panel) container(ctx context.Context, r *http.Request) (view, error) {
	now, err := p.Owner.Container(ctx, r.PathValue("id"))
	shown := containerPart{Container: now, Choices: owner.ContainerChoices}
	if refusal, ok := errors.AsType[*api.Error](err); ok && shown.Ref != "" {
		shown.Problem, err = refusal.Message, nil
	}
	return view{"container", shown}, err
}

type blockedPart struct {
	Hosts []owner.BlockedHost
	// OfAll is set on the Work page, where each host names its Project.
	OfAll bool
}

func (p *Panel) blockedHosts(ctx context.Context, r *http.Request) (view, error) {
	ref, since := r.FormValue("project"), time.Time{}
	if ref == "" {
		since = time.Now().Add(-blockedOnWork)
	}
	blocked, err := p.Owner.BlockedHosts(ctx, since)
	blocked = slices.DeleteFunc(blocked, func(b owner.BlockedHost) bool { return ref != "" && b.Project.Ref != ref })
	return view{"blocked", blockedPart{blocked[:min(len(blocked), 20)], ref == ""}}, err
}

// editContainer makes the part that edits one setting. field names the form's field that has the value.
func (p *Panel) editContainer(setting owner.ContainerSetting, field string) part {
	return func(ctx context.Context, r *http.Request) (view, error) {
		done, err := p.Owner.EditContainer(ctx, owner.ContainerEdit{
			ProjectRef: r.PathValue("id"), Setting: setting, Value: r.FormValue(field), Remove: r.Form.Has("remove"),
		})
		return outcome(err, done)
	}
}

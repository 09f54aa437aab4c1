package oauth

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"devspace/runner/api"
	"devspace/runner/api/paths"
)

// Offer is a folder that the Owner may approve as a Project.
type Offer struct {
	Runner string
	Path   string
	Root   string // the root that contains Path
	Git    bool   // whether it is a repository's top level
	// Isolation is where this folder's commands would run.
	Isolation api.Isolation
}

// places describes each Isolation to the Owner.
var places = map[api.Isolation]place{
	api.OnHost: {"no sandbox", "Commands run directly on the runner's machine, with the full authority of its user: " +
		"all their files, keys and network, not only the Project."},
	api.InRunnerContainer: {"runner container", "Commands run in the runner's container. " +
		"They reach the network and every folder mounted there, not only the Project."},
	api.InContainer: {"own container", "Commands run in a container that has only the Project mounted, " +
		"and no network unless you have opened it."},
}

type place struct{ Name, Authority string }

// choices is the form that follows the password: the Projects and scopes to choose from.
type choices struct {
	Ticket  string
	Groups  []*group
	Folders []*folder // of all groups
	// Places are where the offered folders' commands would run.
	Places         []place
	Write, Execute checkbox
	HideSecrets    bool
	Previous       *previousGrant
}

// group is one root of one runner.
type group struct {
	Runner, Root string
	Folders      []*folder
}

type folder struct {
	Offer
	Ref       string
	Ticked    bool
	hadBefore bool
}

type checkbox struct{ Offered, Ticked bool }

// Name is the folder's path from its root, or a root's own name.
func (f *folder) Name() string {
	if name, inside := paths.Cut(f.Path, f.Root); inside && name != "" {
		return name
	}
	return path.Base(f.Path)
}

// Place is where the folder's commands would run. An unknown Isolation is shown as the least safe one.
func (f *folder) Place() place {
	return cmp.Or(places[f.Isolation], places[api.OnHost])
}

// choices reads the folders that are on offer now. It answers the request when it cannot.
func (a *approval) choices(ticket string) (*choices, bool) {
	offers, err := a.opts.Offers(a.r.Context())
	if err != nil {
		a.showUnavailable(fmt.Errorf("list the folders on offer: %w", err))
		return nil, false
	}
	asked := askedScopes(a.request.GetRequestedScopes())
	c := &choices{
		Ticket:  ticket,
		Write:   checkbox{Offered: slices.Contains(asked, ScopeWrite)},
		Execute: checkbox{Offered: slices.Contains(asked, ScopeExecute)},
	}
	seen, used := map[string]bool{}, map[place]bool{}
	var last *group
	for _, offer := range slices.SortedFunc(slices.Values(offers), compareOffers) {
		f := &folder{Offer: offer, Ref: ProjectRef(a.st.cfg.Key, offer.Runner, offer.Path)}
		if seen[f.Ref] { // one root lies inside another
			continue
		}
		seen[f.Ref], used[f.Place()] = true, true
		if last == nil || last.Runner != f.Runner || last.Root != f.Root {
			last = &group{Runner: f.Runner, Root: f.Root}
			c.Groups = append(c.Groups, last)
		}
		last.Folders, c.Folders = append(last.Folders, f), append(c.Folders, f)
	}
	c.Places = slices.SortedFunc(maps.Keys(used), func(a, b place) int { return cmp.Compare(a.Name, b.Name) })
	if err := a.loadPrevious(c); err != nil {
		a.showUnavailable(err)
		return nil, false
	}
	return c, true
}

// ProjectRef names a folder. It is an HMAC, so that a model cannot use it to confirm a guess at the path.
func ProjectRef(key func(purpose string) []byte, runner, path string) string {
	return "project_" + sign(key("project ref"), runner, path)[:16]
}

func compareOffers(a, b Offer) int {
	return cmp.Or(cmp.Compare(a.Runner, b.Runner), cmp.Compare(a.Root, b.Root),
		cmp.Compare(strings.ToLower(a.Path), strings.ToLower(b.Path)), cmp.Compare(a.Path, b.Path))
}

// tickDefaults ticks the boxes that a fresh page starts with. They never include ScopeExecute.
func (c *choices) tickDefaults() {
	c.Write.Ticked, c.HideSecrets = c.Write.Offered, true
	for _, f := range c.Folders {
		f.Ticked = f.hadBefore || len(c.Folders) == 1
	}
}

// applyForm ticks the submitted boxes, and reports whether one names a folder that is not on offer.
func (c *choices) applyForm(refs, scopes []string) (ticked []*folder, missing bool) {
	c.Write.Ticked = c.Write.Offered && slices.Contains(scopes, ScopeWrite)
	c.Execute.Ticked = c.Execute.Offered && slices.Contains(scopes, ScopeExecute)
	wanted := map[string]bool{}
	for _, ref := range refs {
		wanted[ref] = true
	}
	for _, f := range c.Folders {
		if f.Ticked = wanted[f.Ref]; f.Ticked {
			ticked = append(ticked, f)
		}
	}
	return ticked, len(ticked) < len(wanted)
}

func (c *choices) tickedScopes() []string {
	scopes := []string{ScopeRead}
	if c.Write.Ticked {
		scopes = append(scopes, ScopeWrite)
	}
	if c.Execute.Ticked {
		scopes = append(scopes, ScopeExecute)
	}
	return scopes
}

// previousGrant is the last one that the client was given. A new approval starts from it.
type previousGrant struct {
	ID         string
	ApprovedAt time.Time
	// Live means that it can be replaced, and Replace that the Owner ticked that.
	Live, Replace bool
}

// loadPrevious marks the folders that the client's last grant had.
func (a *approval) loadPrevious(c *choices) error {
	last, err := a.queries.LastGrantOfClient(a.r.Context(), a.request.GetClient().GetID())
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	} else if err != nil {
		return fmt.Errorf("read the client's last grant: %w", err)
	}
	c.Previous = &previousGrant{
		ID: last.ID, ApprovedAt: last.CreatedAt, Live: last.Live, Replace: a.r.PostForm.Get("replace") == last.ID,
	}
	for _, f := range c.Folders {
		f.hadBefore = slices.Contains(last.ProjectRefs, f.Ref)
	}
	return nil
}

// toReplace returns the grant's id if the Owner chose to replace it, and else "".
func (p *previousGrant) toReplace() string {
	if p == nil || !p.Live || !p.Replace {
		return ""
	}
	return p.ID
}

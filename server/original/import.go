package original

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"devspace/db/store"
	"devspace/oauth"
	"devspace/runner/api"
	"devspace/server/audit"
	"devspace/server/config"
	"devspace/server/thread"
)

// EventImported is the audit trail's entry for an import.
const EventImported = "original_imported"

// Target is the installation that gets the data.
type Target struct {
	Pool     *pgxpool.Pool
	Settings *config.Settings
	Secrets  *config.Secrets
	// Runner serves the folders that the Tasks belong to.
	Runner string
}

// Count says how many records were added, and how many an earlier import had added.
type Count struct{ Added, Present int }

func (c *Count) note(added bool) {
	if added {
		c.Added++
	} else {
		c.Present++
	}
}

// Report is the outcome of an import. Its texts hold titles and names from the file.
type Report struct {
	Tasks, Clients, AuditEntries Count
	// Folders are those of the Tasks, sorted.
	Folders []string
	Skipped []string
}

type importer struct {
	Target
	Report
	q       *store.Queries
	folders map[string]bool
}

func (im *importer) skip(format string, args ...any) {
	im.Skipped = append(im.Skipped, fmt.Sprintf(format, args...))
}

// Import adds what the target does not have yet, and changes nothing that it has.
func Import(ctx context.Context, data *Data, target Target) (Report, error) {
	im := &importer{Target: target, folders: map[string]bool{}}
	err := pgx.BeginFunc(ctx, target.Pool, func(tx pgx.Tx) error {
		im.q = store.New(tx)
		if err := im.q.LockImports(ctx); err != nil {
			return fmt.Errorf("wait for another import: %w", err)
		}
		for _, task := range data.tasks {
			if err := im.addTask(ctx, task); err != nil {
				return fmt.Errorf("store a Task: %w", err)
			}
		}
		if err := im.addClients(ctx, data); err != nil {
			return fmt.Errorf("store a client: %w", err)
		}
		if err := im.addEvents(ctx, data); err != nil {
			return fmt.Errorf("store the audit trail: %w", err)
		}
		return nil
	})
	im.Folders = slices.Sorted(maps.Keys(im.folders))
	return im.Report, err
}

func (im *importer) addTask(ctx context.Context, t task) error {
	skip := func(reason string) error {
		im.skip("The Task %.80q: %s", t.title, reason)
		return nil
	}
	revision, badRevision := strconv.ParseInt(t.revision, 10, 32)
	updated, badTime := time.Parse(time.RFC3339, t.updated)
	switch {
	case t.id == "" || badRevision != nil || revision < 1 || badTime != nil ||
		t.status != thread.TaskResumable && t.status != thread.TaskCompleted:
		return skip("Its id, revision, time or status is damaged.")
	case t.folder == "":
		return skip("The file no longer says which folder it belongs to. " +
			"Open that Project once in the original DevSpace, and import again.")
	case !path.IsAbs(t.folder) || len(t.folder) > maxFolderBytes:
		return skip(fmt.Sprintf("Its folder, %.200q, is no path of this system.", t.folder))
	}
	folder := path.Clean(t.folder)
	// A Project that no grant names gives no access.
	project, err := im.q.ApproveProject(ctx, store.ApproveProjectParams{
		Ref: oauth.ProjectRef(im.Secrets.Key, im.Runner, folder), Runner: im.Runner, Path: folder,
	})
	if err != nil {
		return err
	}
	// The ref follows from the record, which is how a second import knows it.
	digest := sha256.Sum256([]byte(im.Runner + "\x00" + t.id))
	added, err := thread.ImportTask(ctx, im.q, store.SaveTaskParams{
		Ref: fmt.Sprintf("task_%x", digest[:12]), ProjectRef: project, Title: t.title, Progress: t.progress,
		Status: t.status, Version: int32(revision), UpdatedAt: &updated,
	})
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return skip(refusal.Message)
	}
	im.Tasks.note(added)
	im.folders[folder] = true
	return err
}

// maxFolderBytes keeps a path within what Postgres can index.
const maxFolderBytes = 2000

func (im *importer) addClients(ctx context.Context, data *Data) error {
	unapproved := 0
	for _, c := range data.clients {
		if !c.approved {
			unapproved++
			continue
		}
		issued, _ := strconv.ParseUint(c.issued, 10, 32) // the time is only shown
		row, err := oauth.ImportedClient(c.id, c.metadata, time.Unix(int64(issued), 0), im.Settings.OAuth.RedirectHosts)
		if err != nil {
			im.skip("The client %.80q: %v.", cmp.Or(row.Name, c.id), err)
			continue
		}
		added, err := im.q.ImportOAuthClient(ctx, row)
		if err != nil {
			return err
		}
		im.Clients.note(added > 0)
	}
	if unapproved > 0 {
		im.skip("Clients that were never approved: %d.", unapproved)
	}
	if data.grants > 0 {
		im.skip("Grants and their tokens: %d. Connect again in each app, and approve its Projects.", data.grants)
	}
	return nil
}

func (im *importer) addEvents(ctx context.Context, data *Data) error {
	if !im.Settings.Log.Audit {
		im.skip("Audit entries: %d, since logging.auditEvents is off.", len(data.events)+data.olderEvents)
		return nil
	}
	var entries []audit.Entry
	for _, e := range data.events {
		if at, err := time.Parse(time.RFC3339, e.time); err == nil && !at.IsZero() {
			detail := fmt.Sprintf("the original's entry %.20s: %s %s", e.id, e.name, im.details(e.details))
			entries = append(entries, audit.Entry{
				Time: at, Event: cmp.Or(e.tool, e.name), Outcome: e.errorCode, Detail: strings.TrimSpace(detail),
			})
		}
	}
	if undated := len(data.events) - len(entries); undated > 0 {
		im.skip("Audit entries whose time is damaged: %d.", undated)
	}
	if data.olderEvents > 0 {
		im.skip("Audit entries older than the newest %d: %d.", audit.KeptEntries, data.olderEvents)
	}
	added, err := audit.Import(ctx, im.q, entries)
	if err != nil {
		return err
	}
	im.AuditEntries = Count{Added: int(added), Present: len(entries) - int(added)}
	return audit.Insert(ctx, im.q, audit.Entry{Event: EventImported, Runner: im.Runner, Detail: fmt.Sprintf(
		"Tasks: %d, clients: %d, audit entries: %d", im.Tasks.Added, im.Clients.Added, added)})
}

// details returns an entry's details. Command text is left out, unless the Owner has it in the audit trail anyway.
func (im *importer) details(encoded string) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(encoded), &fields) != nil {
		return ""
	}
	maps.DeleteFunc(fields, func(key string, _ json.RawMessage) bool {
		return !im.Settings.Log.ShellCommands && strings.Contains(strings.ToLower(key), "command")
	})
	if kept, err := json.Marshal(fields); err == nil && len(fields) > 0 {
		return string(kept)
	}
	return ""
}

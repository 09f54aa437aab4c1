package runner

import (
	"errors"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"devspace/runner/api"
)

// mountRig is a runner over code/, with real mounts. For a user who may not mount, the runner is told what is mounted.
type mountRig struct {
	*testing.T
	*Runner
	at        func(string) string
	pretended map[string]bool
}

func newMountRig(t *testing.T) *mountRig {
	m := &mountRig{T: t, at: tree(t, "code/disk/app", "code/plain", "elsewhere/app"), pretended: map[string]bool{}}
	m.restart()
	t.Cleanup(func() {
		_ = m.Close(t.Context())
		_ = unix.Unmount(m.at("code/disk"), unix.MNT_DETACH)
	})
	return m
}

func (m *mountRig) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *mountRig) restart() {
	if m.Runner != nil {
		m.must(m.Close(m.Context()))
	}
	var err error
	state := m.at("state")
	m.Runner, err = Open(Options{Dir: state, Hidden: []string{state}, Log: slog.New(slog.DiscardHandler)})
	m.must(err)
	m.mounts.isMounted = func(path string) (bool, error) {
		mounted, err := isMountPoint(path)
		return mounted || m.pretended[path], err
	}
}

func (m *mountRig) mount(source, kind string, flags uintptr) {
	if err := unix.Mount(source, m.at("code/disk"), kind, flags, ""); err != nil {
		m.pretended[m.at("code/disk")] = true
	} else {
		m.Log("on a real mount")
	}
	m.must(os.MkdirAll(m.at("code/disk/app"), 0o755))
}

func (m *mountRig) unmount() {
	if len(m.pretended) == 0 {
		m.must(unix.Unmount(m.at("code/disk"), 0))
	}
	clear(m.pretended)
}

func (m *mountRig) workspace(project string) api.Workspace {
	policy := api.Policy{Roots: []string{m.at("code")}}
	return api.Workspace{Execution: uuid.NewString(), Project: m.at(project), Policy: policy}
}

func (m *mountRig) attempt() api.Attempt {
	return api.Attempt{ID: uuid.NewString(), Store: m.journal.Store(), IssuedAt: time.Now()}
}

// addFile gives the patch's error, after checking that the file is there only on success.
func (m *mountRig) addFile(project string) error {
	name := uuid.NewString()
	_, err := m.applyPatch(m.Context(), api.PatchRequest{
		Workspace: m.workspace(project), Attempt: m.attempt(), IfMatch: api.Expected{Bare: new("")},
		Patch: "*** Begin Patch\n*** Add File: " + name + "\n+x\n*** End Patch\n",
	})
	if _, missing := os.Stat(m.at(project + "/" + name)); (err == nil) != (missing == nil) {
		m.Fatalf("the patch gave %v, and its file %v", err, missing)
	}
	return err
}

func (m *mountRig) refuses(project string) {
	m.Helper()
	_, command := m.startCommand(m.Context(), api.CommandRequest{Workspace: m.workspace(project), Attempt: m.attempt()})
	_, read := m.readFiles(m.Context(), api.ReadRequest{Workspace: m.workspace(project)})
	for _, err := range []error{m.addFile(project), command, read} {
		if api.CodeOf(err) != api.ProjectUnavailable || !strings.Contains(err.Error(), "not mounted") {
			m.Fatalf("%s: got %v", project, err)
		}
	}
}

func TestAnUnmountedProjectIsRefusedUntilItIsMountedAgain(t *testing.T) {
	m := newMountRig(t)
	m.must(m.addFile("code/disk")) // it has never been a mount point
	m.mount("tmpfs", "tmpfs", 0)
	m.must(m.addFile("code/disk"))
	m.unmount()
	m.refuses("code/disk")
	m.refuses("code/disk/app")
	m.must(errors.Join(m.addFile("code/plain"), m.addFile("code")))
	m.restart()
	m.refuses("code/disk")

	m.mount(m.at("elsewhere"), "", unix.MS_BIND) // another device and inode, and the same device as its parent
	m.must(errors.Join(m.addFile("code/disk"), m.addFile("code/disk/app")))
	m.unmount()
	m.refuses("code/disk")
}

func TestOutputCanBeAskedForWhileTheProjectIsUnmounted(t *testing.T) {
	m := newMountRig(t)
	m.mount("tmpfs", "tmpfs", 0)
	m.must(m.addFile("code/disk"))
	m.unmount()
	_, poll := m.pollCommand(t.Context(), api.PollRequest{Workspace: m.workspace("code/disk")})
	_, read := m.readOutput(t.Context(), api.OutputRequest{Workspace: m.workspace("code/disk")})
	if api.CodeOf(poll) != api.UnknownSession || api.CodeOf(read) != api.OutputNotFound {
		t.Errorf("got %v and %v", poll, read)
	}
}

func TestDoctorSaysHowToForgetAMountPoint(t *testing.T) {
	m := newMountRig(t)
	ws := m.workspace("code/disk")
	m.mount("tmpfs", "tmpfs", 0)
	_, err := m.listFolders(t.Context(), ws.Policy) // offered for approval, and never used
	m.must(err)
	m.unmount()
	m.refuses("code/disk")
	request := api.DiagnoseRequest{Policy: ws.Policy, Projects: map[string]api.Sandbox{ws.Project: {}}}
	findings, err := m.diagnose(t.Context(), request)
	i := slices.IndexFunc(findings, func(f api.Finding) bool {
		return strings.Contains(f.Detail, "mounted on "+ws.Project)
	})
	if i < 0 {
		t.Fatal(findings, err)
	}
	_, file, _ := strings.Cut(findings[i].Remedy, "delete ")
	m.must(os.Remove(strings.TrimSuffix(file, ".")))
	m.must(m.addFile("code/disk"))
}

func TestAnAttachedRunnerChecksTheDiskOfItsStateFolder(t *testing.T) {
	m := newMountRig(t)
	m.options.OwnPolicy = func() api.Policy { return api.Policy{} }
	findings, err := m.diagnose(t.Context(), api.DiagnoseRequest{})
	aboutState := func(f api.Finding) bool { return f.Check == "disk" && strings.Contains(f.Detail, m.at("state")) }
	if !slices.ContainsFunc(findings, aboutState) {
		t.Error(findings, err)
	}
}

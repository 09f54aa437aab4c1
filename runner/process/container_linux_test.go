package process

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"devspace/runner/api"
	"devspace/runner/sandbox/sandboxtest"
)

func TestCommandsInAContainer(t *testing.T) {
	t.Parallel()
	c := newContainerChat(t)
	testEverywhere(t, c, everywhere)
	testEverywhere(t, c, onLinux)
	equal(t, len(c.containers()), 1)
	equal(t, c.run("! grep -l '^State:.Z' /proc/[0-9]*/status 2>/dev/null"), "")
}

func TestContainerCommandsOutliveTheirRunner(t *testing.T) {
	t.Parallel()
	c := newContainerChat(t)
	commandsOutliveTheirRunner(c)
	before := c.containers()
	c.run("true")
	equal(t, fmt.Sprint(c.containers()), fmt.Sprint(before))
}

func TestAContainerHoldsOnlyItsProjectAndNoPrivilege(t *testing.T) {
	t.Parallel()
	c := newContainerChat(t)
	c.save("inside", "yes\n", 0o644)
	secretFolder, secretFile := filepath.Dir(c.save("deep/stack/.env", "secret", 0o644)), c.save("token", "secret", 0o644)
	c.place.Hidden = []string{secretFolder, secretFile, c.dir, filepath.Join(c.place.Project, "absent")}
	c.giveAway(c.place.Project)

	equal(t, c.run(`cat inside token; ls -A deep/stack; grep -E 'CapEff|NoNewPrivs' /proc/self/status; tail -n +2 /proc/net/route; whoami`),
		"yes\nCapEff:\t0000000000000000\nNoNewPrivs:\t1\ndevspace\n")
	c.run(fmt.Sprintf(`test ! -e '%s' && test ! -e %s && test ! -e /var/run/docker.sock && touch made deep/made ~/cache /tmp/mark`, c.dir, supervisorPath))
	c.run(`! touch deep/stack/new && ! mv deep moved && ! rm token`)
	equal(t, c.run("hostname -i"), "127.0.0.1\n") // some servers look up their own name when they start
	equal(t, c.run("echo $PATH") == os.Getenv("PATH")+"\n", false)
	owner := func(name string) uint32 {
		info, err := os.Stat(filepath.Join(c.place.Project, name))
		must(t, err)
		return info.Sys().(*syscall.Stat_t).Uid
	}
	equal(t, owner("made"), owner("."))

	// An editor saves by renaming, which takes the mask with it.
	for range 2 {
		must(t, os.Rename(c.save("token.new", "secret", 0o644), secretFile))
	}
	equal(t, c.run("cat token; touch /tmp/mark"), "")

	// The next execution has another container, and the Project's caches.
	other := c.another(t)
	other.run("test ! -e /tmp/mark && test -e ~/cache")
	equal(t, len(c.containers()), 2)
	must(t, c.End(t.Context(), api.EndRequest{Executions: []string{c.workspace.Execution}}))
	equal(t, len(c.containers()), 1)
	must(t, c.Shutdown(t.Context()))
	equal(t, len(c.containers()), 0)
}

func TestNothingRunsWhileAMaskIsNotEmpty(t *testing.T) {
	t.Parallel()
	c := newContainerChat(t)
	c.place.Hidden = []string{filepath.Dir(c.save("stack/.env", "secret", 0o644))}
	c.giveAway(c.place.Project)
	c.start("cat")
	inspect := func(format string) string { return docker(t, "inspect", "--format", format, c.containers()[0]) }
	equal(t, inspect("{{.HostConfig.SecurityOpt}}"), "[no-new-privileges label=disable]")
	mask := strings.Fields(inspect(fmt.Sprintf(
		"{{range .Mounts}}{{if eq .Destination %q}}{{.Type}} {{.RW}} {{.Name}}{{end}}{{end}}", c.place.Hidden[0])))
	equal(t, mask[0]+" "+mask[1], "volume false")

	// This is what an engine does that copies the covered files into the mask.
	docker(t, "run", "--rm", "--network", "none", "--volume", mask[2]+":/mask",
		c.place.Sandbox.Image, "touch", "/mask/.env")
	for _, chat := range []*chat{c, c.another(t)} { // in a container that runs, and in a new one
		_, err := chat.try(api.CommandRequest{Program: "touch", Args: []string{"ran"}})
		refused(t, err, api.SandboxUnavailable, `"stack" must be hidden from commands, and it is not empty`)
	}

	must(t, c.Shutdown(t.Context()))
	c.open()
	equal(t, c.another(t).run("test ! -e ran && ls -A stack"), "")
}

func TestGitDataIsReadOnlyUntilTheOwnerSaysOtherwise(t *testing.T) {
	t.Parallel()
	c := newContainerChat(t)
	gitDir := filepath.Dir(c.save(".git/config", "", 0o644))
	c.save(".gitmodules", "[submodule \"s\"]\n\tpath = libs/s\n", 0o644)
	c.save("libs/s/.git", "gitdir: ../../.git/modules/s\n", 0o644)
	c.place.GitDirs = []string{gitDir}
	c.giveAway(c.place.Project)
	c.run(`! touch .git/config && ! mv .git aside && ! touch libs/s/.git && ! mv libs/s aside && ! mv libs aside && touch libs/s/file`)

	// A change applies to the next command, and spares the one that runs.
	running := c.start("cat")
	c.place.Sandbox.Git = api.GitWrite
	c.run("touch .git/config")
	_, err := c.Sweep(t.Context(), *c.limits())
	must(t, err)
	equal(t, len(c.containers()), 2)
	must(t, c.write(running, api.InputRequest{CloseStdin: true}))
	equal(t, exitCode(c.finish(running)), 0)
	eventually(t, "the old container to go", func() bool {
		_, err := c.Sweep(t.Context(), *c.limits())
		return err == nil && len(c.containers()) == 1
	})

	// A worktree gets the Git data, and none of the Project's files.
	c.place.Sandbox.Git = api.GitRead
	c.place.Checkout = filepath.Join(c.dir+"-worktrees", "w")
	c.place.WorkDir, c.place.Hidden = c.place.Checkout, []string{filepath.Dir(c.dir)}
	c.save(".git", "gitdir: elsewhere\n", 0o644)
	c.giveAway(c.place.Checkout)
	c.run(fmt.Sprintf(`cat %s/config && ! touch %[1]s/config && ! touch .git && test ! -e %[1]s/../libs && touch file`, gitDir))
}

func TestACommandKilledForMemorySaysSo(t *testing.T) {
	t.Parallel()
	c := newContainerChat(t)
	c.place.Sandbox.MemoryBytes = 48 << 20
	got := c.finish(c.start("dd if=/dev/zero of=/dev/null bs=200M count=1; exit $?"))
	equal(t, fmt.Sprint(exitCode(got), got.OutOfMemory), "137 true")
	equal(t, c.finish(c.start("false")).OutOfMemory, false)
}

func TestAForkLoopIsContainedAndCanBeStopped(t *testing.T) {
	t.Parallel()
	c, sleeper := newContainerChat(t), newSleeper()
	c.place.Sandbox.PIDs = 60
	// Bounded, and it ends by itself. The last fork takes the place of the subshell that gave up.
	session := c.start(fmt.Sprintf("(for n in $(seq 200); do %s & done); %[1]s & echo full; read never", sleeper))
	c.expect(session, "full")
	_, err := c.try(api.CommandRequest{Program: "true"})
	refused(t, err, api.SandboxUnavailable, "DEVSPACE_SANDBOX_PIDS")
	c.another(t).run("true")
	must(t, c.Stop(t.Context(), c.id(session)))
	got := c.poll(session, 0)
	equal(t, got.Signal, "SIGTERM")
	equal(t, sleeper.count(), 0)
	c.run("true")
}

func TestALostContainerIsReportedAndReplaced(t *testing.T) {
	t.Parallel()
	c := newContainerChat(t)
	for _, lose := range [][]string{{"rm", "--force"}, {"kill"}} {
		session := c.start("cat")
		docker(t, append(lose, c.containers()...)...)
		got := c.finish(session)
		// The helper may outlive the command by an instant, and see it killed.
		equal(t, got.OutcomeUnknown || got.Signal == "SIGKILL", true)
		c.run("true")
		equal(t, len(c.containers()), 1)
	}
}

func TestARebuiltImageAppliesToTheNextCommand(t *testing.T) {
	t.Parallel()
	c := newContainerChat(t)
	c.run("true")
	old := docker(t, "image", "inspect", "--format", "{{.Id}}", c.place.Sandbox.Image)
	docker(t, "import", "--change", "ENV BUILD=second", c.save("files.tar", string(sandboxtest.BusyboxFiles(t)), 0o644), c.place.Sandbox.Image)
	defer docker(t, "rmi", old)
	defer func() { must(t, c.Shutdown(t.Context())) }()
	equal(t, c.run("echo $BUILD"), "second\n")
	equal(t, len(c.containers()), 1)
}

func TestNothingInAContainerOutlivesItsKeepers(t *testing.T) {
	t.Parallel()
	c, sleeper := newContainerChat(t), newSleeper()
	script := fmt.Sprintf("(setsid %s &); read go; kill -9 $PPID; %[1]s", sleeper)
	session := c.start(script)
	sleeper.await(t, 1)
	_ = c.write(session, api.InputRequest{Chars: "\n"}) // the answer may die with the helper
	equal(t, c.finish(session).OutcomeUnknown, true)
	sleeper.await(t, 0)

	supervisors := c.crashAfter(api.CommandRequest{Script: "echo before; " + script})
	sleeper.await(t, 1)
	equal(t, len(supervisors), 1)
	must(t, syscall.Kill(supervisors[0].pid, syscall.SIGKILL))
	sleeper.await(t, 0)
	c.open()
	equal(t, c.finish(2).OutcomeUnknown, true)
}

func TestAStartSweepsIdleAndStrayContainersAndNoOthers(t *testing.T) {
	t.Parallel()
	c, stranger := newContainerChat(t), newContainerChat(t)
	stranger.run("true")
	stray, idle := c.another(t), c.another(t)
	stray.run("true")
	idle.run("true")
	c.start("cat")
	restart := func(left int) {
		t.Helper()
		c.open()
		c.firstSweep.Wait()
		equal(t, len(c.containers()), left)
	}
	must(t, os.RemoveAll(filepath.Join(c.dir, stray.workspace.Execution)))
	restart(2)
	c.engine.IdleAfter = time.Nanosecond
	restart(1)
	equal(t, c.poll(3, 0).Status, api.Running)
	equal(t, len(stranger.containers()), 1)
}

func TestAnOpenNetworkLeadsToNoOtherContainer(t *testing.T) {
	t.Parallel()
	c := newContainerChat(t)
	c.place.Sandbox.Network = api.NetworkOpen
	const serve = "while :; do echo hello | nc -l -p 5432; done"
	// A stand-in for the compose stack: a bridge of its own, with a service on it.
	bridge := docker(t, "network", "create", c.engine.Installation)
	defer docker(t, "network", "rm", bridge)
	service := docker(t, "run", "--detach", "--network", bridge, c.place.Sandbox.Image, "sh", "-c", serve)
	defer docker(t, "rm", "--force", service)
	neighbour := c.another(t)
	neighbour.start(serve)

	addresses := strings.Fields(docker(t, "inspect", "--format", "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}", service, c.containers()[0]))
	equal(t, docker(t, "exec", service, "nc", "-w", "30", addresses[0], "5432"), "hello")
	equal(t, neighbour.run("nc -w 30 "+addresses[1]+" 5432 </dev/null"), "hello\n")
	equal(t, c.run(fmt.Sprintf("ip route | grep -c default; for to in %s %s; do nc -w 1 $to 5432 2>/dev/null & done; wait", addresses[0], addresses[1])), "1\n")
	must(t, c.Shutdown(t.Context()))
	equal(t, len(c.labelled("network", "ls")), 0)
}

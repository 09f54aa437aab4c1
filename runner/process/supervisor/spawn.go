package supervisor

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/process/wire"
)

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// spawn starts the first process in a session of its own.
func spawn(spec wire.Spec, stdio [3]*os.File) (int, *api.Error) {
	if err := unix.Access(spec.WorkDir+"/.", unix.X_OK); err != nil {
		return 0, api.Errorf(api.SpawnFailed, "The working directory cannot be entered: %s.", wire.Cause(err))
	}
	argv := spec.Argv
	if len(argv) == 0 {
		argv = []string{shell(spec), "-c", spec.Script}
	}
	path, err := lookPath(argv[0], spec)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, notFound(argv[0])
	}
	attributes, pid := &syscall.SysProcAttr{Setsid: true, Setctty: spec.TTY}, 0
	if err = cmp.Or(err, prepareParent(attributes)); err == nil {
		pid, err = syscall.ForkExec(path, argv, &syscall.ProcAttr{
			Dir: spec.WorkDir, Env: environment(spec.Env), Sys: attributes,
			Files: []uintptr{stdio[0].Fd(), stdio[1].Fd(), stdio[2].Fd()},
		})
	}
	if err != nil {
		cause := cmp.Or(execErrors[err], wire.Cause(err))
		return 0, api.Errorf(api.SpawnFailed, "The program %.200q could not be started: %s.", argv[0], cause)
	}
	return pid, nil
}

func notFound(program string) *api.Error {
	where := "on the command's PATH"
	if strings.Contains(program, "/") {
		where = "from the working directory"
	}
	refusal := api.Errorf(api.SpawnFailed, "The program %.200q was not found %s.", program, where)
	if strings.ContainsAny(program, " \t\n") {
		return refusal.Advise("Put only the program's name in program and the rest in args, or give the whole line as command.")
	}
	return refusal
}

// execErrors say what an error of exec means, where its own text would mislead.
var execErrors = map[error]string{
	syscall.ENOENT:  "its interpreter is missing (check its #! line, which must not end in CRLF)",
	syscall.ENOEXEC: "it is not a program for this machine, nor a script with a #! line",
	syscall.EACCES:  "it is not executable",
	syscall.E2BIG:   "its arguments and environment are too long (pass large text as stdin)",
	syscall.EAGAIN:  "the limit on processes is reached",
}

func shell(spec wire.Spec) string {
	for _, name := range []string{"bash", "/bin/bash"} {
		if _, err := lookPath(name, spec); err == nil {
			return name
		}
	}
	return "/bin/sh"
}

// lookPath finds a program with the command's PATH and folder, where exec.LookPath would use ours.
func lookPath(name string, spec wire.Spec) (string, error) {
	folders := []string{""}
	if !strings.Contains(name, "/") {
		search, set := spec.Env["PATH"]
		if !set {
			if search, set = os.LookupEnv("PATH"); !set {
				search = defaultPath
			}
		}
		folders = filepath.SplitList(search)
	}
	problem := fs.ErrNotExist
	for _, folder := range folders {
		path := name
		if folder != "" {
			path = folder + "/" + name
		}
		if !filepath.IsAbs(path) {
			path = spec.WorkDir + "/" + path
		}
		switch info, err := os.Stat(path); {
		case err != nil:
		case info.IsDir():
			problem = syscall.EISDIR
		case unix.Access(path, unix.X_OK) != nil:
			problem = syscall.EACCES
		default:
			return path, nil
		}
	}
	return "", problem
}

func environment(additions map[string]string) []string {
	env := os.Environ()
	for name, value := range additions {
		env = append(env, name+"="+value)
	}
	return (&exec.Cmd{Env: env}).Environ() // keeps the last value of each name
}

// Command devspace is the server, the runner and the Owner's command line.
// It is the only package that imports both the server and the runner.
package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"devspace/db"
)

//go:generate go test -run TestTheReferenceListsEveryCommand . -update

// version is set by the linker.
var version = "dev"

func main() {
	respectMemoryCap(os.DirFS("/sys/fs/cgroup"))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal ends the command's context, and a second one the process.
	context.AfterFunc(ctx, stop)
	if err := execute(ctx, rootCommand()); err != nil {
		fmt.Fprintln(os.Stderr, "devspace:", err)
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "devspace",
		Short:         "Let ChatGPT read, patch and test the projects that you approve",
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(
		statusCommand(), stopCommand(), serviceCommand(), uninstallCommand(), importCommand(),
		serveCommand(), runnerCommand(), adminCommand(), initCommand(), configCommand(), doctorCommand(),
		chatsCommand(), tasksCommand(), threadsCommand(), worktreesCommand(),
		commandsCommand(), patchesCommand(), containersCommand(), stopEverythingCommand(),
		auditCommand(), grantsCommand(), passwordCommand(), backupCommand(), restoreCommand(), versionCommand(),
	)
	return root
}

// commandGroup makes a parent for subcommands. Without Args and RunE, Cobra would accept a mistyped subcommand.
func commandGroup(use, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}
	group.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	group.AddCommand(commands...)
	return group
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the release and its schema version",
		Args:  cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			printOut(cmd, "devspace %s (schema %d, %s/%s)", version, db.LatestVersion(), runtime.GOOS, runtime.GOARCH)
		},
	}
}

// execute runs the command line. Cobra alone answers `config nope --help` with the help of `config` and success.
func execute(ctx context.Context, root *cobra.Command) error {
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Args = checkHelpTopic
	}
	var unknown error
	printHelp := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		if rest := cmd.Flags().Args(); cmd.HasSubCommands() && len(rest) > 0 {
			unknown = unknownCommand(cmd, rest[0])
		} else {
			printHelp(cmd, args)
		}
	})
	err := root.ExecuteContext(ctx)
	return cmp.Or(err, unknown)
}

// checkHelpTopic makes `help` fail for a name that is no command. Cobra's own prints a note and succeeds.
func checkHelpTopic(cmd *cobra.Command, args []string) error {
	topic, rest, err := cmd.Root().Find(args)
	if err == nil && len(rest) > 0 {
		return unknownCommand(topic, rest[0])
	}
	return err
}

func unknownCommand(parent *cobra.Command, name string) error {
	return fmt.Errorf("unknown command %q for %q; see `%[2]s --help`", name, parent.CommandPath())
}

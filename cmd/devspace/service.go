package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"devspace/db"
	"devspace/runner/api/backoff"
	"devspace/server"
	"devspace/server/config"
)

// readyTimeout is how long `service install` waits for the server, which may first make its database.
const readyTimeout = 30 * time.Second

func serviceCommand() *cobra.Command {
	return commandGroup("service", "Start the server at each login, as a systemd user unit or a launchd agent",
		serviceInstallCommand(), removeServiceCommand(serverService))
}

func serviceInstallCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "install",
		Short: "Start the server now and at each login, with this shell's PATH and settings",
		Args:  cobra.NoArgs,
		RunE: withSettings(func(cmd *cobra.Command, _ []string, settings *config.Settings) error {
			service, err := findLoginService(runtime.GOOS, serverService)
			if err != nil {
				return err
			}
			return installServer(cmd, service, settings)
		}),
	}
}

func removeServiceCommand(name string) *cobra.Command {
	return &cobra.Command{
		Use:   "uninstall",
		Short: "Stop the installed " + name + ", and no longer start it at login",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			service, err := findLoginService(runtime.GOOS, name)
			if err != nil {
				return err
			}
			if !service.installed() {
				return fmt.Errorf("no %s is installed", name)
			}
			if err := service.remove(cmd.Context()); err != nil {
				return err
			}
			printOut(cmd, "The %s no longer starts at login. Its settings and data stay.", name)
			return nil
		},
	}
}

func installServer(cmd *cobra.Command, service loginService, settings *config.Settings) error {
	ctx := cmd.Context()
	if underCompose(settings) {
		return errors.New("a compose stack needs no service: Docker starts it again after `docker compose up -d`")
	}
	if err := refuseSecretsInEnvironment(); err != nil {
		return err
	}
	environment, err := serviceEnvironment(os.Environ(), func(string) bool { return true })
	if err != nil {
		return err
	}
	if !service.installed() && db.ServerRunning(settings.StateDir) {
		return errors.New("a server is running already: end it with `devspace stop`, and run this again")
	}
	// The server would print a new password at its first start, which for a service means into its log.
	generated, err := config.Process.EnsurePassword()
	if err != nil {
		return err
	} else if generated != "" {
		printOut(cmd, "Owner password (shown only now): %s", generated)
	}
	service.halt(ctx)
	if err := stopServer(ctx, settings); err != nil {
		return err
	}
	if err := service.launch(ctx, []string{"serve"}, environment); err != nil {
		return err
	}
	status, err := awaitReady(ctx, settings)
	if err != nil {
		return fmt.Errorf("started %s, but the server is not ready (%w): see %s", service.path, err, service.log)
	}
	printOut(cmd, "The server is started, and will be at each login (%s).", service.path)
	printOut(cmd, "MCP URL: %s\nIts log: %s", status.MCPURL, service.log)
	return nil
}

// refuseSecretsInEnvironment fails if the service, whose file holds no secret, would start with another
// password or database than a server started from this shell.
func refuseSecretsInEnvironment() error {
	ways := [][2]string{
		{config.PasswordVariable, "store the password with `devspace password reset --stdin`"},
		{config.MasterKeyVariable, "store its value as masterKey in " + config.AuthFile},
	}
	for _, field := range config.Fields {
		if field.Secret && field.Key != "" {
			ways = append(ways, [2]string{field.Variable, "store its value with `devspace config set " + field.Key + " …`"})
		}
	}
	var problems []error
	for _, way := range ways {
		if config.Process(way[0]) != "" {
			problems = append(problems, fmt.Errorf("%s is a secret, so a service does not get it: unset it, and %s",
				way[0], way[1]))
		}
	}
	return errors.Join(problems...)
}

func awaitReady(ctx context.Context, settings *config.Settings) (server.Status, error) {
	waiting, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	problem := errors.New("it is not running")
	for backoff.Sleep(waiting, 100*time.Millisecond) {
		status, err := askServer(waiting, settings, http.MethodGet, server.StatusPath)
		if status.State == server.Ready {
			return status, nil
		} else if err == nil {
			problem = errors.New(status.State)
		}
	}
	return server.Status{}, problem
}

// howToStart names the command that starts the server on this machine.
func howToStart() string {
	if service, err := findLoginService(runtime.GOOS, serverService); err == nil && service.installed() {
		return "`" + service.restart + "`"
	}
	return "`devspace serve`"
}

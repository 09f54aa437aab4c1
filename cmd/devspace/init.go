package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"devspace/server/config"
	"devspace/server/doctor"
	"devspace/server/tunnel"
)

func initCommand() *cobra.Command {
	var roots []string
	var passwordOnStdin bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Set the roots, the port, the public URL and the Owner password",
		Long: "Set the roots, the port, the public URL and the Owner password.\n\n" +
			"Without flags it asks on the terminal. Settings that are not named, and an existing password, are kept.",
		Example: "  devspace init --root ~/code --public-url https://devspace.example.com",
		Args:    cobra.NoArgs,
		RunE: withSettings(func(cmd *cobra.Command, _ []string, current *config.Settings) error {
			secrets, err := config.Process.LoadSecrets()
			if err != nil && !errors.Is(err, config.ErrNoMasterKey) {
				return err
			}
			hasPassword := config.Process(config.PasswordVariable) != "" || err == nil && secrets.HasPassword()
			plan := setup{current: current, values: map[string][]string{}, funnel: tunnel.FunnelOrigin(cmd.Context())}
			switch {
			case passwordOnStdin && hasPassword:
				return errors.New("an Owner password is already set: change it with `devspace password reset`")
			case cmd.Flags().NFlag() > 0:
				for key, flag := range map[string]string{"publicBaseUrl": "public-url", "port": "port"} {
					if cmd.Flags().Changed(flag) {
						plan.values[key] = []string{cmd.Flag(flag).Value.String()}
					}
				}
				if err = plan.setRoots(roots); err == nil && passwordOnStdin {
					plan.password, err = pipedPassword(cmd)
				}
			case onTerminal(cmd):
				err = withPrompter(cmd, func(d prompter) error { return plan.askAll(d, !hasPassword) })
			default:
				return errors.New("there is no terminal to ask on: pass --root DIR, and see `devspace init --help`")
			}
			if err != nil {
				return err
			}
			return plan.apply(cmd)
		}),
	}
	cmd.Flags().StringArrayVar(&roots, "root", nil, "a `folder` from which Projects may be approved; repeat it for more")
	cmd.Flags().String("public-url", "", "the tunnel's HTTPS `origin`")
	cmd.Flags().String("port", "", "the public port's `number`")
	cmd.Flags().BoolVar(&passwordOnStdin, "password-stdin", false,
		"read the Owner password from standard input instead of generating one")
	return cmd
}

// setup collects the values for `devspace init`, from flags or from prompts.
type setup struct {
	current  *config.Settings
	values   map[string][]string
	password string
	// funnel is the origin that Tailscale Funnel would give this machine, if it is on a tailnet.
	funnel string
}

func (s *setup) setRoots(roots []string) (err error) {
	if roots, err = config.Process.Absolute(roots...); err != nil || len(roots) == 0 {
		return err
	}
	for _, root := range roots {
		// Only the built-in runner's roots are folders of this machine.
		if err := doctor.CheckRoot(root); err != nil && s.current.Runner.BuiltIn {
			return err
		}
	}
	s.values["allowedRoots"] = roots
	return nil
}

func (s *setup) askAll(d prompter, askPassword bool) error {
	fmt.Fprintln(d, "A root is a folder from which you can approve Projects for ChatGPT. Keep it narrow.")
	err := d.ask("Roots, with commas between", strings.Join(s.current.AllowedRoots, ","), func(answer string) error {
		if answer == "" {
			return errors.New("name at least one folder")
		}
		if err := s.setRoots(splitItems(answer)); err != nil {
			return err
		}
		for _, root := range s.values["allowedRoots"] {
			if warning := doctor.BroadRoot(root, config.Process("HOME")); warning != "" {
				fmt.Fprintln(d, warning)
				if sure, err := d.confirm("Use it anyway?"); err != nil || !sure {
					return errors.Join(err, errors.New("name a narrower folder"))
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	accept := func(key string) func(string) error {
		return func(answer string) error {
			s.values[key] = []string{answer}
			return config.Process.Check(config.Change{Values: s.values})
		}
	}
	if err := d.ask("Port", strconv.Itoa(s.current.Port), accept("port")); err != nil {
		return err
	}
	if err := s.askPublicURL(d, accept("publicBaseUrl")); err != nil || !askPassword {
		return err
	}
	s.password, err = d.newPassword()
	return err
}

func (s *setup) askPublicURL(d prompter, accept func(string) error) error {
	fmt.Fprintln(d, "ChatGPT reaches that port through an HTTPS tunnel. Its URL can be set later.")
	if s.funnel != "" && s.current.PublicBaseURL == "" {
		fmt.Fprintf(d, "Tailscale Funnel can give this machine an address that stays: %s\n", printable(s.funnel))
		if use, err := d.confirm("Use it?"); err != nil {
			return err
		} else if use {
			return accept(s.funnel)
		}
	}
	return d.ask("Public URL", s.current.PublicBaseURL, accept)
}

func (s *setup) apply(cmd *cobra.Command) error {
	if err := saveSettings(cmd, config.Change{Values: s.values}); err != nil {
		return err
	}
	if s.password != "" {
		if _, err := config.Process.SetPassword(s.password); err != nil {
			return err
		}
	}
	generated, err := config.Process.EnsurePassword()
	if err != nil {
		return err
	}
	if generated != "" {
		printOut(cmd, "Owner password (shown only now): %s", generated)
	}
	settings, err := config.Process.Load()
	if err != nil {
		return err
	}
	printOut(cmd, "Settings are in %s", settings.ConfigDir)
	printOut(cmd, "MCP URL: %s", settings.Resource())
	switch settings.PublicBaseURL {
	case "":
		printOut(cmd, "Next: run `devspace serve`, point a tunnel at port %d, "+
			"and run `devspace config set publicBaseUrl https://HOST`.", settings.Port)
		if s.funnel != "" {
			printOut(cmd, "For an address that stays, from Tailscale Funnel: `devspace init --public-url %s`",
				printable(s.funnel))
		}
	case s.funnel:
		printOut(cmd, "Make it public, once: %s", tunnel.FunnelCommand(settings))
		fallthrough
	default:
		printOut(cmd, "Next: run `devspace serve` (or `devspace service install`, to start it at each login), "+
			"and add the MCP URL to ChatGPT.")
	}
	return nil
}

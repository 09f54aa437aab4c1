package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"devspace/server/config/password"
)

var errCancelled = errors.New("cancelled; nothing was changed")

// prompter asks questions on a terminal.
type prompter struct{ *term.Terminal }

func onTerminal(cmd *cobra.Command) bool { return isTerminal(cmd.InOrStdin()) }

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// withPrompter puts the terminal in raw mode while talk runs. Check onTerminal first.
// Ctrl-C and Ctrl-D give errCancelled.
func withPrompter(cmd *cobra.Command, talk func(prompter) error) error {
	fd := int(cmd.InOrStdin().(*os.File).Fd())
	state, err := term.MakeRaw(fd)
	if err != nil {
		return err
	}
	terminal := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{cmd.InOrStdin(), cmd.ErrOrStderr()}, "")
	if width, height, err := term.GetSize(fd); err == nil && width > 0 {
		_ = terminal.SetSize(width, height) // only wrapping depends on it
	}
	if err = talk(prompter{terminal}); errors.Is(err, io.EOF) {
		fmt.Fprint(cmd.ErrOrStderr(), "\r\n") // the terminal would draw its prompt again
		err = errCancelled
	}
	return errors.Join(err, term.Restore(fd, state))
}

// ask repeats a question until its answer passes. An empty answer takes the suggestion.
func (d prompter) ask(question, suggestion string, check func(string) error) error {
	if suggestion != "" {
		question += " [" + suggestion + "]"
	}
	for {
		d.SetPrompt(question + ": ")
		answer, err := d.ReadLine()
		if err != nil {
			return err
		}
		if answer = strings.TrimSpace(answer); answer == "" {
			answer = suggestion
		}
		if err = check(answer); err == nil || errors.Is(err, io.EOF) {
			return err
		}
		fmt.Fprintf(d, "  %v\n", err)
	}
}

func (d prompter) confirm(question string) (bool, error) {
	d.SetPrompt(question + " [y/N]: ")
	answer, err := d.ReadLine()
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes", err
}

// newPassword gives "" when the Owner wants one generated.
func (d prompter) newPassword() (string, error) {
	for {
		secret, err := d.ReadPassword("Owner password (Enter to generate one): ")
		if err != nil || secret == "" {
			return "", err
		}
		if err := password.Validate(secret); err != nil {
			fmt.Fprintf(d, "  %v\n", err)
			continue
		}
		if again, err := d.ReadPassword("Once more: "); err != nil || again == secret {
			return secret, err
		}
		fmt.Fprintln(d, "  the two differ")
	}
}

// pipedPassword reads a password from standard input, without its line ending.
func pipedPassword(cmd *cobra.Command) (string, error) {
	text, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), 4096))
	if err != nil {
		return "", err
	}
	secret := strings.TrimRight(strings.TrimPrefix(string(text), "\uFEFF"), "\r\n")
	return secret, password.Validate(secret)
}

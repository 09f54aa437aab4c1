package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"devspace/runner/link"
	"devspace/runner/sandbox"
	"devspace/server/config"
)

// pairing is what a runner remembers of its server.
type pairing struct {
	Server string `json:"server"`
	// Token is empty for a runner that reads it from a file.
	Token string `json:"token"`
	// Stacks are the folders of the compose stacks on this machine. Docker may not be up yet at login.
	Stacks []string `json:"stacks,omitempty"`
}

func pairingPath(settings *config.Settings) string {
	return filepath.Join(runnerDir(settings, false), "pairing.json")
}

// attachedMarker exists while the runner is attached. Health checks and `runner install` look for it.
func attachedMarker(settings *config.Settings) string {
	return filepath.Join(runnerDir(settings, false), "attached")
}

// rememberedPairing is empty for a runner that has never attached.
func rememberedPairing(settings *config.Settings) (pairing, error) {
	stored, err := os.ReadFile(pairingPath(settings))
	if errors.Is(err, fs.ErrNotExist) {
		return pairing{}, nil
	} else if err != nil {
		return pairing{}, err
	}
	var last pairing
	if err := json.Unmarshal(stored, &last); err != nil {
		return pairing{}, fmt.Errorf("%s is empty or damaged (%w)", pairingPath(settings), err)
	}
	return last, nil
}

// currentPairing lays what is given now over what was remembered.
func currentPairing(ctx context.Context, cfg *config.Live, serverFlag string) (pairing, error) {
	settings := cfg.Settings()
	last, err := rememberedPairing(settings)
	if err != nil {
		if settings.Runner.Token == "" && settings.Runner.TokenFile == "" {
			return last, fmt.Errorf("%w: %s", err, pairingHint)
		}
		cfg.Logger().Warn("ignoring the remembered pairing", "error", err)
	}
	thisMachine := fmt.Sprintf("http://127.0.0.1:%d", settings.ControlPort)
	now := pairing{Server: cmp.Or(serverFlag, settings.Runner.ServerURL, last.Server, thisMachine), Token: settings.Runner.Token}
	if server, err := url.Parse(now.Server); err != nil || server.Host == "" || (server.Scheme != "http" && server.Scheme != "https") {
		return now, fmt.Errorf("--server must be a URL such as %s", thisMachine)
	}
	if now.Token == "" && settings.Runner.TokenFile != "" {
		return now, nil
	}
	if now.Token = cmp.Or(now.Token, last.Token); now.Token == "" {
		return now, errors.New("this runner is not paired: " + pairingHint)
	}
	if now.Stacks = sandbox.StackFolders(ctx); len(now.Stacks) == 0 {
		now.Stacks = last.Stacks
	}
	return now, nil
}

func (p pairing) dialer(cfg *config.Live) (link.Dialer, error) {
	server, err := url.Parse(p.Server)
	token := func() (string, error) { return p.Token, nil }
	if p.Token == "" {
		token = func() (string, error) { return readToken(cfg.Settings().Runner.TokenFile) }
	}
	return link.Dialer{Server: server, Token: token, Log: cfg.Logger()}, err
}

// refused adds the way out to the server's refusal of this pairing.
func (p pairing) refused(settings *config.Settings, err error) error {
	if last, _ := rememberedPairing(settings); settings.Runner.Token != "" && last.Token != "" && last.Token != p.Token {
		return fmt.Errorf("%w: unset DEVSPACE_RUNNER_TOKEN to use the remembered one, or %s", err, pairingHint)
	}
	return fmt.Errorf("%w: %s", err, pairingHint)
}

// remember is for a pairing that the server has accepted, so that a mistyped one never replaces a good one.
func (p pairing) remember(settings *config.Settings) error {
	if last, _ := rememberedPairing(settings); p.Token == "" && p.Server == last.Server {
		return nil // a start with a token file has nothing to add, and must not erase a remembered token
	}
	encoded, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return replaceFile(pairingPath(settings), encoded, 0o600)
}

func readToken(path string) (string, error) {
	token, err := os.ReadFile(path)
	return strings.TrimSpace(string(token)), err
}

// replaceFile writes a file that neither a reader nor a crash finds half written. The umask does not apply to mode.
func replaceFile(path string, content []byte, mode fs.FileMode) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithStaticPermissions(mode))
	if err != nil {
		return err
	}
	defer func() { _ = draft.Cleanup() }()
	if _, err := draft.Write(content); err != nil {
		return err
	}
	return draft.CloseAtomicallyReplace()
}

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

	"devspace/runner/api/disk"
	"devspace/runner/link"
	"devspace/runner/sandbox"
	"devspace/server/config"
)

// pairing is what a runner remembers of its server.
type pairing struct {
	Server string `json:"server"`
	// Token is empty for a runner that reads it from a file.
	Token string `json:"token"`
	// Stacks are the folders of DevSpace's compose stacks on this machine, which the runner hides.
	// They are remembered because Docker may not be running yet at login.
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

// currentPairing combines the flag, the settings and the remembered pairing, in that order of precedence.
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
	address := cmp.Or(serverFlag, settings.Runner.ServerURL, last.Server, thisMachine)
	now := pairing{Server: address, Token: settings.Runner.Token}
	server, err := url.Parse(address)
	if err != nil || server.Host == "" || (server.Scheme != "http" && server.Scheme != "https") {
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

// explainRefusal adds what to do next to the server's refusal of this pairing.
func (p pairing) explainRefusal(settings *config.Settings, err error) error {
	if last, _ := rememberedPairing(settings); settings.Runner.Token != "" && last.Token != "" && last.Token != p.Token {
		return fmt.Errorf("%w: unset DEVSPACE_RUNNER_TOKEN to use the remembered one, or %s", err, pairingHint)
	}
	return fmt.Errorf("%w: %s", err, pairingHint)
}

// remember stores the pairing. Call it only once the server has accepted it, so that a typo never replaces a good one.
func (p pairing) remember(settings *config.Settings) error {
	if last, _ := rememberedPairing(settings); p.Token == "" && p.Server == last.Server {
		return nil // a start with a token file has nothing to add, and must not erase a remembered token
	}
	encoded, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return disk.WriteFile(pairingPath(settings), encoded, 0o600)
}

func readToken(path string) (string, error) {
	token, err := os.ReadFile(path)
	return strings.TrimSpace(string(token)), err
}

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

// currentPairing lays what is given now over what was remembered.
func currentPairing(ctx context.Context, settings *config.Settings, serverFlag string) (pairing, error) {
	var last pairing
	if stored, err := os.ReadFile(pairingPath(settings)); err == nil {
		if err := json.Unmarshal(stored, &last); err != nil {
			return last, fmt.Errorf("%s is damaged; remove it and pair again: %w", pairingPath(settings), err)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return last, err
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

func (p pairing) remember(settings *config.Settings) error {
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

// replaceFile writes a file that no reader sees half written.
func replaceFile(path string, content []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := path + ".new"
	if err := os.WriteFile(draft, content, mode); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

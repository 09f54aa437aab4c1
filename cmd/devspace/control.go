package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"devspace/db"
	"devspace/runner/api"
	"devspace/server/config"
	"devspace/server/owner"
)

const useServersEnvironment = "run this with the server's environment"

var errNoServer = errors.New("this needs a running server: " +
	"start `devspace serve`, or `devspace admin` for the panel alone")

// callServer makes one of the Owner's calls to the running server, which has the runners.
func callServer[In, Out any](ctx context.Context, method api.Method[In, Out], in In) (out Out, err error) {
	settings, err := config.Process.Load()
	if err != nil {
		return out, err
	} else if !db.ServerRunning(settings.StateDir) {
		return out, errNoServer
	}
	request, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	status, body, err := sendToControlPort(ctx, settings, http.MethodPost, owner.APIPath+method.Name, request)
	var refusal api.Error
	switch {
	case err != nil:
		return out, err
	case status == http.StatusOK:
		return out, json.Unmarshal(body, &out)
	case json.Unmarshal(body, &refusal) == nil && refusal.Code != "":
		return out, errors.New(printable(strings.TrimSpace(refusal.Message + " " + refusal.Advice)))
	case status == http.StatusServiceUnavailable:
		return out, errors.New("the server is starting or stopping: try again in a moment")
	case status >= http.StatusInternalServerError:
		return out, fmt.Errorf("the server failed: %.500s", printable(string(body)))
	}
	return out, fmt.Errorf("the control port %d answered %d: %s, or restart the server if it is an older release",
		settings.ControlPort, status, useServersEnvironment)
}

// controlHosts returns the control port's address to dial, and the one that it accepts as Host.
func controlHosts(settings *config.Settings) (dialled, named string) {
	port, dialHost, nameHost := strconv.Itoa(settings.ControlPort), settings.ControlHost, "127.0.0.1"
	// In a container the port listens on all addresses, and is published on loopback under the same number.
	if address, _ := netip.ParseAddr(dialHost); address.IsUnspecified() {
		dialHost = nameHost
	} else if address.IsLoopback() {
		nameHost = dialHost
	}
	return net.JoinHostPort(dialHost, port), net.JoinHostPort(nameHost, port)
}

// sendToControlPort sends a request with the key that proves that this command can read auth.json.
func sendToControlPort(
	ctx context.Context, settings *config.Settings, method, path string, body []byte,
) (status int, answer []byte, err error) {
	secrets, err := config.Process.LoadSecrets()
	if err != nil {
		return 0, nil, fmt.Errorf("cannot ask the server (%w): %s", err, useServersEnvironment)
	}
	dialled, named := controlHosts(settings)
	request, err := http.NewRequestWithContext(ctx, method, "http://"+dialled+path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Host = named
	request.Header.Set("Authorization", secrets.ControlBearer())
	// RoundTrip on a bare Transport uses no proxy and follows no redirect, so the key goes nowhere else.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0, nil, fmt.Errorf("a server is running, but not on the control port %d: "+
			"%s, or restart it if the port was changed: %w", settings.ControlPort, useServersEnvironment, err)
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(io.LimitReader(response.Body, 64<<20))
	return response.StatusCode, answer, err
}

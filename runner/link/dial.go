package link

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/gorilla/websocket"

	"devspace/runner/api"
	"devspace/runner/api/backoff"
)

// ErrRefused means that the server does not know the runner's token.
var ErrRefused = errors.New("the server refused this runner's token")

// Dialer keeps a runner attached to its server.
type Dialer struct {
	// Server is the http or https URL of the control port.
	Server *url.URL
	// Token is called before each dial, since compose's server writes the token file when it starts.
	Token func() (string, error)
	// OnChange is called each time the link comes up or goes down.
	OnChange func(up bool)
	Log      *slog.Logger
}

// Run serves handler to the server, and dials again whenever the link breaks.
// It returns nil when ctx ends, and ErrRefused when dialling again cannot help.
func (d Dialer) Run(ctx context.Context, handler http.Handler) error {
	delay, reported := backoff.Delay{First: 100 * time.Millisecond, Max: 2 * time.Second}, ""
	for {
		conn, err := d.dial(ctx, http.Header{})
		switch {
		case errors.Is(err, ErrRefused):
			return err
		case err == nil:
			d.OnChange(true)
			Serve(ctx, conn, handler)
			d.OnChange(false)
			delay.Reset()
			reported = ""
		case ctx.Err() == nil && err.Error() != reported:
			reported = err.Error()
			d.Log.Warn("cannot reach the server yet; trying again", "server", d.Server.Redacted(), "error", reported)
		}
		if !backoff.Sleep(ctx, delay.Next()) {
			return nil
		}
	}
}

// Check asks once whether the server accepts the token. It does not attach, and disturbs no runner that is attached.
func (d Dialer) Check(ctx context.Context) error {
	conn, err := d.dial(ctx, http.Header{checkHeader: {"1"}})
	if err == nil {
		return conn.Close() // an older server does not know the header
	}
	// The server answers Conflict only to a token that it knows.
	answer, answered := errors.AsType[*statusError](err)
	if answered && (answer.status == http.StatusNoContent || answer.status == http.StatusConflict) {
		return nil
	}
	return err
}

// statusError is the server's answer to a dial that it did not turn into a link.
type statusError struct {
	status int
	reason []byte
}

func (e *statusError) Error() string {
	return fmt.Sprintf("%d %s: %s", e.status, http.StatusText(e.status), e.reason)
}

func (d Dialer) dial(ctx context.Context, header http.Header) (net.Conn, error) {
	token, err := d.Token()
	if err != nil {
		return nil, err
	}
	target := d.Server.JoinPath(Path)
	target.Scheme = map[string]string{"http": "ws", "https": "wss"}[target.Scheme]
	header.Set("Authorization", "Bearer "+token)
	header.Set(versionHeader, strconv.Itoa(api.Version))
	// No proxy: the token must reach the control port and nothing else.
	dialer := websocket.Dialer{HandshakeTimeout: 10 * time.Second, ReadBufferSize: bufferBytes, WriteBufferSize: bufferBytes}
	socket, response, err := dialer.DialContext(ctx, target.String(), header)
	if response == nil {
		return nil, err
	}
	defer response.Body.Close()
	switch {
	case err == nil:
		return &socketConn{Conn: socket}, nil
	case response.StatusCode == http.StatusUnauthorized:
		return nil, ErrRefused
	default:
		reason, _ := io.ReadAll(response.Body) // the dialer keeps at most 1 KiB of it, in memory
		return nil, &statusError{response.StatusCode, bytes.TrimSpace(reason)}
	}
}

package link

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/gorilla/websocket"

	"devspace/runner/api"
)

// Path is where the control port accepts runners.
const Path = "/runner"

const (
	versionHeader = "Devspace-Link-Version"
	checkHeader   = "Devspace-Link-Check"
	bufferBytes   = 32 << 10
)

// ErrOnlyChecked is Accept's error for a Dialer.Check, which wants no connection.
var ErrOnlyChecked = errors.New("the runner only checked its token")

// Accept turns an authenticated request into a runner's connection. On an error it has already answered.
func Accept(w http.ResponseWriter, r *http.Request) (net.Conn, error) {
	if theirs := r.Header.Get(versionHeader); theirs != strconv.Itoa(api.Version) {
		err := fmt.Errorf("the server speaks link version %d and the runner %.20q: install the same release on both",
			api.Version, theirs)
		http.Error(w, err.Error(), http.StatusUpgradeRequired)
		return nil, err
	}
	if r.Header.Get(checkHeader) != "" {
		w.WriteHeader(http.StatusNoContent)
		return nil, ErrOnlyChecked
	}
	upgrader := websocket.Upgrader{ReadBufferSize: bufferBytes, WriteBufferSize: bufferBytes}
	socket, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return nil, err
	}
	return &socketConn{Conn: socket}, nil
}

// socketConn reads and writes a websocket's binary messages as one stream.
type socketConn struct {
	*websocket.Conn
	message io.Reader
}

func (c *socketConn) Read(p []byte) (int, error) {
	for {
		if c.message == nil {
			var err error
			if _, c.message, err = c.NextReader(); err != nil {
				return 0, err
			}
		}
		n, err := c.message.Read(p)
		if errors.Is(err, io.EOF) {
			c.message, err = nil, nil
		}
		if n > 0 || err != nil || len(p) == 0 {
			return n, err
		}
	}
}

func (c *socketConn) Write(p []byte) (int, error) {
	if err := c.WriteMessage(websocket.BinaryMessage, p); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (c *socketConn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

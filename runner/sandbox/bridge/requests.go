package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// controlPort is opened in place of a port to set the ports that the container's end listens on.
const controlPort = 0

// ErrRefused means that nothing in the container listens on a port.
var ErrRefused = errors.New("nothing listens on that port")

// Dial connects to a port on the container's loopback.
func (s *Session) Dial(ctx context.Context, port int) (*Stream, error) {
	if port < 1 || port > 65535 {
		return nil, ErrRefused
	}
	stream, err := s.open(port, ctx.Done())
	if err != nil {
		return nil, fmt.Errorf("open a stream into the container: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
	if _, err := io.ReadFull(stream, make([]byte, 1)); err != nil {
		return nil, errors.Join(ErrRefused, stream.Close())
	}
	return stream, nil
}

// Listen makes the container's end listen on these ports of its loopback, and on no others.
// A port that a command holds is passed over. If ctx ends first, the bridge is closed.
func (s *Session) Listen(ctx context.Context, ports []int) error {
	defer context.AfterFunc(ctx, func() { _ = s.Close() })()
	stream, err := s.open(controlPort, nil)
	if err == nil {
		defer stream.Close()
		err = json.NewEncoder(stream).Encode(ports)
	}
	if err == nil {
		_, err = io.ReadFull(stream, make([]byte, 1))
	}
	if err != nil {
		return fmt.Errorf("set the bridge's ports: %w", err)
	}
	return nil
}

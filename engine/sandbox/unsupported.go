//go:build !unix

package sandbox

import (
	"context"
	"errors"
	"net"
)

// Check reports why no sandbox can start here.
func Check(context.Context) error {
	return errors.New("there is no sandbox for Windows itself\n  run Paddock and the agent inside WSL2: wsl --install")
}

func (c *Command) run(ctx context.Context) (Exit, error) {
	return Exit{Status: StatusNoSandbox}, Check(ctx)
}

// Session cannot start a process on this system.
type Session struct{}

// Serve returns errors.ErrUnsupported.
func (*Session) Serve(uint16, func(net.Listener)) error { return errors.ErrUnsupported }

// HasBroker is false on this system.
func HasBroker() bool { return false }

//go:build !unix

package supervisor

import (
	"errors"

	"paddock/app/runner"
	"paddock/engine/paths"
	"paddock/engine/sandbox"
	"paddock/engine/sessions"
)

// Server is never created, because no sandbox starts on this system.
type Server struct{}

// Serve returns errors.ErrUnsupported.
func Serve(sessions.Sandbox, *sandbox.Session, *runner.Runner) (*Server, error) {
	return nil, errors.ErrUnsupported
}

// Close does nothing.
func (*Server) Close() {}

// SuperviseSession returns errors.ErrUnsupported.
func SuperviseSession(paths.Dirs, int, func()) error { return errors.ErrUnsupported }

// Publish finds no sandbox.
func Publish(_ paths.Dirs, _ string, mapping sandbox.PortMapping) (sandbox.PortMapping, []sessions.Port, error) {
	return mapping, nil, errNotRunning
}

// Refresh finds no sandbox.
func Refresh(paths.Dirs, string) ([]sessions.Port, error) { return nil, errNotRunning }

// Exec finds no sandbox.
func Exec(paths.Dirs, string, string, []string) (int, error) {
	return sandbox.StatusNoSandbox, errNotRunning
}

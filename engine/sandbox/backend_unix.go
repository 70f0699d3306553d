//go:build unix

package sandbox

import (
	"context"

	"paddock/engine/sandbox/internal/launcher"
	"paddock/engine/sandbox/internal/plan"
	"paddock/engine/sandbox/internal/toolenv"
)

// Backend is an operating system's confinement mechanism.
type Backend interface {
	// Check reports why no sandbox can start here, and how to fix that.
	Check(ctx context.Context) error
	// UsesNamespaces reports whether a sandbox has its own mounts and loopback.
	// Otherwise rules apply to paths, and the loopback is the host's.
	UsesNamespaces() bool
	// HasBroker reports whether the back end can decide on each write as it happens.
	HasBroker() bool
	// Configure fills in config so that it enforces p, and returns the locations inside the sandbox.
	// The caller closes config, also after an error.
	Configure(config *launcher.Config, p *plan.Plan) (toolenv.Locations, error)
}

// Check reports why no sandbox can start here, and how to fix that.
func Check(ctx context.Context) error { return backend.Check(ctx) }

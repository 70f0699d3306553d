//go:build !linux

// Package prefix is the program to which Claude Code passes each command while the toggle is on.
package prefix

import (
	"errors"

	"paddock/engine/sandbox"
)

// Run refuses, because the toggle sets the prefix only on Linux.
func Run([]string) (int, error) {
	return sandbox.StatusNoSandbox, errors.New("the session sandbox needs Linux\n  to set up Claude Code's own sandbox: paddock on")
}

package seatbelt

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/term"

	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/safefile"
	"paddock/engine/sandbox/internal/launcher"
	"paddock/engine/sandbox/internal/plan"
	"paddock/engine/sandbox/internal/toolenv"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// Backend confines commands with sandbox-exec.
type Backend struct{}

// UsesNamespaces is false: rules apply to paths, and the loopback is the host's.
func (Backend) UsesNamespaces() bool { return false }

// HasBroker is false: Seatbelt cannot hold a call.
func (Backend) HasBroker() bool { return false }

// Check reports why no sandbox can start here.
func (Backend) Check(ctx context.Context) error {
	output, err := exec.CommandContext(ctx, sandboxExec, "-p", "(version 1)(allow default)", "/usr/bin/true").CombinedOutput()
	if err != nil {
		return explainFailure(string(output) + err.Error())
	}
	return nil
}

func explainFailure(output string) error {
	return fmt.Errorf("the sandbox could not start: %s\n  Seatbelt cannot be started from inside another sandbox", output)
}

// Configure fills in config for p, and returns the locations inside the sandbox.
func (Backend) Configure(config *launcher.Config, p *plan.Plan) (toolenv.Locations, error) {
	config.Program = sandboxExec
	config.ExplainFailure = explainFailure
	tempDir, err := os.MkdirTemp("", "paddock")
	if err != nil {
		return toolenv.Locations{}, err
	}
	tempDir = paths.Real(tempDir)
	config.AddCleanup(func() { _ = safefile.RemoveAll(tempDir) })
	config.ProxyListener, err = net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return toolenv.Locations{}, err
	}
	config.AddCleanup(func() { _ = config.ProxyListener.Close() })
	p.Layout[tempDir] = &plan.Region{Path: tempDir, Effect: policy.Writable}
	p.SocketPaths = append(p.SocketPaths, tempDir) // for the command's own sockets
	address := config.ProxyListener.Addr().(*net.TCPAddr).AddrPort()
	config.Args, err = BuildProfile(p, address.Port(), findTerminalName()).BuildArgs()
	return toolenv.Locations{ProxyAddress: address.String(), TempDir: tempDir, SupportDir: filepath.Join(tempDir, "paddock")}, err
}

// findTerminalName returns the device of standard input, so that the user's other terminals stay closed.
func findTerminalName() string {
	if stdin, err := os.Stdin.Stat(); err == nil && term.IsTerminal(int(os.Stdin.Fd())) {
		names, _ := filepath.Glob("/dev/ttys*")
		for _, name := range names {
			if info, err := os.Stat(name); err == nil && os.SameFile(stdin, info) {
				return name
			}
		}
	}
	return ""
}

// Package sandbox runs a command so that it writes only where a policy allows,
// cannot read credentials, and reaches the network only through a proxy. It
// uses bubblewrap, Landlock and seccomp on Linux, and Seatbelt on macOS. Where
// it cannot confine a command, the command does not start.
//
// The calling program is started again as the sandbox's first process. That is
// handled while this package is initialised, before main.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"paddock/engine/credentials"
	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/proxy"
	"paddock/engine/sandbox/internal/broker"
	"paddock/engine/sandbox/internal/plan"
)

// Command is a program to run confined. Only Args is required.
type Command struct {
	Args []string
	// Dir is where it starts: the current directory by default.
	Dir string
	// Env is its environment, before the sandbox's own variables: by default this process's, without its secrets.
	Env []string
	// Dirs says where credentials and Paddock's own files are: by default, as the environment does.
	Dirs paths.Dirs
	// Files is the file policy: DefaultFiles by default.
	Files *policy.Files
	// TempDir, if set, is the host directory that appears as /tmp on Linux. Otherwise /tmp is in memory.
	TempDir string
	// Layer, if set, takes the project's writes.
	Layer *Layer
	// Root makes the command user 0, with no capabilities, and system directories writable until it ends.
	Root bool

	// Proxy is the only way out. With none, nothing gets out. The caller closes it.
	Proxy *proxy.Server
	// Loopback lists ports of the host that appear at the same address inside. Proxy still evaluates each connection.
	Loopback []policy.Destination
	// Publish lists ports inside that appear on the host's loopback.
	Publish []uint16
	// PortMappings is Publish with a choice of host port.
	PortMappings []PortMapping
	// Sockets lists the host's Unix sockets that may be used, unless AllSockets opens them all.
	Sockets    []string
	AllSockets bool
	// LocalBinding and MachServices matter on macOS, where a sandbox has no network of its own.
	LocalBinding bool
	MachServices []string

	// The streams are as in os/exec.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Job hands this process's signals and terminal to the command, as a shell would.
	Job bool

	// OnReady, if set, is called when the sandbox is running and before the command starts. An error ends the run.
	OnReady func(*Session) error
	// OnRestart is told why Session.Start could not use the sandbox in which earlier background processes ran.
	OnRestart func(message string)
	// OnWarning receives what could not be set up as asked. It never means a weaker sandbox.
	OnWarning func(string)
	// OnBlocked receives each path that an error on Stderr names and the policy refuses: reads of
	// hidden paths, and also writes where no broker runs. It is not called when Stderr is a terminal.
	OnBlocked func(path string, decision policy.Decision)
	// AskWrite decides a write to a protected path, which is held until it returns. Nil denies.
	// It is called for each held system call, concurrently. ctx ends if the caller is killed or interrupted.
	AskWrite func(ctx context.Context, request WriteRequest) bool
	// OnDeniedWrite receives each write that the broker saw denied, before the call returns.
	// It is called once for each path and process group, and never concurrently.
	OnDeniedWrite func(request WriteRequest)
	// OnUnreviewed receives, on Linux without the broker, each protected path that appeared or was replaced
	// during a command. The file is left in place, and the host may have written it.
	OnUnreviewed func(path string)
}

// WriteRequest is a held or denied write.
type WriteRequest = broker.Request

// WriteOperation is the kind of a WriteRequest.
type WriteOperation = broker.Operation

// The values of WriteRequest.Operation.
const (
	WriteCreate    = broker.Create
	WriteCreateDir = broker.CreateDir
	WriteModify    = broker.Modify
	WriteDelete    = broker.Delete
	WriteRename    = broker.Rename
	WriteLink      = broker.Link
	WriteChmod     = broker.Chmod
)

// Layer receives a project's writes, so that the project itself never changes.
type Layer = plan.Layer

// Process is a program to start in a Session.
type Process struct {
	Args []string
	// Dir is the working directory: Command.Dir by default.
	Dir string
	// Env is added to the sandbox's environment.
	Env []string
	// The streams are required, unless Terminal asks for a new pseudo-terminal in their place.
	Stdin, Stdout, Stderr *os.File
	Terminal              bool

	// Each of these that is set replaces the Command's, for the process and its descendants.
	AskWrite      func(ctx context.Context, request WriteRequest) bool
	OnDeniedWrite func(request WriteRequest)
	OnUnreviewed  func(path string)
}

// StartError means that the sandbox is running and the program could not be executed.
type StartError struct {
	Status int // StatusNotExecutable or StatusNotFound
	Err    error
}

func (e *StartError) Error() string { return e.Err.Error() }

func (e *StartError) Unwrap() error { return e.Err }

// StatusOf returns the exit status for a command that did not start because of err.
func StatusOf(err error) int {
	if startError, found := errors.AsType[*StartError](err); found {
		return startError.Status
	}
	return StatusNoSandbox
}

var errNoCommand = errors.New("there is no command to run")

// Exit is how a command ended.
type Exit struct {
	Status int            // as a shell gives it
	Signal syscall.Signal // if one ended it
	// Interrupted is set if that was Ctrl-C at a terminal that the command held.
	Interrupted bool
}

// The statuses that come with an error from Run.
const (
	StatusNoSandbox     = 125
	StatusNotExecutable = 126
	StatusNotFound      = 127
)

// Run runs the command and returns once nothing in the sandbox is left running.
// A command that merely fails is not an error.
func (c Command) Run(ctx context.Context) (Exit, error) {
	if len(c.Args) == 0 {
		return Exit{Status: StatusNoSandbox}, errNoCommand
	}
	if err := c.setDefaults(); err != nil {
		return Exit{Status: StatusNoSandbox}, err
	}
	return c.run(ctx)
}

func (c *Command) setDefaults() (err error) {
	if c.Dirs == (paths.Dirs{}) {
		if c.Dirs, err = paths.FromEnv(); err != nil {
			return err
		}
	}
	c.Dir, err = filepath.Abs(c.Dir)
	if err == nil {
		c.Dir, err = filepath.EvalSymlinks(c.Dir)
	}
	if err != nil {
		return fmt.Errorf("cannot find the directory to start in: %w", err)
	}
	if c.Files == nil {
		c.Files = DefaultFiles(c.Dirs, c.Dir, false)
	}
	if c.Env == nil {
		c.Env = credentials.FilterEnv(os.Environ(), nil)
	}
	if c.OnRestart == nil {
		c.OnRestart = func(string) {}
	}
	if c.OnWarning == nil {
		c.OnWarning = func(string) {}
	}
	return nil
}

// NewEvaluator returns a function that gives a sandbox's access under files to an absolute path, following links.
func NewEvaluator(files *policy.Files) func(path string) policy.Access {
	rules := plan.ResolveRules(files)
	return func(path string) policy.Access { return evaluateDevice(path, rules.Evaluate(path)) }
}

//go:build unix

package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"paddock/engine/paths"
	"paddock/engine/proxy"
	"paddock/engine/sandbox/internal/launcher"
	"paddock/engine/sandbox/internal/plan"
	"paddock/engine/sandbox/internal/toolenv"
	"paddock/engine/sandbox/stage"
)

// instance is one running sandbox, with fixed mounts. Its Session's mutex guards its fields.
type instance struct {
	plan        *plan.Plan
	fingerprint plan.Fingerprint
	config      launcher.Config
	locations   toolenv.Locations
	setup       toolenv.Setup
	process     *launcher.Process
	proxy       *proxy.Server
	// listeners are the supervisor's, on the sandbox's loopback, by address.
	listeners map[string]*innerListener

	// isRunning is set if a process was running at the last check.
	isRunning bool
	// awaitsMain counts as a running process until the command of Command.Run has started.
	awaitsMain bool
	// snapshot, stopWatching and breach are used only where no broker runs.
	snapshot     plan.Snapshot
	stopWatching func()
	breach       atomic.Pointer[error]

	// command is that of the latest process.
	command  *Command
	handlers handlerTable
	children sync.Map // from message ID to *Child
}

// startInstance takes ownership of p. extraOptions are added to the stage's Spec.
func startInstance(p *plan.Plan, server *proxy.Server, options launcher.Options, extraOptions ...string) (_ *instance, err error) {
	i := &instance{plan: p, proxy: server, listeners: map[string]*innerListener{}}
	defer func() {
		if err != nil {
			i.close()
		}
	}()
	if err := i.launchWithFallback(options, extraOptions); err != nil {
		return nil, err
	}
	return i, i.serveProxy()
}

func (i *instance) launch(options launcher.Options, extraOptions []string) (err error) {
	p := i.plan
	i.config.FindHandlers = i.handlers.find
	i.locations, err = backend.Configure(&i.config, p)
	if err != nil {
		return err
	}
	options.Executable = p.Executable
	options.Dir = p.Dir
	options.OnProcessEvent = i.handleProcessEvent
	i.process, err = launcher.Start(&i.config, options)
	if err != nil {
		return err
	}
	i.config.Spec.Options = append(i.config.Spec.Options, extraOptions...)
	return i.configure(toolenv.Build(p, i.locations))
}

// configure applies Landlock, seccomp and setup to the commands that start from now on.
func (i *instance) configure(setup toolenv.Setup) error {
	i.setup = setup
	spec := i.config.Spec
	spec.Files = setup.Files
	reply, err := i.process.Call(stage.Message{Kind: stage.Configure, Payload: spec.Encode()})
	switch {
	case errors.Is(err, launcher.ErrEnded):
		return i.config.ExplainFailure(i.process.WaitForOutput())
	case err != nil:
		return i.config.ExplainFailure(err.Error())
	case len(reply.FDs) > 0:
		i.config.ServeSeccomp(reply.FDs[0])
	case spec.HasOption(stage.AskSockets):
		i.config.ServeSeccomp(-1)
	}
	return nil
}

func (i *instance) serveProxy() error {
	if i.proxy == nil {
		return nil
	}
	serve := func(listener net.Listener) { _ = i.proxy.Serve(listener) }
	if i.config.ProxyListener != nil {
		go serve(i.config.ProxyListener)
		return nil
	}
	return i.serve(i.locations.ProxyAddress, permanentListener, serve)
}

func (i *instance) handleProcessEvent(m stage.Message) {
	value, found := i.children.Load(m.ID)
	if !found {
		return
	}
	child := value.(*Child)
	switch {
	case m.Kind == stage.Exited:
		i.children.Delete(m.ID)
		child.exited <- syscall.WaitStatus(m.Value)
	case child.onStopped != nil:
		child.onStopped(syscall.Signal(m.Value))
	}
}

// spawn starts process as child. The error is a *StartError if the program could not be executed.
func (i *instance) spawn(child *Child, process stage.Process, streams []int) error {
	i.children.Store(child.id, child)
	var reply stage.Message
	err := i.handlers.register(child.handlers, func() (sessionID int, err error) {
		reply, err = i.process.Call(stage.Message{Kind: stage.Spawn, ID: child.id, Payload: process.Encode(), FDs: streams})
		return reply.Value, err
	})
	if err != nil {
		i.children.Delete(child.id)
		return i.explainSpawnError(process.Args[0], err)
	}
	if len(reply.FDs) > 0 {
		child.Terminal = os.NewFile(uintptr(reply.FDs[0]), "terminal")
	}
	return nil
}

func (i *instance) explainSpawnError(program string, err error) error {
	stageError, isStageError := errors.AsType[*launcher.StageError](err)
	if !isStageError || stageError.Errno == 0 {
		return err
	}
	if !errors.Is(err, os.ErrNotExist) && stageError.Errno != syscall.ENOTDIR {
		return &StartError{Status: StatusNotExecutable, Err: fmt.Errorf("%s: %w", program, stageError.Errno)}
	}
	err = fmt.Errorf("%s: command not found", program)
	if hostPath, lookErr := exec.LookPath(program); lookErr == nil {
		if access := i.plan.Evaluate(paths.AbsFrom(i.plan.Dir, hostPath)); !access.Visible() {
			err = fmt.Errorf("%w: %s\n  %s", err, access.Read().Why(), access.Read().Mend)
		}
	}
	return &StartError{Status: StatusNotFound, Err: err}
}

// reuse prepares the instance for a command under p, and reports whether it still enforces p.
func (i *instance) reuse(p *plan.Plan, fingerprint plan.Fingerprint) bool {
	if i.hasEnded() || fingerprint.Regions != i.fingerprint.Regions {
		return false
	}
	setup := toolenv.Build(p, i.locations)
	entriesChanged := fingerprint.Entries != i.fingerprint.Entries
	if entriesChanged && !i.config.Spec.HasOption(stage.Landlock) {
		return false // the entries are mounts
	}
	if entriesChanged || !slices.Equal(setup.Files, i.setup.Files) {
		if i.configure(setup) != nil {
			return false
		}
	}
	if i.config.Broker != nil {
		p.SystemDirs = i.plan.SystemDirs
		i.config.Broker.SetPlan(p)
	}
	i.setup = setup
	i.fingerprint = fingerprint
	return true
}

func (i *instance) hasEnded() bool {
	select {
	case <-i.process.Disconnected():
		return true
	default:
		return false
	}
}

func (i *instance) hasProcesses() bool {
	reply, err := i.process.Call(stage.Message{Kind: stage.CheckProcesses})
	if err != nil {
		i.process.Close()
	}
	return reply.Value == 1 || err == nil && i.awaitsMain
}

// isBusy reports whether a process was running at the last check.
func (i *instance) isBusy() bool { return i.isRunning }

// beginCommand prepares for a process that is about to start under c.
func (i *instance) beginCommand(c *Command, process Process) {
	i.command = c
	i.handlers.setCommandHandlers(c.buildHandlers(Process{}))
	if i.needsReview() && (c.OnUnreviewed != nil || process.OnUnreviewed != nil) && (i.snapshot == nil || !i.isRunning) {
		i.snapshot = i.plan.TakeSnapshot()
	}
	if !i.isRunning {
		i.isRunning = true
		i.stopWatching = i.watchHiddenFiles()
	}
}

// updateRunning checks whether any process is left.
func (i *instance) updateRunning() {
	if i.isRunning && !i.hasProcesses() {
		i.isRunning = false
		i.stopWatching()
	}
}

func (i *instance) getBreach() error {
	if breach := i.breach.Load(); breach != nil {
		return *breach
	}
	return nil
}

func (i *instance) close() {
	for address := range i.listeners {
		i.closeListener(address)
	}
	if i.process != nil {
		i.process.Close()
		i.updateRunning()
	}
	i.config.Close()
	i.plan.Close()
}

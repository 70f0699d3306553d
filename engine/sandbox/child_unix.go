//go:build unix

package sandbox

import (
	"errors"
	"os"
	"syscall"

	"paddock/engine/sandbox/internal/broker"
	"paddock/engine/sandbox/stage"
)

// Child is a process that was started in a Session.
type Child struct {
	// Terminal is the master of the process's terminal, if it asked for one. The caller closes it.
	Terminal *os.File

	session   *Session
	instance  *instance
	id        uint32
	exited    chan syscall.WaitStatus
	onStopped func(syscall.Signal)

	handlers     broker.Handlers
	onUnreviewed func(path string)
}

func (s *Session) newChild(i *instance, process Process) *Child {
	child := &Child{
		session: s, instance: i, id: i.process.AllocateID(), exited: make(chan syscall.WaitStatus, 1),
		handlers: i.command.buildHandlers(process), onUnreviewed: process.OnUnreviewed,
	}
	if child.onUnreviewed == nil {
		child.onUnreviewed = i.command.OnUnreviewed
	}
	return child
}

func (c *Child) notify(kind stage.Kind, value int) {
	c.instance.process.Notify(stage.Message{Kind: kind, ID: c.id, Value: value})
}

// Signal sends signal to the process's group and all its descendants.
func (c *Child) Signal(signal syscall.Signal) { c.notify(stage.SignalTree, int(signal)) }

// ErrKilled means that the sandbox ended while the process was running.
var ErrKilled = errors.New("the sandbox was killed while the command was running")

// Wait waits for the process to exit. Processes that it started in the background continue.
// The error is ErrKilled, or the reason for which the sandbox had to be stopped.
func (c *Child) Wait() (Exit, error) {
	select {
	case status := <-c.exited:
		c.exited <- status
	case <-c.instance.process.Disconnected():
	}
	if server := c.instance.config.Broker; server != nil {
		server.Flush(c.instance.process.Disconnected())
	}
	c.session.mu.Lock()
	c.instance.updateRunning()
	c.instance.reportUnreviewed(c.onUnreviewed)
	c.session.mu.Unlock()
	if breach := c.instance.getBreach(); breach != nil {
		return Exit{Status: StatusNoSandbox}, breach
	}
	if len(c.exited) == 0 {
		return Exit{Status: 128 + int(syscall.SIGKILL), Signal: syscall.SIGKILL}, ErrKilled
	}
	status := <-c.exited
	if status.Signaled() {
		return Exit{Status: 128 + int(status.Signal()), Signal: status.Signal()}, nil
	}
	return Exit{Status: status.ExitStatus()}, nil
}

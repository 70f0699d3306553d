//go:build unix

// Package launcher starts the stage under a back end's program, and exchanges messages with it.
package launcher

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"paddock/engine/sandbox/internal/broker"
	"paddock/engine/sandbox/internal/plan"
	"paddock/engine/sandbox/stage"
)

// Config is a back end's description of how to confine the stage.
type Config struct {
	Program string
	Args    []string // those that precede the stage's own command line
	// ExtraFiles become the program's descriptors from FirstExtraFD on.
	ExtraFiles []*os.File
	Spec       stage.Spec
	// ProxyListener is set if the sandbox has no network namespace in which to create one.
	ProxyListener net.Listener

	// ConfigureProcess, if set, adds to the program's attributes.
	ConfigureProcess func(*syscall.SysProcAttr)
	// ServeSeccomp handles the notifications on listener, which is -1 if the kernel provides none.
	// It is required with stage.AskSockets and stage.AskWrites.
	ServeSeccomp func(listener int)
	// FindHandlers is set by the caller, for the back end's broker.
	FindHandlers func(sessionIDs []int) broker.Handlers
	// Broker is set if the back end has started one.
	Broker Broker
	// ExplainFailure adds a remediation to the output of a program that failed.
	ExplainFailure func(output string) error
	// HasOptionalMounts is set by a back end if it added mounts that it would omit after another failed attempt.
	HasOptionalMounts bool
	// FailedAttempts is set by the back end's caller.
	FailedAttempts int

	cleanups []func()
}

// Broker is the part of the write broker that outlives configuration.
type Broker interface {
	// SetPlan replaces the policy with that of a plan that has the same mounts.
	SetPlan(*plan.Plan)
	// Flush waits for the writes that have returned to their caller and are not yet on disk.
	Flush(cancel <-chan struct{})
}

// FirstExtraFD follows the standard streams and the stage's two descriptors.
const FirstExtraFD = 5

// AddCleanup registers a function for Close.
func (c *Config) AddCleanup(cleanup func()) { c.cleanups = append(c.cleanups, cleanup) }

// Close releases the back end's resources, after the sandbox has ended.
func (c *Config) Close() {
	for _, file := range c.ExtraFiles {
		_ = file.Close()
	}
	for _, cleanup := range slices.Backward(c.cleanups) {
		cleanup()
	}
}

// Options say where the stage starts, and which streams a stage.Main process inherits.
type Options struct {
	Executable string
	Dir        string
	Stdin      io.Reader
	Stdout     io.Writer
	Stderr     *os.File
	// KeepSession leaves the stage in the caller's terminal session.
	KeepSession bool
	// OnProcessEvent receives each stage.Stopped and stage.Exited message, in order.
	OnProcessEvent func(stage.Message)
}

// ErrEnded is the error for a request to a sandbox that is no longer running.
var ErrEnded = errors.New("the sandbox has ended")

// Process is a back end's running program and the stage inside it.
type Process struct {
	cmd          *exec.Cmd
	conn         *stage.Conn
	output       bytes.Buffer
	disconnected chan struct{}
	exited       chan struct{}
	waitErr      error
	closeOnce    sync.Once

	// fdMu keeps Close from freeing the socket's descriptor number while it is in use.
	fdMu     sync.RWMutex
	isClosed bool

	mu      sync.Mutex
	lastID  uint32
	pending map[uint32]chan stage.Message
}

// Start starts the program of config. The caller closes the Process.
func Start(config *Config, options Options) (*Process, error) {
	conn, stageSocket, err := createSocketPair()
	if err != nil {
		return nil, err
	}
	defer stageSocket.Close()
	p := &Process{conn: conn, disconnected: make(chan struct{}), exited: make(chan struct{}), pending: map[uint32]chan stage.Message{}}
	p.cmd = &exec.Cmd{
		Path: config.Program, Args: slices.Concat([]string{config.Program}, config.Args, []string{options.Executable, stage.Flag}),
		Dir: options.Dir, Env: []string{"GOMAXPROCS=1"},
		Stdin: options.Stdin, Stdout: options.Stdout, Stderr: &p.output,
		ExtraFiles:  append([]*os.File{stageSocket, options.Stderr}, config.ExtraFiles...),
		SysProcAttr: &syscall.SysProcAttr{Setpgid: options.KeepSession, Setsid: !options.KeepSession},
	}
	if config.ConfigureProcess != nil {
		config.ConfigureProcess(p.cmd.SysProcAttr)
	}
	started := make(chan error)
	go func() {
		// bubblewrap is killed when the thread that started it exits.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := p.cmd.Start()
		started <- err
		if err == nil {
			p.waitErr = p.cmd.Wait()
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		_ = unix.Close(conn.FD)
		return nil, config.ExplainFailure(err.Error())
	}
	go p.dispatchMessages(options.OnProcessEvent)
	return p, nil
}

func (p *Process) dispatchMessages(onProcessEvent func(stage.Message)) {
	defer close(p.disconnected)
	for {
		m, err := p.conn.Receive()
		if err != nil {
			return
		}
		if m.Kind != stage.Reply && m.Kind != stage.Failure {
			onProcessEvent(m)
			continue
		}
		p.mu.Lock()
		replies := p.pending[m.ID]
		delete(p.pending, m.ID)
		p.mu.Unlock()
		replies <- m
	}
}

// AllocateID returns an unused message ID.
func (p *Process) AllocateID() uint32 {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastID++
	return p.lastID
}

// StageError is a request's failure inside the sandbox.
type StageError struct {
	Errno   syscall.Errno // zero if no system call failed
	Message string
}

func (e *StageError) Error() string { return e.Message }

func (e *StageError) Unwrap() error { return e.Errno }

// Call sends a request, with a new ID unless it has one, and waits for the reply.
// The error is a *StageError or ErrEnded.
func (p *Process) Call(request stage.Message) (stage.Message, error) {
	if request.ID == 0 {
		request.ID = p.AllocateID()
	}
	replies := make(chan stage.Message, 1)
	p.mu.Lock()
	p.pending[request.ID] = replies
	p.mu.Unlock()
	p.Notify(request)
	var reply stage.Message
	select {
	case reply = <-replies:
	case <-p.disconnected:
		if len(replies) == 0 {
			return reply, ErrEnded
		}
		reply = <-replies
	}
	if reply.Kind == stage.Failure {
		return reply, &StageError{Errno: syscall.Errno(reply.Value), Message: string(reply.Payload)}
	}
	return reply, nil
}

// Notify sends a message that has no reply. If it cannot, the sandbox ends.
func (p *Process) Notify(m stage.Message) {
	p.fdMu.RLock()
	defer p.fdMu.RUnlock()
	if !p.isClosed && p.conn.Send(m) != nil {
		_ = unix.Shutdown(p.conn.FD, unix.SHUT_WR)
	}
}

// Disconnected returns a channel that is closed when the stage has exited.
func (p *Process) Disconnected() <-chan struct{} { return p.disconnected }

// Terminate makes the stage kill every command and exit. It does not wait.
func (p *Process) Terminate() {
	p.fdMu.RLock()
	defer p.fdMu.RUnlock()
	if !p.isClosed {
		_ = unix.Shutdown(p.conn.FD, unix.SHUT_WR)
	}
}

// WaitForOutput waits for the program to exit, and returns its standard error and exit status.
func (p *Process) WaitForOutput() string {
	<-p.exited
	return strings.TrimSpace(p.output.String() + "\n" + fmt.Sprint(p.waitErr))
}

// Kill ends the program without waiting for its mounts to be removed. No command may be running.
func (p *Process) Kill() { _ = p.cmd.Process.Kill() }

// Close terminates the sandbox, and waits for the program and its output.
func (p *Process) Close() {
	p.closeOnce.Do(func() {
		p.Terminate()
		<-p.exited
		_ = unix.Shutdown(p.conn.FD, unix.SHUT_RDWR)
		<-p.disconnected
		p.fdMu.Lock()
		defer p.fdMu.Unlock()
		p.isClosed = true
		_ = unix.Close(p.conn.FD)
	})
}

func createSocketPair() (*stage.Conn, *os.File, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	unix.CloseOnExec(pair[0])
	unix.CloseOnExec(pair[1])
	return &stage.Conn{FD: pair[0]}, os.NewFile(uintptr(pair[1]), "stage"), nil
}

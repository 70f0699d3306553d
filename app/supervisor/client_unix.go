//go:build unix

package supervisor

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"paddock/app/control"
	"paddock/engine/paths"
	"paddock/engine/sandbox"
	"paddock/engine/sessions"
)

func dial(dirs paths.Dirs, id string) (*conn, error) {
	socket, err := control.WithSocketPath(sessions.GetSandboxDir(dirs), id+".sock", func(path string) (*net.UnixConn, error) {
		return net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
	})
	if err != nil {
		return nil, errNotRunning
	}
	return newConn(socket)
}

// receiveReply returns the reply's Error as an error.
func (c *conn) receiveReply() (reply, []*os.File, error) {
	var result reply
	files, err := c.receive(&result)
	switch {
	case err != nil:
		return reply{Status: sandbox.StatusNoSandbox}, nil, sandbox.ErrKilled
	case result.Error != "":
		return result, files, errors.New(result.Error)
	}
	return result, files, nil
}

// callTimeout bounds a request that starts no process, so that a suspended `paddock run` cannot block its client.
const callTimeout = 3 * time.Second

func call(dirs paths.Dirs, id string, r request) (reply, error) {
	server, err := dial(dirs, id)
	if err != nil {
		return reply{}, err
	}
	defer server.close()
	timeout := unix.NsecToTimeval(callTimeout.Nanoseconds())
	_ = unix.SetsockoptTimeval(server.frames.FD, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout)
	_ = server.send(r) // the read reports a failure
	result, _, err := server.receiveReply()
	if errors.Is(err, sandbox.ErrKilled) {
		err = fmt.Errorf("sandbox %s did not answer: it has ended or is suspended", id)
	}
	return result, err
}

// Publish publishes a port of sandbox id, as sandbox.Session.Publish does. It also returns the sandbox's ports.
func Publish(dirs paths.Dirs, id string, mapping sandbox.PortMapping) (sandbox.PortMapping, []sessions.Port, error) {
	result, err := call(dirs, id, request{Op: opPublish, Mapping: mapping})
	return result.Mapping, result.Ports, err
}

// Refresh makes sandbox id apply the current loopback rules, and returns its ports.
func Refresh(dirs paths.Dirs, id string) ([]sessions.Port, error) {
	result, err := call(dirs, id, request{Op: opRefresh})
	return result.Ports, err
}

// runProcess sends r with this process's streams, forwards its signals, and waits for the result.
func runProcess(server *conn, r request) (reply, error) {
	signals := make(chan os.Signal, 8)
	for _, s := range []os.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	streams := []int{0, 1, 2}
	if r.Terminal {
		streams = nil
	}
	_ = server.send(r, streams...) // the read reports a failure
	go func() {
		for s := range signals {
			_ = server.send(request{Op: opSignal, Signal: int(s.(syscall.Signal))})
		}
	}()
	result, files, err := server.receiveReply()
	if err != nil || len(files) == 0 {
		return result, err
	}
	finish := relayTerminal(files[0])
	defer finish()
	result, _, err = server.receiveReply()
	return result, err
}

// relayTerminal joins this process's terminal to master. The returned function shows the remaining output and restores the terminal.
func relayTerminal(master *os.File) (finish func()) {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	_ = pty.InheritSize(os.Stdin, master)
	go func() {
		for range resized {
			_ = pty.InheritSize(os.Stdin, master)
		}
	}()
	state, _ := term.MakeRaw(0)
	go func() { _, _ = io.Copy(master, os.Stdin) }()
	copied := make(chan struct{})
	go func() {
		_, _ = io.Copy(os.Stdout, master)
		close(copied)
	}()
	return func() {
		select {
		case <-copied:
		case <-time.After(250 * time.Millisecond): // a background process still has the terminal open
		}
		if state != nil {
			_ = term.Restore(0, state)
		}
	}
}

// Exec runs args in sandbox id with this process's streams, and returns the exit status. An empty dir is the sandbox's own.
func Exec(dirs paths.Dirs, id, dir string, args []string) (int, error) {
	server, err := dial(dirs, id)
	if err != nil {
		return sandbox.StatusNoSandbox, err
	}
	r := request{Op: opExec, Args: convertAll[[]byte](args), Dir: []byte(dir), Terminal: term.IsTerminal(0) && term.IsTerminal(1)}
	if terminalType := os.Getenv("TERM"); r.Terminal && terminalType != "" {
		r.Env = [][]byte{[]byte("TERM=" + terminalType)}
	}
	result, err := runProcess(server, r)
	return result.Status, err
}

// RunShell runs a tool call in the sandbox of process, with this process's streams, environment and directory.
// The last of args is the script. It starts the session's supervisor if none is running.
func RunShell(dirs paths.Dirs, process sessions.Session, args []string) (ShellResult, error) {
	server, err := dialSession(dirs, process)
	if err != nil {
		return ShellResult{Status: sandbox.StatusNoSandbox}, fmt.Errorf("the command was not run, because its sandbox could not start: %w", err)
	}
	dir, _ := syscall.Getwd() // if it has been deleted, the command starts in the project
	result, err := runProcess(server, request{Op: opShell, Args: convertAll[[]byte](args), Env: convertAll[[]byte](os.Environ()), Dir: []byte(dir)})
	return ShellResult{Status: result.Status, Dir: string(result.Dir), Unconfined: result.Unconfined}, err
}

const startTimeout = 10 * time.Second

func dialSession(dirs paths.Dirs, process sessions.Session) (*conn, error) {
	id := getSessionSandboxID(process)
	deadline := time.Now().Add(startTimeout)
	for attempt := 0; ; attempt++ {
		server, err := dial(dirs, id)
		if err == nil || time.Now().After(deadline) {
			return server, err
		}
		// After the first attempt, another supervisor is starting or stopping.
		time.Sleep(time.Duration(attempt) * 2 * time.Millisecond)
		if err := spawnSupervisor(process); err != nil {
			return nil, err
		}
	}
}

// spawnSupervisor returns when the supervisor has closed its standard error. It starts it through
// a shell that exits, because Claude Code kills all the descendants of a command that it stops.
func spawnSupervisor(process sessions.Session) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := control.NewDetachedCommand("/bin/sh", "-c", `"$0" "$@" &`, program, SessionFlag, strconv.Itoa(process.PID))
	var stderr strings.Builder
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil || stderr.Len() == 0 {
		return err
	}
	return errors.New(strings.TrimPrefix(strings.TrimSpace(stderr.String()), "paddock: "))
}

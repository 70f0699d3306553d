//go:build unix

package stage

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

func init() {
	if len(os.Args) < 2 {
		return
	}
	var err error
	switch os.Args[1] {
	case Flag:
		err = serveSupervisor()
	case ConnectFlag:
		err = connectThroughProxy(os.Args[2:])
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// server handles the supervisor's messages.
type server struct {
	conn      *Conn
	processes *processTable
	// confinedCalls runs functions on the thread that the latest Spec confines. A child inherits its thread's confinement.
	confinedCalls chan func()
}

// serveSupervisor returns when the supervisor closes its socket, after it has killed every command.
func serveSupervisor() error {
	if err := errors.Join(protectStage(), setCloseOnExec()); err != nil {
		return err
	}
	conn := &Conn{FD: connFD}
	s := &server{conn: conn, processes: newProcessTable(conn)}
	defer s.processes.killAll()
	for {
		request, err := conn.Receive()
		if err != nil {
			return nil
		}
		s.handleMessage(request)
		request.CloseFDs()
	}
}

func (s *server) handleMessage(request Message) {
	var reply Message
	var err error
	switch request.Kind {
	case Configure:
		reply.FDs, err = s.configure(request.Payload)
	case Spawn:
		s.runConfined(func() { reply.Value, reply.FDs, err = s.processes.spawn(request) })
	case Listen:
		reply.FDs, err = listenOnLoopback(string(request.Payload))
	case Dial:
		// A server with a full backlog must not block the other requests.
		go func() {
			fds, err := dialLoopback(request.Value)
			s.sendReply(request, Message{FDs: fds}, err)
		}()
		return
	case CheckProcesses:
		if s.processes.hasRunning() {
			reply.Value = 1
		}
	case ListPorts:
		reply.Payload = encodeListeningPorts()
	default:
		s.processes.handleSignalMessage(request)
		return
	}
	s.sendReply(request, reply, err)
}

func (s *server) sendReply(request, reply Message, err error) {
	defer reply.CloseFDs()
	reply.Kind = Reply
	if err != nil {
		errno, _ := errors.AsType[syscall.Errno](err)
		reply = Message{Kind: Failure, Value: int(errno), Payload: []byte(err.Error())}
	}
	reply.ID = request.ID
	_ = s.conn.Send(reply)
}

// configure confines a new thread. An earlier one is kept, because its children may have asked for a signal when it exits.
func (s *server) configure(payload []byte) (seccompListener []int, err error) {
	var spec Spec
	if err := decodeLists(payload, spec.listFields()); err != nil {
		return nil, err
	}
	if spec.HasOption(Persistent) {
		// Unlike an ignored signal, a handled one is not inherited.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	}
	calls := make(chan func())
	go func() {
		runtime.LockOSThread()
		for call := range calls {
			call()
		}
	}()
	s.confinedCalls = calls
	s.runConfined(func() {
		// The files are created under Landlock, but before the filter, whose listener nobody serves yet.
		err = restrictFileAccess(spec)
		if err == nil {
			err = createFiles(spec.Files)
		}
		if err == nil {
			seccompListener, err = restrictSystemCalls(spec)
		}
	})
	if err != nil {
		s.confinedCalls = nil // nothing may start from a partly confined thread
	}
	return seccompListener, err
}

func (s *server) runConfined(call func()) {
	if s.confinedCalls == nil {
		panic("stage: no Spec is in force")
	}
	done := make(chan struct{})
	s.confinedCalls <- func() {
		call()
		close(done)
	}
	<-done
}

func setCloseOnExec() error {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	for _, name := range names {
		if fd, _ := strconv.Atoi(name); fd > 2 {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

func createFiles(pathsAndContents []string) error {
	for file := range slices.Chunk(pathsAndContents, 2) {
		if err := errors.Join(os.MkdirAll(filepath.Dir(file[0]), 0o700), os.WriteFile(file[0], []byte(file[1]), 0o600)); err != nil {
			return err
		}
	}
	return nil
}

//go:build unix

package supervisor

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"paddock/app/control"
	"paddock/app/runner"
	"paddock/engine/paths"
	"paddock/engine/sandbox"
	"paddock/engine/sessions"
)

// refreshInterval is how often a sandbox with running processes is checked for new ports and changed settings.
const refreshInterval = time.Second

// Server lists a sandbox as running, and serves its socket.
type Server struct {
	dirs     paths.Dirs
	session  *sandbox.Session
	runner   *runner.Runner
	listener net.Listener
	// runShell handles opShell. It is nil for `paddock run`.
	runShell func(*conn, request, []*os.File) reply
	timer    *time.Timer

	mu       sync.Mutex
	record   sessions.Sandbox
	isClosed bool
}

// Serve lists session under record until the Server is closed.
func Serve(record sessions.Sandbox, session *sandbox.Session, commandRunner *runner.Runner) (*Server, error) {
	s := &Server{session: session, runner: commandRunner}
	if err := s.start(record); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Server) start(record sessions.Sandbox) (err error) {
	s.dirs = s.runner.Store.Dirs()
	s.record = record
	s.record.Started = time.Now()
	s.record.Ports = s.listPorts(nil)
	dir := sessions.GetSandboxDir(s.dirs)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	s.listener, err = control.ListenAt(dir, record.ID+".sock")
	if err != nil {
		return err
	}
	if err := sessions.SaveSandbox(s.dirs, s.record); err != nil {
		return errors.Join(err, s.listener.Close())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timer = time.AfterFunc(refreshInterval, func() { s.refresh() })
	go control.Accept(s.listener, s.serveClient)
	return nil
}

// Close removes the sandbox from the list. It does not end the sandbox.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isClosed = true
	s.timer.Stop()
	sessions.RemoveSandbox(s.dirs, s.record.ID)
	_ = s.listener.Close()
}

// refresh applies the loopback rules, records the ports, and schedules itself while a process is running.
func (s *Server) refresh() []sessions.Port {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isClosed {
		return nil
	}
	ports := s.listPorts(s.session.Refresh(s.runner.ListLoopback()))
	if !slices.Equal(ports, s.record.Ports) {
		s.record.Ports = ports
		_ = sessions.SaveSandbox(s.dirs, s.record)
	}
	if s.session.IsBusy() {
		s.timer.Reset(refreshInterval)
	}
	return ports
}

func (s *Server) listPorts(listening []uint16) []sessions.Port {
	ports := []sessions.Port{}
	for _, mapping := range s.session.ListPublished() {
		ports = append(ports, sessions.Port{Port: mapping.Port, HostPort: mapping.HostPort, Listening: slices.Contains(listening, mapping.Port)})
	}
	for _, port := range listening {
		if !slices.ContainsFunc(ports, func(p sessions.Port) bool { return p.Port == port }) {
			ports = append(ports, sessions.Port{Port: port, Listening: true})
		}
	}
	slices.SortStableFunc(ports, func(a, b sessions.Port) int { return int(a.Port) - int(b.Port) })
	return ports
}

// setProject follows a session that has entered or left a worktree.
func (s *Server) setProject(project string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.record.Project != project && !s.isClosed {
		s.record.Project = project
		_ = sessions.SaveSandbox(s.dirs, s.record)
	}
}

func (s *Server) serveClient(socket *net.UnixConn) {
	peerErr := control.CheckPeer(socket)
	client, err := newConn(socket)
	if err != nil {
		return
	}
	defer client.close()
	var r request
	streams, err := client.receive(&r)
	defer closeFiles(streams)
	if err != nil {
		return
	}
	var result reply
	switch hasStreams := len(streams) == 3; {
	case peerErr != nil:
		result = newFailure(peerErr)
	case r.Op == opExec && (hasStreams || r.Terminal):
		result = s.runExec(client, r, streams)
	case r.Op == opShell && hasStreams && s.runShell != nil:
		result = s.runShell(client, r, streams)
	case r.Op == opPublish:
		result.Mapping, err = s.session.Publish(r.Mapping)
		if err != nil {
			result = newFailure(err)
		}
		result.Ports = s.refresh()
	case r.Op == opRefresh:
		result.Ports = s.refresh()
	default:
		result = newFailure(fmt.Errorf("this sandbox does not accept the request %q: restart it", r.Op))
	}
	_ = client.send(result)
}

func newFailure(err error) reply { return reply{Error: err.Error(), Status: sandbox.StatusOf(err)} }

func (s *Server) runExec(client *conn, r request, streams []*os.File) reply {
	process := sandbox.Process{Args: convertAll[string](r.Args), Env: convertAll[string](r.Env), Dir: string(r.Dir), Terminal: r.Terminal}
	var output outputRelay
	if !r.Terminal {
		if err := output.connect(&process, streams, nil); err != nil {
			return newFailure(err)
		}
	}
	child, err := s.session.Start(nil, process)
	output.closeWriters()
	if err != nil {
		return newFailure(err)
	}
	if child.Terminal != nil {
		_ = client.send(reply{}, int(child.Terminal.Fd()))
		_ = child.Terminal.Close()
	}
	result := s.waitForChild(client, child)
	output.flush()
	return result
}

// killDelay is how long the processes of a terminated command may take to exit. Claude Code kills
// what is left of a command after such a delay, but can reach only the prefix, which has exited by then.
const killDelay = 1500 * time.Millisecond

// waitForChild forwards the client's signals, and kills child if the client disconnects.
func (s *Server) waitForChild(client *conn, child *sandbox.Child) reply {
	s.timer.Reset(refreshInterval)
	var hasExited atomic.Bool
	forwarded := make(chan struct{})
	go func() {
		defer close(forwarded)
		for {
			var r request
			if _, err := client.receive(&r); err != nil {
				break
			}
			child.Signal(syscall.Signal(r.Signal))
			if syscall.Signal(r.Signal) == syscall.SIGTERM {
				time.AfterFunc(killDelay, func() {
					if hasExited.Load() {
						child.Signal(syscall.SIGKILL)
					}
				})
			}
		}
		if !hasExited.Load() {
			child.Signal(syscall.SIGKILL)
		}
	}()
	exit, err := child.Wait()
	hasExited.Store(true)
	client.stopReceiving()
	<-forwarded
	if err != nil {
		return reply{Error: err.Error(), Status: exit.Status}
	}
	return reply{Status: exit.Status}
}

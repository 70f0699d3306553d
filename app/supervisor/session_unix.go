//go:build unix

package supervisor

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"paddock/app/runner"
	"paddock/engine/paths"
	"paddock/engine/proxy"
	"paddock/engine/safefile"
	"paddock/engine/sandbox"
	"paddock/engine/sessions"
)

// sessionSupervisor runs the commands of one Claude Code process.
type sessionSupervisor struct {
	Server
	process sessions.Session

	callsMu sync.Mutex
	// calls are the running tool calls, oldest first.
	calls    []*shellCall
	lastCall *shellCall
	// pending holds what happened while no call was running, for the next one.
	pending    runner.Report
	outputDirs map[string]bool
}

func getSessionSandboxID(process sessions.Session) string {
	sum := sha256.Sum256([]byte(process.Process()))
	return hex.EncodeToString(sum[:4])
}

// SuperviseSession serves the commands of the Claude Code process pid until it ends.
// It calls onReady once its socket is open, and returns at once if the process already has a supervisor.
func SuperviseSession(dirs paths.Dirs, pid int, onReady func()) error {
	process := sessions.Identify(pid)
	id := getSessionSandboxID(process)
	lockPath := filepath.Join(dirs.Runtime, "sessions", id+".lock")
	unlock, err := safefile.Lock(lockPath, 0)
	if errors.Is(err, safefile.ErrLocked) {
		return nil
	}
	if err != nil {
		return err
	}
	defer unlock()
	// Handling SIGINT also resets it for the commands: the shell that detached this process ignores it.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	cwd, err := process.ReadWorkingDir()
	if err != nil {
		return err
	}
	s := &sessionSupervisor{process: process, outputDirs: map[string]bool{}}
	s.session = &sandbox.Session{}
	s.runShell = s.runShellCall
	s.runner = runner.New(dirs, runner.Observer{
		GetCommand:   s.describeNewestCall,
		OnRequest:    func(event proxy.Event) { s.addToReports(func(r *runner.Report) { r.AddRequest(event) }) },
		OnUnreviewed: func(path string) { s.addToReports(func(r *runner.Report) { r.AddUnreviewed(path) }) },
	})
	if err := s.start(sessions.Sandbox{ID: id, Project: dirs.Project(cwd), Command: "claude", SessionPID: pid}); err != nil {
		return err
	}
	onReady()
	go runner.RemoveStaleTempDirs(dirs)
	go func() {
		process.WaitForExit()
		stop()
	}()
	<-ctx.Done()

	s.session.Close()
	s.runner.Close()
	s.removeEmptyOutputDirs()
	if !process.IsRunning() {
		_ = safefile.RemoveAll(runner.GetSessionTempDir(dirs, process))
		runner.RemoveTickets(dirs, process)
		_ = os.Remove(lockPath)
	}
	s.Close()
	return nil
}

func (s *sessionSupervisor) addCall(call *shellCall) {
	s.callsMu.Lock()
	defer s.callsMu.Unlock()
	s.calls = append(s.calls, call)
	s.lastCall = call
}

func (s *sessionSupervisor) removeCall(call *shellCall) {
	s.callsMu.Lock()
	defer s.callsMu.Unlock()
	s.calls = slices.DeleteFunc(s.calls, func(other *shellCall) bool { return other == call })
}

// describeNewestCall names the newest running call, because a connection does not say which process made it.
func (s *sessionSupervisor) describeNewestCall() (line, outline string) {
	s.callsMu.Lock()
	call := s.lastCall
	if len(s.calls) > 0 {
		call = s.calls[len(s.calls)-1]
	}
	s.callsMu.Unlock()
	if call == nil {
		return "", ""
	}
	return call.getCommand(), call.getOutline()
}

// addToReports applies add to the report of every running call, or else to the next call's.
func (s *sessionSupervisor) addToReports(add func(*runner.Report)) {
	s.callsMu.Lock()
	defer s.callsMu.Unlock()
	for _, call := range s.calls {
		add(&call.report)
	}
	if len(s.calls) == 0 {
		add(&s.pending)
	}
}

// keepFileName keeps Claude Code from removing an empty output directory, which would replace the sandbox.
const keepFileName = ".paddock-keep"

// createOutputDir creates dir before Claude Code does, because a sandbox can show only a directory that exists.
func (s *sessionSupervisor) createOutputDir(dir string) {
	s.callsMu.Lock()
	defer s.callsMu.Unlock()
	if dir != "" && !s.outputDirs[dir] && os.MkdirAll(dir, 0o700) == nil {
		s.outputDirs[dir] = true
		_ = os.WriteFile(filepath.Join(dir, keepFileName), nil, 0o600)
	}
}

func (s *sessionSupervisor) removeEmptyOutputDirs() {
	s.callsMu.Lock()
	defer s.callsMu.Unlock()
	for dir := range s.outputDirs {
		_ = os.Remove(filepath.Join(dir, keepFileName))
		_ = os.Remove(dir)
	}
}

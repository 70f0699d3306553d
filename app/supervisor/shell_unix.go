//go:build unix

package supervisor

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"paddock/app/runner"
	"paddock/engine/config"
	"paddock/engine/policy"
	"paddock/engine/safefile"
	"paddock/engine/sandbox"
	"paddock/engine/settings"
	"paddock/engine/toolcall"
)

// shellCall is one Bash or Monitor call.
type shellCall struct {
	script                 toolcall.Script
	getCommand, getOutline func() string
	report                 runner.Report

	mu sync.Mutex
	// stderr receives the report. It is nil once the call has ended.
	stderr *os.File
}

// reportDelay is how long a denial waits for its command to end. A server's is then written to its output.
const reportDelay = 2 * time.Second

func newShellCall(text string, stderr *os.File) *shellCall {
	call := &shellCall{script: toolcall.Split(text), stderr: stderr}
	call.getCommand = sync.OnceValue(func() string {
		command, _ := call.script.ParseCommand()
		return command
	})
	call.getOutline = sync.OnceValue(func() string { return runner.OutlineCommand(call.getCommand()) })
	var isScheduled atomic.Bool
	call.report.OnDenial = func() {
		if isScheduled.CompareAndSwap(false, true) {
			time.AfterFunc(reportDelay, func() {
				isScheduled.Store(false)
				call.writeReport(false)
			})
		}
	}
	return call
}

func (c *shellCall) writeReport(isFinal bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stderr != nil {
		c.report.WriteForModel(c.stderr)
	}
	if isFinal {
		c.stderr = nil
	}
}

// runShellCall takes a request whose last argument is the script, and whose other arguments run it.
func (s *sessionSupervisor) runShellCall(client *conn, r request, streams []*os.File) reply {
	args := convertAll[string](r.Args)
	call := newShellCall(args[len(args)-1], streams[2])
	defer call.writeReport(true)
	cwd, err := s.process.ReadWorkingDir()
	if err != nil {
		return newFailure(err)
	}
	view, err := s.runner.Store.View(cwd)
	if err != nil {
		return newFailure(fmt.Errorf("the command was not run, because the settings cannot be read: %w", err))
	}
	if s.isUnconfined(view, call) {
		return reply{Unconfined: true}
	}
	s.setProject(s.dirs.Project(cwd))
	command, dropped, err := s.buildCommand(view, convertAll[string](r.Env), call)
	if err != nil {
		return newFailure(err)
	}

	cwdName := ".paddock-cwd-" + rand.Text()
	args[len(args)-1] = call.script.WithCwdFile("/tmp/" + cwdName)
	process := sandbox.Process{Args: args, Dir: string(r.Dir)}
	location := runner.Location{Dir: process.Dir, Home: s.dirs.Home, Evaluate: runner.NewLazyEvaluator(command.Files)}
	writes := s.runner.NewWriteHandler(runner.WriteOptions{
		Location: location, Reports: []*runner.Report{&call.report},
		GetCommand: func() (string, string) { return call.getCommand(), call.getOutline() },
	})
	defer writes.Close()
	process.AskWrite = writes.Ask
	process.OnDeniedWrite = writes.RecordDenial
	// These serve `paddock exec`, and the daemons that have left their command's session.
	otherWrites := s.runner.NewWriteHandler(runner.WriteOptions{
		Location: location, Reports: []*runner.Report{&s.pending}, IsPerProcessGroup: true,
		GetCommand: func() (string, string) { return "claude", "claude" },
	})
	command.AskWrite = otherWrites.Ask
	command.OnDeniedWrite = otherWrites.RecordDenial
	hasBroker := s.session.HasBroker()
	variables := runner.NewVariableScanner(dropped.All)
	var output outputRelay
	err = output.connect(&process, streams, func() io.Writer {
		return io.MultiWriter(variables, location.NewErrorParser(hasBroker, func(path string, decision policy.Decision) {
			s.runner.LogPath(path, decision)
			call.report.AddPath(path, decision)
		}))
	})
	if err != nil {
		return newFailure(err)
	}
	s.addCall(call)
	defer s.removeCall(call)
	child, err := s.session.Start(command, process)
	output.closeWriters()
	if err != nil {
		return newFailure(fmt.Errorf("the command was not run: %w", err))
	}
	call.report.AddHiddenArguments(location, call.getCommand())
	result := s.waitForChild(client, child)
	output.flush()
	writes.ReportOutsideWrites(call.getCommand(), result.Status != 0)
	otherWrites.ReportOutsideWrites(call.getCommand(), false)
	if result.Status != 0 {
		call.report.AddHiddenToolDirs(command.Files, process.Dir)
	}
	s.reportVariables(call, dropped, variables.ListFound(), result.Status != 0)
	s.pending.WriteForModel(streams[2])
	result.Dir = takeFile(command.TempDir, cwdName)
	return result
}

// isUnconfined reports whether the settings run call outside the sandbox.
func (s *sessionSupervisor) isUnconfined(view *settings.View, call *shellCall) bool {
	if view.GetConfinement().OptOut != "" {
		return true
	}
	command := call.getCommand()
	if command == "" {
		return false
	}
	if _, isExcluded := view.GetCommandPlacement().FindExclusion(command); isExcluded {
		return true
	}
	mayRetry, _ := view.Flag(settings.KeyAllowUnsandboxed)
	return mayRetry && runner.RedeemTicket(s.dirs, s.process, command)
}

func (s *sessionSupervisor) buildCommand(view *settings.View, env []string, call *shellCall) (*sandbox.Command, runner.DroppedVariables, error) {
	claude := runner.ClaudeSession{Process: s.process, View: view}
	for _, variable := range env {
		if id, found := strings.CutPrefix(variable, "CLAUDE_CODE_SESSION_ID="); found {
			claude.ID = id
		}
	}
	// The ID is that of a process outside, and could match an unrelated one inside.
	env = slices.DeleteFunc(env, func(variable string) bool { return strings.HasPrefix(variable, "CLAUDE_PID=") })
	s.createOutputDir(claude.GetOutputDir())
	command := &sandbox.Command{TempDir: runner.GetSessionTempDir(s.dirs, s.process)}
	command.OnWarning = func(message string) {
		if s.runner.IsFirstTime(message) {
			call.report.AddWarning(message)
		}
	}
	command.OnRestart = call.report.AddWarning
	if err := os.MkdirAll(command.TempDir, 0o700); err != nil {
		return nil, runner.DroppedVariables{}, err
	}
	dropped, err := s.runner.Configure(command, view, runner.Options{SessionID: claude.ID, HostEnv: env, Files: claude.ListCommandRules()})
	return command, dropped, err
}

// reportVariables names the dropped variables that the command expands or that its failure mentions.
// A program may fail without naming the one that it lacks, so the session's first failure lists all the secrets.
func (s *sessionSupervisor) reportVariables(call *shellCall, dropped runner.DroppedVariables, inOutput []string, hasFailed bool) {
	command := call.getCommand()
	names := slices.DeleteFunc(slices.Clone(dropped.All), func(name string) bool {
		isExpanded := strings.Contains(command, "$"+name) || strings.Contains(command, "${"+name)
		isMentioned := slices.Contains(inOutput, name) || strings.Contains(command, name)
		return !isExpanded && (!hasFailed || !isMentioned)
	})
	if len(names) == 0 && hasFailed && s.runner.IsFirstTime("variables") {
		names = slices.DeleteFunc(dropped.Secrets, func(name string) bool { return strings.HasPrefix(name, "ANTHROPIC_") })
	}
	call.report.AddVariables(names, "to pass one to commands: list it under keepEnv in "+config.Path(s.dirs))
}

// takeFile reads and removes a file that a command wrote in dir. It follows no link.
func takeFile(dir, name string) []byte {
	path := filepath.Join(dir, name)
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	defer os.Remove(path)
	text, _ := safefile.ReadSmallFile(file)
	return []byte(text)
}

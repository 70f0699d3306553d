//go:build unix

package stage

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// processTable starts, signals and reaps the commands.
type processTable struct {
	conn     *Conn
	terminal int // the stage's controlling terminal, or -1
	spawned  chan struct{}

	mu sync.Mutex
	// pids keeps a command after it has exited, while its process group has members.
	pids    map[uint32]int
	running map[int]uint32
	mainPID int
}

func newProcessTable(conn *Conn) *processTable {
	t := &processTable{conn: conn, spawned: make(chan struct{}, 1), pids: map[uint32]int{}, running: map[int]uint32{}}
	t.terminal, _ = unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC, 0)
	go func() {
		for range t.spawned {
			t.reapChildren()
		}
	}()
	return t
}

// spawn starts a command in its own process group, so that none of its signals can reach a process outside.
// It also returns the master of a new terminal, if one was requested.
func (t *processTable) spawn(request Message) (pid int, terminalMaster []int, err error) {
	process, err := decodeProcess(request.Payload)
	if err != nil {
		return 0, nil, err
	}
	attributes := &syscall.ProcAttr{Dir: process.Dir, Env: process.Env, Sys: &syscall.SysProcAttr{Setsid: true}}
	streams := request.FDs
	isMain := slices.Contains(process.Options, Main)
	switch {
	case isMain:
		streams = []int{0, 1, stderrFD}
		attributes.Sys = &syscall.SysProcAttr{Setpgid: true, Foreground: slices.Contains(process.Options, Foreground), Ctty: t.terminal}
	case slices.Contains(process.Options, NewTerminal):
		master, slave, err := openTerminal()
		if err != nil {
			return 0, nil, err
		}
		defer func() { _ = unix.Close(slave) }()
		terminalMaster = []int{master}
		streams = []int{slave, slave, slave}
		attributes.Sys.Setctty = true
	}
	for _, fd := range streams {
		attributes.Files = append(attributes.Files, uintptr(fd))
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	pid, err = startProgram(process.Args, attributes)
	if err != nil {
		return 0, terminalMaster, err
	}
	t.pids[request.ID] = pid
	t.running[pid] = request.ID
	if isMain {
		t.mainPID = pid
		releaseStreams()
	}
	select {
	case t.spawned <- struct{}{}:
	default:
	}
	return pid, terminalMaster, nil
}

// startProgram finds and starts args[0] as a shell does.
func startProgram(args []string, attributes *syscall.ProcAttr) (pid int, err error) {
	os.Clearenv()
	for _, variable := range attributes.Env {
		if path, isPath := strings.CutPrefix(variable, "PATH="); isPath {
			_ = os.Setenv("PATH", path)
		}
	}
	program := args[0]
	if !strings.Contains(program, "/") {
		program, err = exec.LookPath(program)
		if err != nil && !errors.Is(err, exec.ErrDot) {
			return 0, syscall.ENOENT
		}
	}
	pid, err = syscall.ForkExec(program, args, attributes)
	if errors.Is(err, syscall.ENOEXEC) {
		return syscall.ForkExec("/bin/sh", append([]string{"sh", program}, args[1:]...), attributes)
	}
	return pid, err
}

// releaseStreams lets readers see the end of the main command's output before the mounts are removed.
func releaseStreams() {
	if null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0); err == nil {
		for _, stream := range []int{0, 1, 2, stderrFD} {
			_ = unix.Dup2(null, stream)
		}
		unix.CloseOnExec(stderrFD)
	}
}

// reapChildren returns when no child is left. The main command's exit is reported only then.
func (t *processTable) reapChildren() {
	var mainExit *Message
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WUNTRACED, nil)
		if errors.Is(err, unix.ECHILD) {
			break
		}
		t.mu.Lock()
		id, isCommand := t.running[pid]
		isMain := pid == t.mainPID
		if isCommand && !status.Stopped() {
			delete(t.running, pid)
			t.removeFinishedGroups()
		}
		t.mu.Unlock()
		switch {
		case !isCommand:
		case status.Stopped():
			_ = t.conn.Send(Message{Kind: Stopped, ID: id, Value: int(status.StopSignal())})
		case isMain:
			mainExit = &Message{Kind: Exited, ID: id, Value: int(status)}
			t.killAll()
		default:
			_ = t.conn.Send(Message{Kind: Exited, ID: id, Value: int(status)})
		}
	}
	if mainExit != nil {
		_ = t.conn.Send(*mainExit)
	}
}

func (t *processTable) removeFinishedGroups() {
	for id, pid := range t.pids {
		if _, isRunning := t.running[pid]; !isRunning && unix.Kill(-pid, 0) != nil {
			delete(t.pids, id)
		}
	}
}

func (t *processTable) listGroups() []int {
	t.mu.Lock()
	defer t.mu.Unlock()
	var groups []int
	for _, pid := range t.pids {
		groups = append(groups, -pid)
	}
	return groups
}

func (t *processTable) hasRunning() bool {
	return slices.ContainsFunc(selectAllProcesses(t.listGroups()), func(target int) bool { return unix.Kill(target, 0) == nil })
}

func (t *processTable) killAll() {
	for _, target := range selectAllProcesses(t.listGroups()) {
		_ = unix.Kill(target, unix.SIGKILL)
	}
}

func (t *processTable) handleSignalMessage(m Message) {
	t.mu.Lock()
	pid, found := t.pids[m.ID]
	t.mu.Unlock()
	if !found {
		return
	}
	group, err := unix.Getpgid(pid)
	if err != nil || group <= 1 {
		group = pid
	}
	switch m.Kind {
	case Signal:
		_ = unix.Kill(pid, syscall.Signal(m.Value))
	case SignalGroup:
		_ = unix.Kill(-group, syscall.Signal(m.Value))
	case SignalTree:
		for _, target := range append(listDescendants(pid, group), -group) {
			_ = unix.Kill(target, syscall.Signal(m.Value))
		}
	case Resume:
		if m.Value == 1 {
			signal.Ignore(syscall.SIGTTOU)
			_ = unix.IoctlSetPointerInt(t.terminal, unix.TIOCSPGRP, group)
		}
		_ = unix.Kill(-group, syscall.SIGCONT)
	}
}

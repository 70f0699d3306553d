//go:build unix

package sandbox

import (
	"os"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"paddock/engine/sandbox/stage"
)

// job makes a command behave as if the shell had started it. The command has a
// process group of its own. It gets the terminal at once if it is interactive,
// and otherwise when it asks, so that a pager beside it in a pipeline keeps it.
type job struct {
	child       *Child
	terminal    int // -1 when there is none
	interactive bool
	signals     chan os.Signal

	mu   sync.Mutex
	lent bool // the command holds the terminal
}

func (c *Command) newJob(child *Child) *job {
	j := &job{child: child, terminal: -1}
	if !c.Job {
		return j
	}
	j.terminal, _ = unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC, 0)
	in, _ := c.Stdin.(*os.File)
	out, _ := c.Stdout.(*os.File)
	j.interactive = isTerminal(in) && isTerminal(out)
	j.signals = make(chan os.Signal, 16)
	for _, s := range []syscall.Signal{
		syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2,
		syscall.SIGPIPE, syscall.SIGWINCH, syscall.SIGTSTP, syscall.SIGCONT,
	} {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(j.signals, s)
		}
	}
	return j
}

func (j *job) isForeground() bool {
	group, err := unix.IoctlGetInt(j.terminal, unix.TIOCGPGRP)
	return err == nil && int(int32(group)) == syscall.Getpgrp()
}

func (j *job) lendTerminal() bool {
	j.lent = j.interactive && j.isForeground()
	return j.lent
}

func (j *job) startForwarding() {
	if j.signals != nil {
		go j.forwardSignals()
	}
}

func (j *job) forwardSignals() {
	for s := range j.signals {
		switch s := s.(syscall.Signal); s {
		case syscall.SIGPIPE:
		case syscall.SIGCONT:
			j.resume(j.interactive)
		case syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2:
			j.child.notify(stage.Signal, int(s))
		default:
			j.child.notify(stage.SignalGroup, int(s))
		}
	}
}

func (j *job) resume(needsTerminal bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	foreground := 0
	if needsTerminal && j.isForeground() {
		j.lent = true
		foreground = 1
	}
	j.child.notify(stage.Resume, foreground)
}

// handleStop stops this process too, so that the shell notices.
func (j *job) handleStop(by syscall.Signal) {
	if j.terminal < 0 {
		return
	}
	needsTerminal := by == syscall.SIGTTIN || by == syscall.SIGTTOU
	session, _ := unix.Getsid(0)
	if noShell := session == syscall.Getpgrp(); noShell || needsTerminal && j.isForeground() {
		j.resume(needsTerminal)
		return
	}
	target := os.Getpid()
	if j.reclaimTerminal() {
		target = 0 // the whole group, as Ctrl-Z would have
	}
	_ = unix.Kill(target, syscall.SIGSTOP)
}

// reclaimTerminal reports whether the command held the terminal.
func (j *job) reclaimTerminal() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.lent {
		return false
	}
	j.lent = false
	signal.Ignore(syscall.SIGTTOU)
	_ = unix.IoctlSetPointerInt(j.terminal, unix.TIOCSPGRP, syscall.Getpgrp())
	return true
}

// close leaves the signals caught, so that none can interrupt the final check of the protected paths.
func (j *job) close() {
	j.reclaimTerminal()
	if j.terminal >= 0 {
		_ = unix.Close(j.terminal)
	}
}

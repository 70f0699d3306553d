//go:build !linux

package sessions

import (
	"errors"
	"os"
	"syscall"
	"time"
)

// processStart knows no start time here, so a reused pid counts as live.
func processStart(pid int) (started string, running bool) {
	process, err := os.FindProcess(pid)
	if err != nil {
		return "", errors.Is(err, os.ErrPermission)
	}
	defer func() { _ = process.Release() }()
	return "", !errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

func readProcessList(int, string) []string { return nil }

// ReadWorkingDir returns errors.ErrUnsupported: only Linux shows another process's working directory.
func (Session) ReadWorkingDir() (string, error) { return "", errors.ErrUnsupported }

// IsAncestor reports whether the session's process is this one's parent.
func (s Session) IsAncestor() bool { return os.Getppid() == s.PID }

// WaitForExit returns when the session's process has ended.
func (s Session) WaitForExit() {
	for s.IsRunning() {
		time.Sleep(time.Second)
	}
}

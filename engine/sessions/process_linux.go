package sessions

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Positions in /proc/<pid>/stat, counted from the field after the name.
const (
	statState  = 0
	statParent = 1
	statStart  = 19
)

func procStat(pid int) ([]string, error) {
	data, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return nil, err
	}
	// The name may itself hold spaces and parentheses.
	fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	if len(fields) <= statStart {
		return nil, fs.ErrInvalid
	}
	return fields, nil
}

// processStart returns an empty start time when it cannot be read.
func processStart(pid int) (started string, running bool) {
	fields, err := procStat(pid)
	if err != nil {
		return "", !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
	}
	return fields[statStart], fields[statState] != "Z"
}

// readProcessList reads a NUL-separated file of /proc/<pid>.
func readProcessList(pid int, name string) []string {
	data, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name)
	if err != nil || len(data) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
}

// ReadWorkingDir returns the working directory of the session's process. For Claude Code that is
// the session's root: `cd` in a command does not change it, and entering a worktree does.
func (s Session) ReadWorkingDir() (string, error) {
	link := "/proc/" + strconv.Itoa(s.PID) + "/cwd"
	dir, err := os.Readlink(link)
	if err == nil {
		_, err = os.Stat(dir)
	}
	if err != nil {
		return "", fmt.Errorf("cannot find the working directory of Claude Code (pid %d): %w\n  restart it in a directory that exists", s.PID, err)
	}
	return dir, nil
}

// IsAncestor reports whether this process descends from the session's.
func (s Session) IsAncestor() bool {
	for pid := os.Getppid(); pid > 0; {
		if pid == s.PID {
			return true
		}
		fields, err := procStat(pid)
		if err != nil {
			return false
		}
		pid, _ = strconv.Atoi(fields[statParent])
	}
	return false
}

// WaitForExit returns when the session's process has ended.
func (s Session) WaitForExit() {
	fd, err := unix.PidfdOpen(s.PID, 0)
	if err == nil {
		defer func() { _ = unix.Close(fd) }()
	}
	for s.IsRunning() {
		if err == nil {
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, -1)
		} else {
			time.Sleep(time.Second)
		}
	}
}

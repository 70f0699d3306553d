package stage

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// protectStage keeps commands from tracing the stage, most of whose threads are not confined.
func protectStage() error {
	if os.Getpid() != 1 {
		return errors.New("the stage runs only as the first process of a sandbox")
	}
	return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
}

// restrictFileAccess applies the Landlock rules of spec to the calling thread.
func restrictFileAccess(spec Spec) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if !spec.HasOption(Landlock) {
		return nil
	}
	if err := applyLandlock(spec); err != nil {
		return fmt.Errorf("cannot apply Landlock: %w", err)
	}
	return nil
}

// listenerFlags keep a signal from restarting a call that the supervisor has already made.
const listenerFlags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV

// restrictSystemCalls applies the seccomp filter for spec to the calling thread, and returns its listener, if there is one.
func restrictSystemCalls(spec Spec) (seccompListener []int, err error) {
	options := spec.Options
	if spec.HasOption(AskSockets) || spec.HasOption(AskWrites) {
		fd, err := applySeccomp(options, listenerFlags)
		switch {
		case err == nil:
			return []int{fd}, nil
		case spec.HasOption(AskWrites):
			return nil, fmt.Errorf("cannot install the write broker's seccomp listener: %w", err)
		}
		options = []string{noSockets}
	}
	if _, err := applySeccomp(options, 0); err != nil {
		return nil, fmt.Errorf("cannot apply the seccomp filter: %w", err)
	}
	return nil, nil
}

// CanInstallListener reports whether a descendant of this process can have a seccomp listener.
// It cannot if an inherited filter has one, as on some WSL2 systems.
func CanInstallListener() bool {
	// With valid flags and no inherited filter, only the missing program is an error.
	mode, _ := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	if mode == unix.SECCOMP_MODE_DISABLED {
		_, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, listenerFlags, 0)
		return errno == unix.EFAULT
	}
	result := make(chan bool)
	go func() {
		runtime.LockOSThread() // the thread and its filter end with this goroutine
		_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		fd, err := installFilter(answer(unix.SECCOMP_RET_ALLOW), listenerFlags)
		if err == nil {
			_ = unix.Close(fd)
		}
		result <- err == nil
	}()
	return <-result
}

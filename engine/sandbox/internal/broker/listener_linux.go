package broker

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// notification is struct seccomp_notif.
type notification struct {
	id      uint64
	tid, _  uint32
	number  int32
	arch    uint32
	pointer uint64
	args    [6]uint64
}

var (
	// errContinue is the reply that lets the kernel run the original call, with whatever its arguments point to by then.
	errContinue       = errors.New("the call continues in the kernel")
	errListenerClosed = errors.New("no process uses the seccomp filter")
)

// listener is a seccomp notification descriptor.
type listener int

func (l listener) ioctl(request uintptr, argument unsafe.Pointer) (int, error) {
	for {
		result, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(l), request, uintptr(argument))
		switch errno {
		case 0:
			return int(result), nil
		case unix.EINTR:
		default:
			return 0, errno
		}
	}
}

// enableSynchronousWakeUp makes Linux 6.6 and later switch between caller and broker on one CPU.
func (l listener) enableSynchronousWakeUp() {
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(l), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
}

// receive waits for a call. Any error but errListenerClosed means a timeout or an interrupted caller.
// It polls first, because SECCOMP_IOCTL_NOTIF_RECV on older kernels does not return when the last process exits.
func (l listener) receive(timeoutMilliseconds int) (n notification, err error) {
	descriptors := [1]unix.PollFd{{Fd: int32(l), Events: unix.POLLIN}}
	count, err := unix.Poll(descriptors[:], timeoutMilliseconds)
	switch events := descriptors[0].Revents; {
	case err != nil || count == 0 || events == unix.POLLERR:
		return n, unix.EAGAIN
	case events&unix.POLLIN == 0:
		return n, errListenerClosed
	}
	_, err = l.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n))
	return n, err
}

// isWaiting reports whether the caller still waits for the reply, and so whether its thread ID still names it.
func (l listener) isWaiting(id uint64) bool {
	_, err := l.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&id))
	return err == nil
}

// reply ends a call with the errno of err, or with EACCES if it has none.
func (l listener) reply(id uint64, err error) {
	response := struct { // struct seccomp_notif_resp
		id    uint64
		value int64
		errno int32
		flags uint32
	}{id: id}
	errno, hasErrno := errors.AsType[unix.Errno](err)
	switch {
	case errors.Is(err, errContinue):
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	case hasErrno:
		response.errno = -int32(errno)
	case err != nil:
		response.errno = -int32(unix.EACCES)
	}
	_, _ = l.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response))
}

// addFD installs a duplicate of fd in the caller, and returns its number there.
func (l listener) addFD(id uint64, fd int, flags, descriptorFlags uint32) (int, error) {
	request := struct { // struct seccomp_notif_addfd
		id                                     uint64
		flags, source, target, descriptorFlags uint32
	}{id: id, flags: flags, source: uint32(fd), descriptorFlags: descriptorFlags}
	return l.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&request))
}

// replyWithFD ends a call with a duplicate of fd, and closes fd. For an executable it closes fd before
// the caller resumes, at the cost of a second round trip, because execve fails on a file that is open for writing.
func (l listener) replyWithFD(id uint64, fd int, descriptorFlags uint32, isExecutable bool) {
	flags := uint32(unix.SECCOMP_ADDFD_FLAG_SEND)
	if isExecutable {
		flags = 0
	}
	number, err := l.addFD(id, fd, flags, descriptorFlags)
	closeFD(fd)
	switch {
	case err != nil:
		l.reply(id, err)
	case isExecutable:
		response := [3]uint64{id, uint64(number)}
		_, _ = l.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response))
	}
}

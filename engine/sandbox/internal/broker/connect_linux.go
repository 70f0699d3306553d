package broker

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/sandbox/internal/plan"
)

// connector makes each of a sandbox's connections for it, on a kernel whose
// Landlock cannot tell Unix sockets apart. Checking the address and letting
// the call continue would be unsafe, since another thread could change it meanwhile.
type connector struct {
	listed  []string
	private []string // the sandbox's own mounts, where every socket is its own too

	probe        sync.Once
	canDuplicate bool
}

func newConnector(p *plan.Plan) *connector {
	c := &connector{listed: p.SocketPaths, private: []string{"/dev"}}
	for path, r := range p.Layout {
		if r.Effect == policy.Private && r.Info != nil {
			c.private = append(c.private, path)
		}
	}
	return c
}

// handleCall replies to a call of socket, socketpair or connect, or returns a function that will.
func (c *connector) handleCall(q *call) (continuation func()) {
	// Where a security module denies access to its descriptors, the sandbox
	// gets no Unix socket at all, and then its connections need no check.
	c.probe.Do(func() {
		_, err := duplicateThreadFD(q.tid, -1)
		c.canDuplicate = !errors.Is(err, unix.EPERM) && !errors.Is(err, unix.EACCES) && !errors.Is(err, unix.ENOSYS)
	})
	switch {
	case c.canDuplicate && q.number == unix.SYS_SOCKET, !c.canDuplicate && q.number == unix.SYS_CONNECT:
		q.reply(errContinue)
	case !c.canDuplicate:
		q.reply(unix.EPERM)
	case q.number == unix.SYS_SOCKETPAIR:
		q.reply(c.createSocketPair(q))
	default:
		return func() {
			q.broker.threadSlots <- struct{}{}
			q.reply(c.connect(q))
			<-q.broker.threadSlots
		}
	}
	return nil
}

func (c *connector) connect(q *call) error {
	size := int(int32(q.args[2]))
	if size < 2 || size > 128 {
		return unix.EINVAL
	}
	socket, err := duplicateThreadFD(q.tid, int(int32(q.args[0])))
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	address := make([]byte, size)
	if q.readMemory(q.args[1], address) != nil {
		return unix.EFAULT
	}
	if path, _, _ := bytes.Cut(address[2:], []byte{0}); binary.NativeEndian.Uint16(address) == unix.AF_UNIX && len(path) > 0 {
		file, err := c.openSocketFile(q.tid, string(path))
		if err != nil {
			return err
		}
		defer func() { _ = unix.Close(file) }()
		address = fmt.Appendf(address[:2], "/proc/self/fd/%d", file)
	}
	// The thread's number may have gone to another since it asked.
	if !q.listener.isWaiting(q.id) {
		return unix.ESRCH
	}
	if _, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(socket), uintptr(unsafe.Pointer(&address[0])), uintptr(len(address))); errno != 0 {
		return errno
	}
	return nil
}

// createSocketPair answers a call for two datagram sockets with two that keep messages apart too, but cannot be pointed elsewhere.
func (c *connector) createSocketPair(q *call) error {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC|int(q.args[1]&unix.SOCK_NONBLOCK), 0)
	if err != nil {
		return err
	}
	defer func() { _, _ = unix.Close(ends[0]), unix.Close(ends[1]) }()
	var numbers []byte
	for _, end := range ends {
		number, err := q.listener.addFD(q.id, end, 0, uint32(q.args[1]&unix.SOCK_CLOEXEC))
		if err != nil {
			return unix.EMFILE
		}
		numbers = binary.NativeEndian.AppendUint32(numbers, uint32(number))
	}
	_, err = unix.ProcessVMWritev(int(q.tid), makeIovec(numbers), []unix.RemoteIovec{{Base: uintptr(q.args[3]), Len: len(numbers)}}, 0)
	return err
}

// openSocketFile finds a socket as the thread would, and refuses one that is neither its own nor listed.
func (c *connector) openSocketFile(thread uint32, path string) (int, error) {
	process := fmt.Sprint("/proc/", thread)
	if path[0] != '/' {
		cwd, err := os.Readlink(process + "/cwd")
		if err != nil {
			return 0, err
		}
		path = cwd + "/" + path
	}
	root, err := unix.Open(process+"/root", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer func() { _ = unix.Close(root) }()
	file, err := unix.Openat2(root, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS})
	if err != nil {
		return 0, err
	}
	name, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", file))
	// A session's /tmp shares its device with host directories, so only the mount identifies it.
	mountID := getMountID(file, "")
	if slices.ContainsFunc(c.listed, func(listed string) bool { return paths.Within(name, listed) }) ||
		mountID != 0 && slices.ContainsFunc(c.private, func(dir string) bool { return getMountID(root, dir[1:]) == mountID }) {
		return file, nil
	}
	_ = unix.Close(file)
	return 0, unix.EACCES
}

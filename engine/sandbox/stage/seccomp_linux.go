package stage

import (
	"errors"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// refusedCalls would change the sandbox, or open parts of the kernel that ordinary work does not need.
var refusedCalls = [...]uint32{
	unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_OPEN_TREE, unix.SYS_MOVE_MOUNT, unix.SYS_FSOPEN, unix.SYS_FSCONFIG,
	unix.SYS_FSMOUNT, unix.SYS_FSPICK, unix.SYS_MOUNT_SETATTR, unix.SYS_OPEN_TREE_ATTR, unix.SYS_SETNS, unix.SYS_OPEN_BY_HANDLE_AT,
	unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG,
}

// absentCalls take arguments that a filter cannot read. Programs fall back when told that the kernel lacks them.
var absentCalls = [...]uint32{unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER}

// writeCalls change a file or a directory. Landlock does not cover the chmod and setxattr families, or truncate before ABI 3.
var writeCalls = [...]uint32{
	unix.SYS_MKDIRAT, unix.SYS_MKNODAT, unix.SYS_UNLINKAT, unix.SYS_SYMLINKAT, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_LINKAT, unix.SYS_TRUNCATE,
	unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR,
	unix.SYS_UMASK, // the broker creates files with the caller's
}

// Offsets in struct seccomp_data. An argument's is that of its low half, which is all the kernel reads of these.
const (
	callOffset, archOffset = 0, 4
	firstArg, secondArg    = 16, 24
	thirdArg               = 32
)

const noSockets = "no-sockets"

type program = []unix.SockFilter

func load(offset uint32) program {
	return program{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

func answer(action uint32) program { return program{{Code: unix.BPF_RET | unix.BPF_K, K: action}} }

func fail(errno unix.Errno) program { return answer(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

// when runs then, which must answer, if the loaded word passes test with any of values.
func when(test uint16, values []uint32, then ...program) (p program) {
	body := slices.Concat(then...)
	for i, value := range values {
		p = append(p, unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: uint8(len(values) - 1 - i)})
	}
	p[len(p)-1].Jf = uint8(len(body))
	return append(p, body...)
}

// buildFileFilter sends the calls that the broker needs to it, and falls through for any other call.
func buildFileFilter(options []string) program {
	if !slices.Contains(options, AskWrites) {
		return nil
	}
	allow := answer(unix.SECCOMP_RET_ALLOW)
	ask := answer(unix.SECCOMP_RET_USER_NOTIF)
	read := allow
	if slices.Contains(options, AskReads) {
		read = ask
	}
	checkFlags := slices.Concat(
		when(unix.BPF_JSET, []uint32{unix.O_PATH}, allow),
		when(unix.BPF_JSET, []uint32{unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC}, ask),
		when(unix.BPF_JSET, []uint32{unix.O_DIRECTORY}, allow),
		read,
	)
	p := when(unix.BPF_JEQ, []uint32{unix.SYS_OPENAT}, load(thirdArg), checkFlags)
	if len(legacyOpenCalls) > 0 {
		p = append(p, when(unix.BPF_JEQ, legacyOpenCalls, load(secondArg), checkFlags)...)
	}
	return slices.Concat(p,
		when(unix.BPF_JEQ, slices.Concat(writeCalls[:], legacyWriteCalls), ask),
		when(unix.BPF_JEQ, []uint32{unix.SYS_UTIMENSAT}, load(secondArg), when(unix.BPF_JEQ, []uint32{0}, allow), ask), // futimens has no path
		// These keep their flags in memory, where another thread could change them after a check.
		when(unix.BPF_JEQ, []uint32{unix.SYS_OPENAT2, unix.SYS_SETXATTRAT}, fail(unix.ENOSYS)),
	)
}

// buildFilter takes a Spec's options, or noSockets.
func buildFilter(arch uint32, options []string) program {
	allow, refuse := answer(unix.SECCOMP_RET_ALLOW), fail(unix.EPERM)
	is := func(values []uint32, then ...program) program { return when(unix.BPF_JEQ, values, then...) }
	// A datagram socket reaches any other with no call to connect.
	ifStream := func(then, otherwise program) program {
		typeOnly := program{{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: 0xf}}
		return slices.Concat(load(secondArg), typeOnly, is([]uint32{unix.SOCK_STREAM, unix.SOCK_SEQPACKET}, then), otherwise)
	}
	unixSocket, pair, connect := allow, allow, allow
	switch {
	case slices.Contains(options, AskSockets):
		ask := answer(unix.SECCOMP_RET_USER_NOTIF)
		unixSocket, pair, connect = ifStream(ask, refuse), ifStream(allow, ask), ask
	case slices.Contains(options, noSockets):
		unixSocket, pair = refuse, ifStream(allow, refuse)
	}
	const x32 = 0x4000_0000
	return slices.Concat(load(archOffset), is([]uint32{arch},
		load(callOffset),
		when(unix.BPF_JGE, []uint32{x32}, fail(unix.ENOSYS)),
		is(refusedCalls[:], refuse),
		is(absentCalls[:], fail(unix.ENOSYS)),
		is([]uint32{unix.SYS_IOCTL}, load(secondArg), is([]uint32{unix.TIOCSTI, unix.TIOCLINUX}, refuse), allow),
		is([]uint32{unix.SYS_CLONE, unix.SYS_UNSHARE}, load(firstArg), when(unix.BPF_JSET, []uint32{unix.CLONE_NEWUSER}, refuse), allow),
		is([]uint32{unix.SYS_SOCKET}, load(firstArg), is([]uint32{unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK}, allow), is([]uint32{unix.AF_UNIX}, unixSocket), refuse),
		is([]uint32{unix.SYS_SOCKETPAIR}, pair),
		is([]uint32{unix.SYS_CONNECT}, connect),
		buildFileFilter(options),
		allow,
	), answer(unix.SECCOMP_RET_KILL_PROCESS))
}

func applySeccomp(options []string, flags uintptr) (listener int, err error) {
	arch, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !known {
		return 0, errors.New("there is one for amd64 and arm64 only")
	}
	return installFilter(buildFilter(arch, options), flags)
}

func installFilter(p program, flags uintptr) (listener int, err error) {
	text := unix.SockFprog{Len: uint16(len(p)), Filter: &p[0]}
	fd, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&text)))
	if errno != 0 {
		return 0, errno
	}
	return int(fd), nil
}

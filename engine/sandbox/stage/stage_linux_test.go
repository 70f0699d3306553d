package stage

import (
	"encoding/binary"
	"reflect"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

func TestTheFilterRefusesOnlyWhatItShould(t *testing.T) {
	const arch, allowed, refused, absent = 42, unix.SECCOMP_RET_ALLOW, unix.SECCOMP_RET_ERRNO | int(unix.EPERM), unix.SECCOMP_RET_ERRNO | int(unix.ENOSYS)
	answer := func(sockets string, arch, call, first, second uint32) int {
		var instructions []bpf.Instruction
		for _, i := range buildFilter(42, []string{sockets}) {
			instructions = append(instructions, bpf.RawInstruction{Op: i.Code, Jt: i.Jt, Jf: i.Jf, K: i.K}.Disassemble())
		}
		machine, err := bpf.NewVM(instructions)
		if err != nil {
			t.Fatal(err)
		}
		data := make([]byte, 64)
		for offset, word := range map[int]uint32{callOffset: call, archOffset: arch, firstArg: first, secondArg: second} {
			binary.BigEndian.PutUint32(data[offset:], word) // as this machine loads them
		}
		result, _ := machine.Run(data)
		return result
	}
	for _, c := range []struct {
		call, first, second uint32
		usual, noSockets    int
	}{
		{unix.SYS_READ, 0, 0, allowed, allowed},
		{unix.SYS_MOUNT, 0, 0, refused, refused},
		{unix.SYS_SYSLOG, 0, 0, refused, refused},
		{unix.SYS_IO_URING_SETUP, 0, 0, absent, absent},
		{0x4000_0000 | unix.SYS_MOUNT, 0, 0, absent, absent},
		{unix.SYS_IOCTL, 0, unix.TIOCSTI, refused, refused},
		{unix.SYS_IOCTL, 0, unix.TIOCGWINSZ, allowed, allowed},
		{unix.SYS_CLONE, unix.CLONE_NEWUSER | unix.CLONE_VM, 0, refused, refused},
		{unix.SYS_CLONE, unix.CLONE_VM, 0, allowed, allowed},
		{unix.SYS_SOCKET, unix.AF_VSOCK, 0, refused, refused},
		{unix.SYS_SOCKET, unix.AF_INET6, 0, allowed, allowed},
		{unix.SYS_SOCKET, unix.AF_UNIX, 0, allowed, refused},
		{unix.SYS_SOCKETPAIR, unix.AF_UNIX, unix.SOCK_STREAM | unix.SOCK_CLOEXEC, allowed, allowed},
		{unix.SYS_SOCKETPAIR, unix.AF_UNIX, unix.SOCK_RAW, allowed, refused},
	} {
		if usual, strict := answer("", arch, c.call, c.first, c.second), answer(noSockets, arch, c.call, c.first, c.second); usual != c.usual || strict != c.noSockets {
			t.Errorf("%+v: got %#x and %#x", c, usual, strict)
		}
	}
	if answer(AskSockets, arch, unix.SYS_CONNECT, 0, 0) != unix.SECCOMP_RET_USER_NOTIF || answer(AskSockets, arch, unix.SYS_SOCKET, unix.AF_UNIX, unix.SOCK_DGRAM) != refused {
		t.Error("a socket can be reached without asking")
	}
	if answer("", arch+1, unix.SYS_READ, 0, 0) != unix.SECCOMP_RET_KILL_PROCESS {
		t.Error("another architecture's calls get through")
	}
}

func FuzzProcessEncoding(f *testing.F) {
	f.Add("a\x00\xff", "", uint8(3))
	f.Fuzz(func(t *testing.T, first, second string, length uint8) {
		process := Process{Args: []string{first, second}, Env: []string{second}, Dir: first}
		data := process.Encode()
		if actual, err := decodeProcess(data); err != nil || !reflect.DeepEqual(actual, process) {
			t.Errorf("decoded %+v, error %v", actual, err)
		}
		if _, err := decodeProcess(data[:int(length)%len(data)]); err == nil {
			t.Error("a truncated message was accepted")
		}
	})
}

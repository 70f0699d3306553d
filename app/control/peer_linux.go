package control

import (
	"errors"
	"fmt"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// CheckPeer turns away a sandboxed client even if its sandbox shows it the
// socket, as Claude Code's does with allowAllUnixSockets. Every sandbox that
// relies on the proxy has a network namespace of its own.
func CheckPeer(conn *net.UnixConn) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var peer *unix.Ucred
	if err := raw.Control(func(fd uintptr) { peer, _ = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) }); err != nil {
		return err
	}
	if peer != nil && int(peer.Uid) == os.Getuid() {
		ours, _ := os.Readlink("/proc/self/ns/net")
		if theirs, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", peer.Pid)); err == nil && theirs == ours {
			return nil
		}
	}
	return errors.New("the Paddock service takes no requests from inside a sandbox: run this in your own terminal")
}

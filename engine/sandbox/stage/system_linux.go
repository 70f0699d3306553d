package stage

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const receiveFlags = unix.MSG_CMSG_CLOEXEC

// selectAllProcesses returns the targets for kill that reach every other process in the PID namespace.
func selectAllProcesses([]int) []int { return []int{-1} }

// listDescendants returns the descendants of pid and the members of its session, except those in group.
func listDescendants(pid, group int) []int {
	children := map[int][]int{}
	groups := map[int]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		child, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		var state string
		var parent, childGroup, session int
		if _, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent, &childGroup, &session); err == nil {
			if session == pid && child != pid {
				parent = pid // a shell with job control gives each job its own group, and a job may be orphaned
			}
			children[parent] = append(children[parent], child)
			groups[child] = childGroup
		}
	}
	var descendants []int
	for queue := children[pid]; len(queue) > 0; queue = queue[1:] {
		if groups[queue[0]] != group {
			descendants = append(descendants, queue[0])
		}
		queue = append(queue, children[queue[0]]...)
		delete(children, queue[0])
	}
	return descendants
}

func openTerminal() (master, slave int, err error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	master, err = unix.Open("/dev/ptmx", flags, 0)
	if err != nil {
		return 0, 0, err
	}
	number, err := unix.IoctlGetUint32(master, unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0)
	}
	if err == nil {
		slave, err = unix.Open(fmt.Sprint("/dev/pts/", number), flags, 0)
	}
	if err != nil {
		_ = unix.Close(master)
	}
	return master, slave, err
}

func encodeListeningPorts() []byte {
	const listenState = "0A"
	var ports []byte
	for _, name := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, _ := os.ReadFile(name)
		for line := range strings.Lines(string(table)) {
			fields := strings.Fields(line)
			if len(fields) < 4 || fields[3] != listenState {
				continue
			}
			_, hexPort, _ := strings.Cut(fields[1], ":")
			if port, err := strconv.ParseUint(hexPort, 16, 16); err == nil {
				ports = binary.BigEndian.AppendUint16(ports, uint16(port))
			}
		}
	}
	return ports
}

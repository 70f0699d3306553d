package broker

import (
	"bytes"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	maxCachedCallers = 64
	maxAncestors     = 256
	pageSize         = 4096
)

// threadState belongs to one restricted thread.
type threadState struct {
	umask  int
	buffer [unix.PathMax]byte
	// procDirs holds /proc/TID of recent callers. Such a descriptor fails once its thread has exited, also if the ID is reused.
	procDirs map[uint32]*procDir
	// pendingUmasks holds, by thread ID, the calls of umask that the kernel may not have run yet.
	pendingUmasks map[uint32]int
	cachesUmasks  bool
}

type procDir struct {
	dir, status int
	umask       int
	hasUmask    bool
}

func newThreadState() *threadState {
	return &threadState{umask: -1, procDirs: map[uint32]*procDir{}, pendingUmasks: map[uint32]int{}, cachesUmasks: true}
}

func (t *threadState) close() {
	for tid := range t.procDirs {
		t.evictProcDir(tid)
	}
}

func (t *threadState) evictProcDir(tid uint32) {
	closeFD(t.procDirs[tid].dir)
	closeFD(t.procDirs[tid].status)
	delete(t.procDirs, tid)
}

// readProc calls read with the thread's directory in /proc, and returns the bytes that it put in t.buffer.
func (t *threadState) readProc(tid uint32, read func(*procDir) (int, error)) ([]byte, error) {
	if cached := t.procDirs[tid]; cached != nil {
		size, err := read(cached)
		if err == nil {
			return t.buffer[:size], nil
		}
		t.evictProcDir(tid)
	}
	if len(t.procDirs) == maxCachedCallers {
		t.close()
	}
	dir, err := unix.Open(formatProcPath(tid, ""), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	t.procDirs[tid] = &procDir{dir: dir, status: -1}
	size, err := read(t.procDirs[tid])
	return t.buffer[:max(size, 0)], err
}

func formatProcPath(tid uint32, name string) string {
	return "/proc/" + strconv.Itoa(int(tid)) + "/" + name
}

func formatOwnFDPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// readCallerLink reads a link such as "cwd" or "fd/3". A path in the result is relative to the sandbox's root.
func (c *call) readCallerLink(name string) (string, error) {
	target, err := c.readProc(c.tid, func(p *procDir) (int, error) { return unix.Readlinkat(p.dir, name, c.buffer[:]) })
	if len(target) == len(c.buffer) {
		return "", unix.ENAMETOOLONG
	}
	return string(target), err
}

// readDescriptorPath is for a caller that is not dumpable, as ssh and gpg are, whose /proc/TID/fd is closed.
func (c *call) readDescriptorPath(fd int) (string, error) {
	duplicate, err := duplicateThreadFD(c.tid, fd)
	if err != nil {
		return "", err
	}
	defer closeFD(duplicate)
	return c.readLink(unix.AT_FDCWD, formatOwnFDPath(duplicate))
}

// readStatusField returns a field from the first page of the caller's status file.
func (c *call) readStatusField(name string) (string, error) {
	status, err := c.readProc(c.tid, func(p *procDir) (size int, err error) {
		if p.status < 0 {
			p.status, err = unix.Openat(p.dir, "status", unix.O_RDONLY|unix.O_CLOEXEC, 0)
			if err != nil {
				return 0, err
			}
		}
		return unix.Pread(p.status, c.buffer[:], 0)
	})
	return findStatusField(status, name), err
}

// findStatusField returns the last word of a field. For an ID, that is its value in the innermost namespace.
func findStatusField(status []byte, name string) string {
	_, rest, _ := bytes.Cut(status, []byte("\n"+name+":"))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	return string(line[bytes.LastIndexByte(line, '\t')+1:])
}

// describeCaller identifies the process of thread tid.
func describeCaller(tid uint32) (caller Caller) {
	if file, err := os.Open(formatProcPath(tid, "cmdline")); err == nil {
		line, _ := io.ReadAll(io.LimitReader(file, pageSize))
		_ = file.Close()
		caller.Args = strings.Split(strings.TrimRight(string(line), "\x00"), "\x00")
	}
	for depth := range maxAncestors {
		status, err := os.ReadFile(formatProcPath(tid, "status"))
		if err != nil || findStatusField(status, "NStgid") == "1" {
			break
		}
		if depth == 0 {
			caller.ProcessGroup, _ = strconv.Atoi(findStatusField(status, "NSpgid"))
		}
		sessionID, _ := strconv.Atoi(findStatusField(status, "NSsid"))
		caller.sessionIDs = append(caller.sessionIDs, sessionID)
		parent, _ := strconv.Atoi(findStatusField(status, "PPid"))
		tid = uint32(parent)
	}
	return caller
}

// hasPendingInterrupt reports whether a signal that asks thread tid to stop is waiting for its call to return.
// Once the broker has received a call, the kernel interrupts it only for a fatal signal.
func hasPendingInterrupt(tid uint32) bool {
	const interrupts = 1<<(unix.SIGHUP-1) | 1<<(unix.SIGINT-1) | 1<<(unix.SIGQUIT-1) | 1<<(unix.SIGTERM-1) | 1<<(unix.SIGALRM-1)
	status, _ := os.ReadFile(formatProcPath(tid, "status"))
	parseMask := func(name string) uint64 {
		mask, _ := strconv.ParseUint(findStatusField(status, name), 16, 64)
		return mask
	}
	return (parseMask("SigPnd")|parseMask("ShdPnd"))&^parseMask("SigBlk")&interrupts != 0
}

func (c *call) isFromGit() bool {
	name, _ := os.ReadFile(formatProcPath(c.tid, "comm"))
	return strings.TrimSpace(string(name)) == "git"
}

// readMemory fills data from the caller's memory.
func (n *notification) readMemory(address uint64, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	size, err := unix.ProcessVMReadv(int(n.tid), makeIovec(data), []unix.RemoteIovec{{Base: uintptr(address), Len: len(data)}}, 0)
	if err == nil && size != len(data) {
		return unix.EFAULT
	}
	return err
}

// readString copies a NUL-terminated string. No read crosses a page boundary, because the next page may be unmapped.
func (c *call) readString(address uint64) (string, error) {
	const chunkSize = 256
	for size := 0; size < len(c.buffer); {
		next := address + uint64(size)
		chunk := c.buffer[size:min(len(c.buffer), size+chunkSize, size+int(pageSize-next%pageSize))]
		if err := c.readMemory(next, chunk); err != nil {
			return "", err
		}
		if end := bytes.IndexByte(chunk, 0); end >= 0 {
			return string(c.buffer[:size+end]), nil
		}
		size += len(chunk)
	}
	return "", unix.ENAMETOOLONG
}

// duplicateThreadFD copies one of a thread's descriptors.
func duplicateThreadFD(tid uint32, fd int) (int, error) {
	process, err := unix.PidfdOpen(int(tid), 0)
	if err != nil { // tid is not its process's first thread
		status, _ := os.ReadFile(formatProcPath(tid, "status"))
		pid, _ := strconv.Atoi(findStatusField(status, "Tgid"))
		process, err = unix.PidfdOpen(pid, 0)
		if err != nil {
			return -1, err
		}
	}
	defer closeFD(process)
	return unix.PidfdGetfd(process, fd, 0)
}

func makeIovec(data []byte) []unix.Iovec {
	v := unix.Iovec{Base: &data[0]}
	v.SetLen(len(data))
	return []unix.Iovec{v}
}

package broker

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	maxSymlinks = 40
	// maxResolveAttempts bounds the retries of openat2, which fails on ".." if any rename on the system overlaps it.
	maxResolveAttempts = 128
)

// entry is a name in a directory of the sandbox, or one of the caller's open files.
type entry struct {
	// dir is the parent directory. It is -1 if file is set.
	dir  int
	name string
	// file is a duplicate of the caller's descriptor if the path was /proc/self/fd/N, and otherwise -1.
	file int
	// path is absolute and contains no symbolic link.
	path   string
	exists bool
	stat   unix.Stat_t
	// needsDirectory is set if the path ended in a slash, and hasDotName if it ended in "." or "..".
	needsDirectory, hasDotName bool
}

func (e *entry) hasType(fileType uint32) bool { return e.exists && e.stat.Mode&unix.S_IFMT == fileType }

// getFD returns a descriptor on the entry's mount.
func (e *entry) getFD() int { return max(e.dir, e.file) }

// track closes fd at the end of the attempt.
func (c *call) track(fd int, err error) (int, error) {
	if err != nil {
		return -1, err
	}
	c.openFDs = append(c.openFDs, fd)
	return fd, nil
}

func (c *call) closeOpenFDs() {
	for _, fd := range c.openFDs {
		closeFD(fd)
	}
	c.openFDs = nil
}

// resolve finds path as the caller would, through the sandbox's mounts.
func (c *call) resolve(path string, followsLink bool) (*entry, error) {
	for range maxSymlinks {
		var err error
		path, err = c.translateProcPath(path)
		if err != nil {
			return nil, err
		}
		if number, found := strings.CutPrefix(path, callerFDPrefix); found {
			return c.resolveDescriptor(number, followsLink)
		}
		e, err := c.resolveParent(path)
		if err != nil || !followsLink || !e.hasType(unix.S_IFLNK) {
			return e, err
		}
		path, err = c.readLink(e.dir, e.name)
		if e.path == "/proc/self" || e.path == "/proc/thread-self" || err != nil {
			return nil, errors.Join(err, unix.ENOENT)
		}
		if !strings.HasPrefix(path, "/") {
			path = joinPath(filepath.Dir(e.path), path)
		}
		if e.needsDirectory {
			path += "/"
		}
	}
	return nil, unix.ELOOP
}

func (c *call) readLink(dir int, name string) (string, error) {
	size, err := unix.Readlinkat(dir, name, c.buffer[:])
	if size == len(c.buffer) {
		return "", unix.ENAMETOOLONG
	}
	return string(c.buffer[:max(size, 0)]), err
}

func (c *call) resolveParent(path string) (*entry, error) {
	trimmed := strings.TrimRight(path, "/")
	dirPath, name := filepath.Split(trimmed)
	e := &entry{file: -1, name: name, needsDirectory: trimmed != path}
	if name == "" || name == "." || name == ".." {
		e.hasDotName = true
		e.name = "."
		dirPath = path
	}
	var err error
	e.dir, dirPath, err = c.openDirectory(dirPath)
	if err != nil {
		return nil, err
	}
	e.path = filepath.Join(dirPath, e.name)
	err = unix.Fstatat(e.dir, e.name, &e.stat, unix.AT_SYMLINK_NOFOLLOW)
	e.exists = err == nil
	if err != nil && !errors.Is(err, unix.ENOENT) {
		return nil, err
	}
	return e, nil
}

// openDirectory returns a directory of the sandbox and its real path.
func (c *call) openDirectory(path string) (fd int, realPath string, err error) {
	if c.broker.root < 0 {
		if err := c.openRoot(); err != nil {
			return -1, "", err
		}
	}
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_SYMLINKS}
	if !strings.Contains(path, "/..") {
		fd, err = c.track(unix.Openat2(c.broker.root, path, &how))
		if !errors.Is(err, unix.ELOOP) {
			return fd, filepath.Clean(path), err
		}
	}
	how.Resolve = unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS
	for range maxResolveAttempts {
		fd, err = c.track(unix.Openat2(c.broker.root, path, &how))
		if !errors.Is(err, unix.EAGAIN) {
			break
		}
	}
	if err != nil {
		return -1, "", err
	}
	realPath, err = c.readLink(unix.AT_FDCWD, formatOwnFDPath(fd))
	return fd, realPath, err
}

// openRoot runs once, since no process in the sandbox can change its root.
func (c *call) openRoot() error {
	root, err := unix.Open(formatProcPath(c.tid, "root"), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	if !c.listener.isWaiting(c.id) {
		closeFD(root)
		return unix.ESRCH
	}
	c.broker.root = root
	return nil
}

// translateProcPath replaces the links in /proc whose target depends on the process that reads them.
// It leaves /proc/self/fd/N for resolveDescriptor.
func (c *call) translateProcPath(path string) (string, error) {
	if !strings.Contains(path, "/proc/") && !strings.Contains(path, "/dev/fd") {
		return path, nil
	}
	parts := strings.Split(filepath.Clean(path), "/")[1:]
	switch {
	case len(parts) < 2:
		return path, nil
	case parts[0] == "dev" && parts[1] == "fd":
		parts = append([]string{"proc", "self"}, parts[1:]...)
	case parts[0] != "proc":
		return path, nil
	case parts[1] == "net":
		parts = append([]string{"proc", "self"}, parts[1:]...)
	}
	pid, err := c.readStatusField("NStgid")
	if err != nil || parts[1] != "self" && parts[1] != "thread-self" && parts[1] != pid {
		return path, err
	}
	linkLength := 0
	rest := parts[2:]
	switch {
	case len(rest) == 2 && rest[0] == "fd":
		return callerFDPrefix + rest[1], nil
	case len(rest) > 2 && rest[0] == "fd":
		linkLength = 2
	case len(rest) > 1 && (rest[0] == "cwd" || rest[0] == "root"):
		linkLength = 1
	case parts[1] == "thread-self":
		tid, err := c.readStatusField("NSpid")
		return filepath.Join("/proc", pid, "task", tid, filepath.Join(rest...)), err
	default:
		return filepath.Join("/proc", pid, filepath.Join(rest...)), nil
	}
	base, err := c.readCallerLink(filepath.Join(rest[:linkLength]...))
	if err == nil && !strings.HasPrefix(base, "/") {
		err = unix.ENOTDIR
	}
	return filepath.Join(base, filepath.Join(rest[linkLength:]...)), err
}

func (c *call) resolveDescriptor(number string, followsLink bool) (*entry, error) {
	if !followsLink {
		return nil, unix.ELOOP
	}
	fd, err := strconv.Atoi(number)
	if err != nil {
		return nil, unix.ENOENT
	}
	e := &entry{dir: -1, exists: true}
	e.file, err = c.track(duplicateThreadFD(c.tid, fd))
	if err != nil {
		return nil, err
	}
	if !c.listener.isWaiting(c.id) {
		return nil, unix.ESRCH
	}
	e.path, err = c.readLink(unix.AT_FDCWD, formatOwnFDPath(e.file))
	if err != nil {
		return nil, err
	}
	if err := unix.Fstat(e.file, &e.stat); err != nil {
		return nil, err
	}
	// The name of an unlinked file still identifies it if it has other links. A pipe's name is not a path.
	if e.stat.Nlink > 0 {
		e.path = strings.TrimSuffix(e.path, " (deleted)")
	}
	if !strings.HasPrefix(e.path, "/") {
		e.path = formatCallerFDPath(fd)
	}
	return e, nil
}

// pinFile returns a path by which the broker reaches exactly the entry's file, without following a link in its place.
func (c *call) pinFile(e *entry) (string, error) {
	if e.file >= 0 {
		return formatOwnFDPath(e.file), nil
	}
	fd, err := c.track(unix.Openat(e.dir, e.name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0))
	return formatOwnFDPath(fd), err
}

// getMountID returns the mount of path below dir, or 0 if it is unknown.
func getMountID(dir int, path string) uint64 {
	var stat unix.Statx_t
	_ = unix.Statx(dir, path, unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW, unix.STATX_MNT_ID, &stat)
	return stat.Mnt_id
}

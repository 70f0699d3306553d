package broker

import (
	"errors"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	currentDir        = ^uint64(-unix.AT_FDCWD - 1) // AT_FDCWD as an argument
	maxAttributeBytes = 64 << 10
)

// arguments is the broker's only copy of a call's arguments.
type arguments struct {
	execute func(*call) error
	// path is the file that the call changes, and source the old name in a rename or link. Both are absolute.
	path, source string
	flags        int
	mode         uint32
	length       int64
	// setsMode is set for the chmod family.
	setsMode bool
	// text is the target of a symbolic link, or the name of the extended attribute that gets value.
	text           string
	value          []byte
	attributeFlags int
	// mustEmulate is set where Landlock does not cover the call, so that it must never continue in the kernel.
	mustEmulate bool
}

// decode fills in c.arguments. The error is the reply.
func (c *call) decode() error {
	number, args := normalizeCall(c.number, c.args)
	err := c.decodeArguments(number, args)
	switch {
	case err != nil && c.mustEmulate:
		return err
	case err != nil || c.path == "/dev/null" && !c.mustEmulate:
		return errContinue
	case !c.listener.isWaiting(c.id):
		return unix.ESRCH
	}
	return nil
}

func (c *call) decodeArguments(number int32, args [6]uint64) (err error) {
	readPath := func(dir, address uint64, flags int) string {
		if err != nil {
			return ""
		}
		var path string
		path, err = c.readPath(int(int32(dir)), address, flags&unix.AT_EMPTY_PATH != 0)
		return path
	}
	switch number {
	case unix.SYS_OPENAT:
		c.arguments = arguments{execute: (*call).open, flags: int(int32(args[2])), mode: uint32(args[3])}
		// Before Landlock ABI 3, O_TRUNC needs no right unless the file is opened for writing.
		c.mustEmulate = !c.opensForWriting() && (c.flags&unix.O_TRUNC != 0 || c.broker.rules.Load().BrokersReads)
		c.path = readPath(args[0], args[1], 0)
	case unix.SYS_MKDIRAT:
		c.arguments = arguments{execute: (*call).makeDirectory, mode: uint32(args[2])}
		c.path = readPath(args[0], args[1], 0)
	case unix.SYS_MKNODAT:
		c.arguments = arguments{execute: (*call).makeNode, mode: uint32(args[2])}
		c.path = readPath(args[0], args[1], 0)
	case unix.SYS_UNLINKAT:
		c.arguments = arguments{execute: (*call).unlink, flags: int(int32(args[2]))}
		c.path = readPath(args[0], args[1], 0)
	case unix.SYS_SYMLINKAT:
		c.arguments = arguments{execute: (*call).makeSymlink}
		c.text, err = c.readString(args[0])
		c.path = readPath(args[1], args[2], 0)
	case unix.SYS_RENAMEAT2:
		c.arguments = arguments{execute: (*call).rename, flags: int(int32(args[4]))}
		c.source = readPath(args[0], args[1], 0)
		c.path = readPath(args[2], args[3], 0)
	case unix.SYS_LINKAT:
		c.arguments = arguments{execute: (*call).link, flags: int(int32(args[4]))}
		c.source = readPath(args[0], args[1], c.flags)
		c.path = readPath(args[2], args[3], 0)
	case unix.SYS_UTIMENSAT:
		c.arguments = arguments{execute: (*call).checkTimestampChange, flags: int(int32(args[3]))}
		c.path = readPath(args[0], args[1], c.flags)
	case unix.SYS_TRUNCATE:
		c.arguments = arguments{execute: (*call).truncate, length: int64(args[1]), mustEmulate: true}
		c.path = readPath(currentDir, args[0], 0)
	case unix.SYS_FCHMOD:
		c.arguments = arguments{execute: (*call).changeMode, setsMode: true, mode: uint32(args[1]), mustEmulate: true, path: formatCallerFDPath(int(int32(args[0])))}
	case unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2:
		c.arguments = arguments{execute: (*call).changeMode, setsMode: true, mode: uint32(args[2]), mustEmulate: true}
		if number == unix.SYS_FCHMODAT2 {
			c.flags = int(int32(args[3]))
		}
		c.path = readPath(args[0], args[1], c.flags)
	case unix.SYS_FSETXATTR:
		err = c.decodeAttribute(args)
		c.path = formatCallerFDPath(int(int32(args[0])))
	case unix.SYS_SETXATTR, unix.SYS_LSETXATTR:
		err = c.decodeAttribute(args)
		if number == unix.SYS_LSETXATTR {
			c.flags = unix.AT_SYMLINK_NOFOLLOW
		}
		c.path = readPath(currentDir, args[0], 0)
	default:
		c.mustEmulate = true
		err = unix.ENOSYS
	}
	return err
}

// decodeAttribute handles the setxattr family, because setting an ACL changes a file's mode.
func (c *call) decodeAttribute(args [6]uint64) (err error) {
	c.arguments = arguments{execute: (*call).setAttribute, attributeFlags: int(int32(args[4])), mustEmulate: true}
	if args[3] > maxAttributeBytes {
		return unix.E2BIG
	}
	c.text, err = c.readString(args[1])
	if err != nil {
		return err
	}
	c.value = make([]byte, args[3])
	return c.readMemory(args[2], c.value)
}

func (a *arguments) opensForWriting() bool {
	accessMode := a.flags & unix.O_ACCMODE
	return accessMode == unix.O_WRONLY || accessMode == unix.O_RDWR
}

const callerFDPrefix = "/proc/self/fd/"

func formatCallerFDPath(fd int) string { return callerFDPrefix + strconv.Itoa(fd) }

// readPath returns a path argument as an absolute path. The directory's name is only a hint:
// whatever the result is, the broker evaluates and changes the same file.
func (c *call) readPath(dir int, address uint64, allowsEmpty bool) (string, error) {
	path, err := c.readString(address)
	switch {
	case err != nil || strings.HasPrefix(path, "/"):
		return path, err
	case path == "" && !allowsEmpty:
		return "", unix.ENOENT
	case path == "" && dir != unix.AT_FDCWD:
		c.flags = c.flags&^unix.AT_SYMLINK_NOFOLLOW | unix.AT_SYMLINK_FOLLOW
		return formatCallerFDPath(dir), nil
	}
	link := "cwd"
	if dir != unix.AT_FDCWD {
		link = "fd/" + strconv.Itoa(dir)
	}
	base, err := c.readCallerLink(link)
	if errors.Is(err, unix.EACCES) && dir != unix.AT_FDCWD {
		base, err = c.readDescriptorPath(dir)
	}
	switch {
	case err != nil && dir != unix.AT_FDCWD:
		return "", unix.EBADF
	case err != nil:
		return "", err
	case !strings.HasPrefix(base, "/"):
		return "", unix.ENOTDIR
	}
	return joinPath(base, path), nil
}

// joinPath appends relative to realDir. It removes only the leading "." and "..", which follow no symbolic link.
func joinPath(realDir, relative string) string {
	realDir = strings.TrimSuffix(realDir, "/")
	for {
		first, rest, _ := strings.Cut(relative, "/")
		switch {
		case rest == "":
			return realDir + "/" + relative
		case first == "..":
			realDir = realDir[:max(0, strings.LastIndexByte(realDir, '/'))]
		case first != "." && first != "":
			return realDir + "/" + relative
		}
		relative = rest
	}
}

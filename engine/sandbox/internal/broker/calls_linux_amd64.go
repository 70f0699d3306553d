package broker

import "golang.org/x/sys/unix"

// normalizeCall rewrites a call in its most general form.
func normalizeCall(number int32, a [6]uint64) (int32, [6]uint64) {
	switch number {
	case unix.SYS_OPEN:
		return unix.SYS_OPENAT, [6]uint64{currentDir, a[0], a[1], a[2]}
	case unix.SYS_CREAT:
		return unix.SYS_OPENAT, [6]uint64{currentDir, a[0], unix.O_CREAT | unix.O_WRONLY | unix.O_TRUNC, a[1]}
	case unix.SYS_MKDIR:
		return unix.SYS_MKDIRAT, [6]uint64{currentDir, a[0], a[1]}
	case unix.SYS_MKNOD:
		return unix.SYS_MKNODAT, [6]uint64{currentDir, a[0], a[1], a[2]}
	case unix.SYS_UNLINK:
		return unix.SYS_UNLINKAT, [6]uint64{currentDir, a[0]}
	case unix.SYS_RMDIR:
		return unix.SYS_UNLINKAT, [6]uint64{currentDir, a[0], unix.AT_REMOVEDIR}
	case unix.SYS_SYMLINK:
		return unix.SYS_SYMLINKAT, [6]uint64{a[0], currentDir, a[1]}
	case unix.SYS_RENAME:
		return unix.SYS_RENAMEAT2, [6]uint64{currentDir, a[0], currentDir, a[1]}
	case unix.SYS_RENAMEAT:
		return unix.SYS_RENAMEAT2, [6]uint64{a[0], a[1], a[2], a[3]}
	case unix.SYS_LINK:
		return unix.SYS_LINKAT, [6]uint64{currentDir, a[0], currentDir, a[1]}
	case unix.SYS_CHMOD:
		return unix.SYS_FCHMODAT, [6]uint64{currentDir, a[0], a[1]}
	}
	return number, a
}

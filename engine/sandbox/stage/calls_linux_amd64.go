package stage

import "golang.org/x/sys/unix"

// The calls that newer architectures have only in their *at forms.
var (
	legacyOpenCalls  = []uint32{unix.SYS_OPEN}
	legacyWriteCalls = []uint32{
		unix.SYS_CREAT, unix.SYS_MKDIR, unix.SYS_MKNOD, unix.SYS_UNLINK, unix.SYS_RMDIR, unix.SYS_SYMLINK, unix.SYS_RENAME, unix.SYS_LINK, unix.SYS_CHMOD,
	}
)

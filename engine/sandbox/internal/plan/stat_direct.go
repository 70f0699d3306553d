//go:build linux && (amd64 || arm64)

package plan

import (
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// lstatAt keeps the name on the stack. Copying each to the heap, as Fstatat does, made a search a fifth slower.
func lstatAt(dir int, name string, stat *unix.Stat_t) error {
	var terminated [256]byte
	if copy(terminated[:], name) == len(terminated) {
		return unix.Fstatat(dir, name, stat, unix.AT_SYMLINK_NOFOLLOW)
	}
	_, _, errno := unix.Syscall6(unix.SYS_NEWFSTATAT, uintptr(dir), uintptr(unsafe.Pointer(&terminated)), uintptr(unsafe.Pointer(stat)), unix.AT_SYMLINK_NOFOLLOW, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

// changeDirectoryMode follows no link. It avoids fchmodat with AT_SYMLINK_NOFOLLOW, which needs Linux 6.6.
func changeDirectoryMode(dir int, name string, mode uint32) error {
	fd, err := unix.Openat(dir, name, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	return unix.Chmod("/proc/self/fd/"+strconv.Itoa(fd), mode)
}

//go:build unix && !(linux && (amd64 || arm64))

package plan

import "golang.org/x/sys/unix"

func lstatAt(dir int, name string, stat *unix.Stat_t) error {
	return unix.Fstatat(dir, name, stat, unix.AT_SYMLINK_NOFOLLOW)
}

func changeDirectoryMode(dir int, name string, mode uint32) error {
	return unix.Fchmodat(dir, name, mode, unix.AT_SYMLINK_NOFOLLOW)
}

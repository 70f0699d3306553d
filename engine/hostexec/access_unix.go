//go:build unix

package hostexec

import (
	"os"

	"golang.org/x/sys/unix"
)

// canModify reports whether this user can write path, or owns it and so can change its mode.
func canModify(path string) bool {
	var stat unix.Stat_t
	return unix.Stat(path, &stat) != nil || int(stat.Uid) == os.Geteuid() || unix.Access(path, unix.W_OK) == nil
}

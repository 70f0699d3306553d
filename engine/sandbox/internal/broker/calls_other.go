//go:build linux && !amd64

package broker

import "golang.org/x/sys/unix"

// normalizeCall rewrites a call in its most general form.
func normalizeCall(number int32, a [6]uint64) (int32, [6]uint64) {
	if number == unix.SYS_RENAMEAT {
		return unix.SYS_RENAMEAT2, [6]uint64{a[0], a[1], a[2], a[3]}
	}
	return number, a
}

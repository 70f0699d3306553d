//go:build unix

package runner

import "golang.org/x/sys/unix"

func isWritableByUser(path string) bool { return unix.Access(path, unix.W_OK) == nil }

//go:build !linux

package control

import "net"

// CheckPeer leaves it to the folder's mode and the sandbox's profile to keep others out.
func CheckPeer(*net.UnixConn) error { return nil }

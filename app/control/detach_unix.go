//go:build unix

package control

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func newSessionAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// SignalReady tells the process that started this detached one that it is serving.
func SignalReady() {
	if null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
		_ = unix.Dup2(int(null.Fd()), int(os.Stderr.Fd()))
		_ = null.Close()
	}
}

package control

import (
	"os"
	"syscall"
)

func newSessionAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP, HideWindow: true}
}

// SignalReady tells the process that started this detached one that it is serving.
func SignalReady() { _ = os.Stderr.Close() }

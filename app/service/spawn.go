package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"paddock/app/control"
	"paddock/engine/hostexec"
	"paddock/engine/paths"
)

// Program finds the paddock command: this program, or the one beside the tray.
func Program() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if !strings.HasPrefix(filepath.Base(self), "paddock-tray") {
		return self, nil
	}
	path, err := exec.LookPath(filepath.Join(filepath.Dir(self), "paddock"))
	if err != nil {
		if path, err = hostexec.Find("paddock"); err != nil {
			return "", fmt.Errorf("the paddock command is neither beside %s nor on PATH: install the two together", self)
		}
	}
	return path, nil
}

// Spawn starts a background service and waits until it, or a rival, answers.
func Spawn(dirs paths.Dirs, role control.Role) error {
	program, err := Program()
	if err != nil {
		return err
	}
	cmd := control.NewDetachedCommand(program, "serve", "--background")
	if role == control.Heir {
		cmd.Args = append(cmd.Args, "--heir")
	}
	// It closes its standard error once it is serving.
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	giveUp := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
	complaint, _ := io.ReadAll(stderr)
	giveUp.Stop()
	go func() { _ = cmd.Wait() }()
	if len(complaint) > 0 {
		return errors.New(strings.TrimPrefix(strings.TrimSpace(string(complaint)), "paddock: "))
	}
	_, err = control.Call(context.Background(), dirs, control.Request{Op: control.OpState})
	return err
}

// standby starts a background service if this process dies without a word, so
// that a crash strands no session. It is a shell because that costs almost no memory.
type standby struct{ word io.WriteCloser }

func startStandby() *standby {
	program, err := Program()
	if err != nil {
		return nil
	}
	cmd := control.NewDetachedCommand("/bin/sh", "-c", `read -r word || exec "$0" serve --background`, program)
	word, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return nil
	}
	go func() { _ = cmd.Wait() }()
	return &standby{word}
}

func (s *standby) dismiss() {
	if s != nil {
		_, _ = io.WriteString(s.word, "\n")
	}
}

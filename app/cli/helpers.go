package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"paddock/app/control"
	"paddock/app/hook"
	"paddock/app/prefix"
	"paddock/app/supervisor"
	"paddock/engine/paths"
	"paddock/engine/plaintext"
	"paddock/engine/settings"
)

// statusBlockTool is the exit status with which a hook blocks a tool call.
const statusBlockTool = 2

// runHelper runs the parts of paddock that Claude Code starts for each command. They skip the
// construction of the command tree. isHelper is false for any other invocation.
func runHelper(program string, args []string) (status int, isHelper bool) {
	var err error
	switch {
	case filepath.Base(program) == settings.PrefixProgramName:
		status, err = prefix.Run(args)
	case len(args) == 1 && args[0] == "hook":
		if err = hook.Run(os.Stdin, os.Stdout); err != nil {
			status = statusBlockTool
		}
	case len(args) == 2 && args[0] == supervisor.SessionFlag:
		if err = superviseSession(args[1]); err != nil {
			status = 1
		}
	default:
		return 0, false
	}
	if err != nil {
		warn(err.Error())
	}
	return status, true
}

func superviseSession(pidText string) error {
	dirs, err := paths.FromEnv()
	if err != nil {
		return err
	}
	pid, err := strconv.Atoi(pidText)
	if err != nil {
		return err
	}
	return supervisor.SuperviseSession(dirs, pid, control.SignalReady)
}

func warn(text string) { fmt.Fprintln(os.Stderr, "paddock:", plaintext.Block(text)) }

package control

import (
	"os"
	"os/exec"
	"path/filepath"
)

// NewDetachedCommand returns a command that outlives its caller: it has its own session, and starts in the root directory.
func NewDetachedCommand(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = string(filepath.Separator)
	cmd.SysProcAttr = newSessionAttributes()
	if dir := os.Getenv("CLAUDE_CONFIG_DIR"); dir != "" {
		dir, _ = filepath.Abs(dir)
		cmd.Env = append(os.Environ(), "CLAUDE_CONFIG_DIR="+dir)
	}
	return cmd
}

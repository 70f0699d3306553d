package bench

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"paddock/app/e2e/testbed"
	"paddock/engine/attach"
)

func BenchmarkHook(b *testing.B) {
	u := testbed.NewUser(b)
	u.Write("main.go", "package main\n\nfunc main() {}\n")
	u.OK("go", "build", "-ldflags=-s -w", "-o", "empty", "main.go")
	addRealisticHome(u)
	u.OK("paddock", "on", "--auto-allow")
	defer stopService(u)
	b.Chdir(u.Project) // the hook takes this process for Claude Code
	u.Env = append(u.Env, fmt.Sprint("CLAUDE_PID=", os.Getpid()), "CLAUDE_CODE_SHELL_PREFIX="+attach.GetPrefixPath(u.Dirs))
	for tool, input := range map[string]string{"Bash": `{"command":"npm test"}`, "Read": `{"file_path":"` + u.Path("main.go") + `"}`} {
		withEvent := func(name string, args ...string) func() *exec.Cmd {
			return func() *exec.Cmd {
				cmd := u.Command(name, args...)
				cmd.Stdin = strings.NewReader(`{"hook_event_name":"PreToolUse","session_id":"s","tool_name":"` + tool + `","tool_input":` + input + `}`)
				return cmd
			}
		}
		compare(b, "The hook before a "+tool+" call", "ms", "at most 3x an empty Go program", 200,
			timed(b, "paddock hook", withEvent("paddock", "hook")), timed(b, "empty Go program", withEvent(u.Path("empty"))))
	}
}

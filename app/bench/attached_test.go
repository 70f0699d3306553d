package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"paddock/app/actions"
	"paddock/app/e2e/testbed"
	"paddock/engine/paths"
)

// addPastSessions gives u the transcripts and task output of count sessions, four in each project.
func addPastSessions(u *testbed.User, count int) {
	for n := range count {
		project := paths.Encode(fmt.Sprint("/work/project", n/4))
		if n%4 == 0 {
			project = paths.Encode(u.Project)
		}
		id := fmt.Sprintf("%08x-0000-4000-8000-000000000000", n)
		u.Write(filepath.Join(u.Dirs.Claude, "projects", project, id+".jsonl"), "{}\n")
		u.Write(filepath.Join(u.Dirs.Claude, "projects", project, "memory", "MEMORY.md"), "a note")
		u.Write(filepath.Join(u.Dirs.ClaudeTemp, project, id, "tasks", "a.output"), "output")
	}
}

// addRealisticHome gives u the credentials, start-up files and ordinary entries of a developer's home.
func addRealisticHome(u *testbed.User) {
	for _, name := range []string{
		".ssh/id", ".gnupg/key", ".aws/config", ".kube/config", ".docker/config.json", ".config/gh/hosts.yml", ".mozilla/profile", ".local/share/keyrings/login",
		".config/google-chrome/Cookies", ".bash_history", ".bashrc", ".profile", ".npmrc", ".netrc", ".gitconfig", ".viminfo", "Documents/a", "Downloads/a",
	} {
		u.Write("~/"+name, "")
	}
	for n := range 40 {
		u.Write(fmt.Sprintf("~/.config/program%d/settings", n), "")
		u.Write(fmt.Sprintf("~/code/other%d/README", n), "")
	}
}

func stopService(u *testbed.User) {
	if state, err := (actions.User{Dirs: u.Dirs}).State(); err == nil && state.PID != 0 {
		if process, err := os.FindProcess(state.PID); err == nil {
			_ = process.Signal(syscall.SIGTERM)
		}
	}
}

// BenchmarkToggle times the real client from one command to the next, so that every hook and the prefix are included.
func BenchmarkToggle(b *testing.B) {
	const commandCount, rounds = 30, 7
	for _, sessionCount := range []int{0, 1200} {
		newClient := func(name string, configure func(*testbed.User)) contender {
			u := testbed.NewUser(b)
			addRealisticHome(u)
			addPastSessions(u, sessionCount)
			for n := range 200 {
				u.Write(fmt.Sprintf("src/package%d/main.go", n), "package main\n")
			}
			u.OK("git", "init", "-q")
			configure(u)
			return contender{name, func() float64 {
				model := u.NewModel(slices.Repeat([]testbed.ToolCall{testbed.Bash("date +%s%N")}, commandCount+2)...)
				u.OK("claude", testbed.ClaudeArgs()...)
				var first, last time.Duration
				_, err := fmt.Sscan(model.Result(1)+" "+model.Result(commandCount+1), &first, &last)
				testbed.Must(b, err)
				return milliseconds(last-first) / commandCount
			}}
		}
		medians := compare(b, fmt.Sprintf("A command of Claude Code, with %d past sessions", sessionCount), "ms", "below", rounds,
			newClient("the toggle", func(u *testbed.User) {
				u.OK("paddock", "on", "--auto-allow")
				b.Cleanup(func() { stopService(u) })
			}),
			newClient("Claude Code's own sandbox", func(u *testbed.User) {
				u.Write("~/.claude/settings.json", `{"sandbox": {"enabled": true, "failIfUnavailable": true, "autoAllowBashIfSandboxed": true}}`)
			}),
			newClient("no sandbox", func(*testbed.User) {}))
		toggle := medians[0] - medians[2]
		builtin := medians[1] - medians[2]
		fmt.Printf("  the toggle adds %.1f ms, which is %.2f of the %.1f ms that Claude Code's own adds (target: at most 0.25)\n", toggle, toggle/builtin, builtin)
	}
}

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"paddock/app/e2e/testbed"
	"paddock/engine/approval"
	"paddock/engine/attach"
	"paddock/engine/paths"
)

const userSettings = "~/.claude/settings.json"

const everydaySettings = `{
  "model": "opus",
  "sandbox": {
    "network": {
      "allowedDomains": [
        "allowed.test"
      ]
    }
  }
}
`

// attachedUser drives the toggle and its proxy from the command line.
type attachedUser struct{ *testbed.User }

type reportedStatus struct {
	attach.Status
	PID int
}

func newAttachedUser(t *testing.T) attachedUser {
	u := attachedUser{testbed.NewUser(t)}
	t.Cleanup(func() {
		// A background service is nobody's child, so it has to be asked to leave.
		var status reportedStatus
		output, _ := u.Command("paddock", "status", "--json").Output()
		if json.Unmarshal(output, &status) == nil && status.PID != 0 {
			u.signal(status.PID, syscall.SIGTERM)
			testbed.Eventually(t, "the service to end", func() bool { return !running(status.PID) })
		}
	})
	return u
}

// replaceProgram makes script the program name on PATH. Paddock prefers a program in
// a system directory, so ~/.local/bin, with links to all the others, replaces /usr/bin.
func (u attachedUser) replaceProgram(name, script string) {
	u.T.Helper()
	u.OK("sh", "-ec", "mkdir -p ~/.local/bin; ln -sf /usr/bin/* ~/.local/bin; rm -f ~/.local/bin/"+name)
	u.Write("~/.local/bin/"+name, script)
	testbed.Must(u.T, os.Chmod(u.Path("~/.local/bin/"+name), 0o755))
	searchPath := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return paths.Real(dir) == "/usr/bin" })
	u.Env = append(u.Env, "PATH="+strings.Join(searchPath, ":")+":"+u.Path("~/.local/bin"))
}

// wrapBubblewrap runs the bash commands in prelude before each start of bwrap.
func (u attachedUser) wrapBubblewrap(prelude string) {
	const marker = "~/.cache/paddock/wrapper-ran"
	u.OK("mkdir", "-p", filepath.Dir(u.Path(marker)))
	u.replaceProgram("bwrap", "#!/bin/bash\n: >"+u.Path(marker)+"\n"+prelude+"\n"+`exec /usr/bin/bwrap "$@"`)
	u.T.Cleanup(func() {
		if !u.Exists(marker) {
			u.T.Error("Paddock did not use the wrapper of bwrap")
		}
	})
}

// breakOwnSandbox makes bubblewrap fail for Paddock alone, so that the toggle falls back to Claude Code's own sandbox.
func (u attachedUser) breakOwnSandbox() {
	u.wrapBubblewrap("case $* in *--paddock-stage) echo 'bwrap: unsupported here' >&2; exit 1; esac")
}

func (u attachedUser) signal(pid int, signal syscall.Signal) {
	if process, err := os.FindProcess(pid); err == nil {
		_ = process.Signal(signal)
	}
}

func running(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func (u attachedUser) status() (status reportedStatus) {
	u.T.Helper()
	testbed.Must(u.T, json.Unmarshal([]byte(u.Run("paddock", "status", "--json").Stdout), &status))
	return status
}

func (u attachedUser) prompts() (prompts []approval.Prompt) {
	u.T.Helper()
	testbed.Must(u.T, json.Unmarshal([]byte(u.OK("paddock", "pending", "--json")), &prompts))
	return prompts
}

func (u attachedUser) awaitPrompt(host string) (found approval.Prompt) {
	u.T.Helper()
	testbed.Eventually(u.T, "a prompt for "+host, func() bool {
		for _, found = range u.prompts() {
			if found.Host == host {
				return true
			}
		}
		return false
	})
	return found
}

func (u attachedUser) serve() *testbed.Process {
	u.T.Helper()
	p := u.Start("paddock", "serve")
	u.T.Cleanup(func() {
		if p.Running() {
			u.signal(p.Process.Pid, syscall.SIGTERM)
			p.Wait()
		}
	})
	testbed.Eventually(u.T, "the service", func() bool { return strings.Contains(p.Output(), "Serving") || !p.Running() })
	return p
}

// curl fetches through the attached port, as a client of no known session.
func (u attachedUser) curl(url string, args ...string) *testbed.Process {
	u.T.Helper()
	return u.Start("curl", append([]string{"-sS", "--proxy", fmt.Sprint("127.0.0.1:", u.status().Port), url}, args...)...)
}

func (u attachedUser) fails(want string, args ...string) {
	u.T.Helper()
	r := u.Run("paddock", args...)
	if r.Status == 0 {
		u.T.Errorf("paddock %q succeeded: %v", args, r)
	}
	testbed.Contains(u.T, r.Stderr, want)
}

// shellSession is a shell that Paddock takes for a running Claude Code session.
type shellSession struct {
	*testbed.Process
	user  attachedUser
	input *os.File
	steps int
}

func (u attachedUser) startSession(cwd string) *shellSession {
	u.T.Helper()
	testbed.Must(u.T, os.MkdirAll(u.Path(cwd), 0o755))
	read, write, err := os.Pipe()
	testbed.Must(u.T, err)
	defer read.Close()
	cmd := u.Command("sh")
	cmd.Stdin = read
	s := &shellSession{Process: u.StartCommand(cmd), user: u, input: write}
	u.T.Cleanup(func() { _ = write.Close() })
	pid := s.Process.Process.Pid
	started := strings.Fields(u.Read(fmt.Sprintf("/proc/%d/stat", pid)))[21]
	u.Write(fmt.Sprintf("~/.claude/sessions/%d.json", pid),
		fmt.Sprintf(`{"pid":%d,"sessionId":"session-%d","cwd":%q,"procStart":%q}`, pid, pid, u.Path(cwd), started))
	return s
}

// curl starts a fetch through port, and returns a function that waits for its output.
func (s *shellSession) curl(port int, url string) func() string {
	s.steps++
	from, end := len(s.Output()), fmt.Sprintf("<end %d>", s.steps)
	_, err := fmt.Fprintf(s.input, "curl -sS --proxy 127.0.0.1:%d %s 2>&1; echo '%s'\n", port, url, end)
	testbed.Must(s.user.T, err)
	return func() string {
		testbed.Eventually(s.user.T, "curl to end", func() bool { return strings.Contains(s.Output(), end) })
		return s.Output()[from:]
	}
}

func (s *shellSession) end() {
	_ = s.input.Close()
	s.Wait()
}

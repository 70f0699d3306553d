//go:build linux

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"paddock/app/e2e/testbed"
)

func findFreePort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// startServer runs a web server on port 8000 in a new sandbox, and returns the sandbox's ID.
func (u fencedUser) startServer(flags ...string) (*testbed.Process, string) {
	u.T.Helper()
	run := u.Start("paddock", append(append([]string{"run"}, flags...), "--", "sh", "-c", "echo shared > /tmp/note; exec "+buildServerCommand(8000))...)
	var id string
	testbed.Eventually(u.T, "the server's port", func() bool {
		for _, sandbox := range u.listSandboxes() {
			if sandbox.PID == run.Process.Pid && len(sandbox.Ports) > 0 && sandbox.Ports[0].Listening {
				id = sandbox.ID
			}
		}
		return id != ""
	})
	return run, id
}

func TestPsExecAndPublishReachARunningSandbox(t *testing.T) {
	u := newToggleUser(t, "{}")
	u.Write("sub/page", "served inside")
	testbed.Contains(t, u.OK("paddock", "ps", "--json"), "[]")
	u.fails("no sandbox is running", "publish", "8000")
	run, id := u.startServer()
	testbed.Contains(t, u.OK("paddock", "ps"), id, u.Project, "8000", "sh -c")

	exec := u.Command("paddock", "exec", id[:4], "--", "sh", "-c", "pwd; cat /tmp/note -; curl -s 127.0.0.1:8000/sub/page; echo error >&2; "+confinementProbe+"; exit 3")
	exec.Dir = u.Path("sub")
	exec.Stdin = strings.NewReader("input\n")
	if result := u.StartCommand(exec).Wait(); result != (testbed.Result{Status: 3, Stdout: u.Path("sub") + "\nshared\ninput\nserved insideconfined\n", Stderr: "error\n"}) {
		t.Error(result)
	}
	if result := u.Run("paddock", "exec", id, "--", "no-such-program"); result.Status != 127 {
		t.Error(result)
	}
	u.fails("no running sandbox has the ID", "exec", "zz", "--", "true")
	testbed.Contains(t, u.outside("paddock exec "+id+" -- yes | head -1"), "y")

	sleeper := u.Start("paddock", "exec", id, "--", "sh", "-c", "touch started; sleep 600")
	testbed.Eventually(t, "the command to start", func() bool { return u.Exists("started") })
	testbed.Must(t, sleeper.Process.Kill())
	testbed.Eventually(t, "it to end with its client", func() bool { return u.Run("paddock", "exec", id, "--", "pgrep", "sleep").Status == 1 })

	hostPort := findFreePort(t)
	url := fmt.Sprintf("http://127.0.0.1:%d/sub/page", hostPort)
	if u.Run("curl", "-s", url).Status == 0 {
		t.Error("the port was reachable before it was published")
	}
	testbed.Contains(t, u.OK("paddock", "publish", fmt.Sprint(hostPort, ":8000")), fmt.Sprint("127.0.0.1:", hostPort))
	testbed.Contains(t, u.OK("curl", "-s", url), "served inside")
	u.fails("stop what uses it", "publish", fmt.Sprint(hostPort, ":9000"))
	u.fails("is not a port", "publish", "80:70000")

	otherPort := findFreePort(t)
	u.startServer("--publish", fmt.Sprint(otherPort, ":8000"))
	testbed.Contains(t, u.OK("curl", "-s", fmt.Sprintf("127.0.0.1:%d/sub/page", otherPort)), "served inside")
	u.fails("--sandbox ID", "publish", "8000")
	testbed.Contains(t, u.OK("paddock", "status"), "2 sandboxes")

	u.signal(run.Process.Pid, syscall.SIGKILL)
	run.Wait()
	if sandboxes := u.listSandboxes(); len(sandboxes) != 1 || u.Run("curl", "-s", url).Status == 0 {
		t.Errorf("after the first run was killed: %+v", sandboxes)
	}
}

func TestExecGivesAShellWithJobControl(t *testing.T) {
	u := newToggleUser(t, "{}")
	_, id := u.startServer()
	shell := u.Command("paddock", "exec", id)
	terminal, err := pty.StartWithSize(shell, &pty.Winsize{Rows: 31, Cols: 97})
	testbed.Must(t, err)
	defer terminal.Close()
	go func() { _, _ = io.Copy(io.Discard, terminal) }()
	fmt.Fprint(terminal, "stty size > size; tty >> size; sh -c 'touch started; exec sleep 600'\n")
	testbed.Eventually(t, "the command to start", func() bool { return u.Exists("started") })
	fmt.Fprint(terminal, "\x1a")
	testbed.Eventually(t, "Ctrl-Z to stop it", func() bool {
		fmt.Fprint(terminal, "jobs > jobs.new; mv jobs.new jobs\n")
		return u.Exists("jobs") && strings.Contains(u.Read("jobs"), "Stopped")
	})
	fmt.Fprint(terminal, "kill -9 %1; wait; exit 5\nexit 5\n")
	_ = shell.Wait()
	testbed.Contains(t, u.Read("size"), "31 97", "/dev/pts/")
	if status := shell.ProcessState.ExitCode(); status != 5 {
		t.Errorf("status %d", status)
	}
}

func TestAllowingALoopbackPortAppliesToARunningCommand(t *testing.T) {
	u := newToggleUser(t, "{}")
	database := testbed.Serve(t, "127.0.0.1:0", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "rows") }), nil)
	_, id := u.startServer()
	query := func() string { return u.Run("paddock", "exec", id, "--", "curl", "-s", database.URL).Stdout }
	before := query()
	u.OK("paddock", "allow", database.Listener.Addr().String())
	allowed := query()
	u.OK("paddock", "revoke", database.Listener.Addr().String())
	if revoked := query(); before != "" || allowed != "rows" || revoked != "" {
		t.Errorf("before %q, allowed %q, revoked %q", before, allowed, revoked)
	}
}

func TestRunFlagsOpenPathsForOneRun(t *testing.T) {
	u := newToggleUser(t, `{"sandbox": {"filesystem": {"denyWrite": ["~/locked"]}}}`)
	u.Write("~/out/.keep", "")
	u.Write("~/locked/.keep", "")
	u.Write("~/.aws/config", canary)
	u.Write("~/.kube/config", canary)
	const script = "cat ~/.aws/config; touch ~/out/new ~/.kube/new"
	if result := u.inside(script); result.Stdout != "" || u.Exists("~/out/new") {
		t.Error(result)
	}
	output := u.OK("paddock", "run", "--allow-read", "~/.aws", "--allow-write", "../../out", "--allow-write", u.Path("~/.kube"), "--", "sh", "-c", script)
	if output != canary || !u.Exists("~/out/new") || !u.Exists("~/.kube/new") {
		t.Errorf("output %q", output)
	}
	for path, expected := range map[string]string{"~/locked": `denied by "~/locked"`, "~/missing": "does not exist", "~/.cache/paddock": "no setting opens it", userSettings: "no setting opens it"} {
		u.fails(expected, "run", "--allow-write", path, "--", "true")
	}
}

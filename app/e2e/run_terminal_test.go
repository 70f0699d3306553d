//go:build unix

package e2e

import (
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"paddock/app/e2e/testbed"
)

// shellWindow is a terminal with a user's interactive shell in it.
type shellWindow struct {
	t      *testing.T
	tty    *os.File
	mu     sync.Mutex
	unread string
}

func (u fencedUser) openShell(t *testing.T) *shellWindow {
	cmd := u.Command("bash", "--norc", "-i")
	cmd.Env = append(cmd.Env, "PS1=ready> ")
	tty, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 200})
	testbed.Must(t, err)
	w := &shellWindow{t: t, tty: tty}
	t.Cleanup(func() {
		_, _ = tty.Close(), cmd.Process.Kill()
		if _ = cmd.Wait(); t.Failed() {
			t.Logf("still on the screen: %q", w.unread)
		}
	})
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, err := tty.Read(buffer)
			if err != nil {
				return
			}
			w.mu.Lock()
			w.unread += string(buffer[:n])
			w.mu.Unlock()
		}
	}()
	w.send("", "ready> ")
	return w
}

// send types keys, and waits for each of want in turn. It returns what came before the last.
func (w *shellWindow) send(keys string, want ...string) (skipped string) {
	w.t.Helper()
	_, _ = w.tty.WriteString(keys)
	for _, text := range want {
		testbed.Eventually(w.t, text+" after "+keys, func() bool {
			w.mu.Lock()
			defer w.mu.Unlock()
			before, after, found := strings.Cut(w.unread, text)
			if found {
				skipped, w.unread = before, after
			}
			return found
		})
	}
	return skipped
}

const ctrlC, ctrlD, ctrlZ = "\x03", "\x04", "\x1a"

func TestTheTerminalBehavesAsOutside(t *testing.T) {
	u := newFencedUser(t)
	w := u.openShell(t)
	u.Write("echoes", `echo started; while read line; do echo "got $line"; done`)
	u.Write("waits", `trap 'stty size </dev/tty' WINCH; trap 'echo caught; exit 7' INT; echo started; while :; do sleep 0.05; done`)

	t.Log("Ctrl-C reaches a handler, and ends a loop of runs")
	w.send("paddock run -- sh waits; echo status $?\n", "started")
	testbed.Must(t, pty.Setsize(w.tty, &pty.Winsize{Rows: 31, Cols: 201}))
	w.send("", "31 201")
	w.send(ctrlC, "caught", "status 7")
	w.send("for i in 1 2 3; do paddock run -- sh echoes; done\n", "started")
	if strings.Contains(w.send(ctrlC, "ready> "), "started") {
		t.Error("the loop went on")
	}

	t.Log("Ctrl-Z and fg, alone and in a pipeline")
	for _, tail := range []string{"", " | cat"} {
		w.send("paddock run -- sh echoes"+tail+"\n", "started")
		w.send("one\n", "got one")
		w.send(ctrlZ, "Stopped", "ready> ")
		w.send("echo $((6*7))\n", "42")
		w.send("fg\n", "echoes")
		w.send("two\n", "got two")
		w.send(ctrlD, "ready> ")
	}

	t.Log("a program that never reads leaves the terminal to the pager beside it")
	w.send("paddock run -- sh waits | (read first; echo $first; read line </dev/tty; echo pager $line; cat)\n", "started")
	w.send("key\n", "pager key")
	w.send(ctrlC, "ready> ")

	t.Log("/dev/tty, a background job, and a program that stops itself")
	w.send("echo | paddock run -- sh -c 'read a </dev/tty; echo tty $a >/dev/tty'\nword\n", "tty word", "ready> ")
	w.send("paddock run -- sh echoes & wait\n", "started", "Stopped", "ready> ")
	w.send("fg\n", "echoes")
	w.send("three\n", "got three")
	w.send(ctrlD, "ready> ")
	w.send("paddock run -- sh -c 'kill -STOP $$; echo $((6*9))'\n", "Stopped", "ready> ")
	w.send("fg\n", "54", "ready> ")

	t.Log("interactive shells have job control")
	for _, shell := range []string{"bash --norc", "sh"} {
		w.send("PS1='inner''> ' paddock run -- "+shell+"; echo status $?\n", "inner> ")
		w.send("sh echoes\n", "started")
		w.send(ctrlZ, "Stopped", "inner> ")
		w.send("fg\n", "echoes")
		w.send("four\n", "got four")
		w.send(ctrlC, "inner> ")
		w.send("exit 3\n", "status 3")
	}

	t.Log("a refusal is explained here too")
	w.send("paddock run -- touch ~/new\n", "outside the writable", "allowWrite")
}

func TestInputCannotBeInjectedIntoTheTerminal(t *testing.T) {
	u := newFencedUser(t)
	u.Write("inject.py", `import fcntl, termios
try:
    for c in b"touch ~/escaped\n":
        fcntl.ioctl(0, termios.TIOCSTI, bytes([c]))
except OSError as e:
    print("errno", e.errno)
print("fin" + "ished")`)
	w := u.openShell(t)
	testbed.Contains(t, w.send("paddock run -- python3 inject.py\n", "finished"), "errno 1\r")
	if w.send("echo $((6*7))\n", "42"); u.Exists("~/escaped") {
		t.Fatal("the injected command ran")
	}
	// Newer kernels may refuse it to everyone, with another error.
	if !strings.Contains(w.send("python3 inject.py\n", "finished"), "errno 5") {
		testbed.Eventually(t, "the same to work outside", func() bool { return u.Exists("~/escaped") })
	}
}

func TestStatusesAndSignalsPassThrough(t *testing.T) {
	u := newFencedUser(t)
	u.Write("plain", "echo x")
	u.outside("echo 'exit 9' >script; chmod +x script")
	for want, args := range map[int][]string{
		0: {"true"}, 42: {"sh", "-c", "exit 42"}, 9: {"./script"}, 143: {"sh", "-c", "kill $$"}, 137: {"sh", "-c", "kill -9 0"},
		125: {}, 126: {"./plain"}, 127: {"no-such-program"},
	} {
		if r := u.Run("paddock", append([]string{"run", "--"}, args...)...); r.Status != want {
			t.Errorf("%q: want %d, got %v", args, want, r)
		}
	}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGUSR1} {
		run := u.Start("paddock", "run", "--", "sh", "-c", "trap 'exit 5' TERM INT HUP USR1; echo started; while :; do sleep 0.05; done")
		testbed.Eventually(t, "the start", func() bool { return strings.Contains(run.Output(), "started") })
		if u.signal(run.Process.Pid, signal); run.Wait().Status != 5 {
			t.Errorf("%v did not reach the command", signal)
		}
	}
	if got := u.outside(`printf 'a\0\377' | paddock run -- cat | od -An -tx1; paddock run -- printf %s "$(printf '\377')" | od -An -tx1
		paddock run -- sh -c 'echo 1; echo 2 >&2; echo 3' 2>&1; paddock run -- yes 2>&1 | head -1`); strings.Join(strings.Fields(got), " ") != "61 00 ff ff 1 2 3 y" {
		t.Errorf("the streams gave %q", got)
	}
}

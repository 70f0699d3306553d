package e2e

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"paddock/app/e2e/testbed"
)

func TestTheKernelsFence(t *testing.T) {
	u := newFencedUser(t)
	spaces := "readlink /proc/self/ns/user /proc/self/ns/mnt /proc/self/ns/pid /proc/self/ns/ipc /proc/self/ns/net"
	outside := u.outside(spaces)
	for _, space := range strings.Fields(u.works(spaces)) {
		if strings.Contains(outside, space) {
			t.Errorf("%s is shared", space)
		}
	}
	testbed.Contains(t, u.works("cat /proc/self/status"), "NoNewPrivs:\t1", "Seccomp:\t2", "CapEff:\t0000000000000000", "CapBnd:\t0000000000000000")
	u.refuses("unshare --user true", fmt.Sprint("kill -0 ", os.Getpid()), "ls /proc/1/fd 2>/dev/null || [ -z \"$PADDOCK_SANDBOX\" ]")

	secret, err := os.Open(u.Path("~/.gitconfig"))
	testbed.Must(t, err)
	defer secret.Close()
	descriptors := func(args ...string) string {
		cmd := u.Command(args[0], args[1:]...)
		cmd.ExtraFiles = []*os.File{secret, nil, nil, nil, nil, nil, secret}
		return strings.Join(strings.Fields(u.StartCommand(cmd).Wait().Stdout), " ")
	}
	if in, out := descriptors("paddock", "run", "--", "ls", "/proc/self/fd"), descriptors("ls", "/proc/self/fd"); in != "0 1 2 3" || !strings.Contains(out, "9") {
		t.Errorf("descriptors inside: %s; outside: %s", in, out)
	}
}

func TestAHostPipeCannotBeWritten(t *testing.T) {
	u := newFencedUser(t)
	u.outside("mkfifo ~/pipe; echo mine >~/notes")
	u.refuses("exec 3<>~/pipe; echo x >&3")
	if r := u.Run("sh", "-c", "paddock run -- sh -c 'cat /dev/stdin >/dev/stdout; echo x >/dev/stdin' <~/notes >~/copy"); u.Read("~/notes") != "mine\n" || u.Read("~/copy") != "mine\n" {
		t.Errorf("a file given to read was written, or not read: %v", r)
	}
}

func greetOn(t *testing.T, path string) {
	listener, err := net.Listen("unix", path)
	testbed.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = conn.Write([]byte("SECRET"))
			_ = conn.Close()
		}
	}()
}

func TestTheHostsUnixSocketsAreRefusedUnlessListed(t *testing.T) {
	onEachKernel(t, func(t *testing.T, u fencedUser) {
		abstract := "paddock-test-" + strings.ReplaceAll(u.Dirs.Home, "/", "")
		for _, path := range []string{u.Path("~/docker.sock"), u.Path("in.sock"), "@" + abstract} {
			greetOn(t, path)
		}
		u.serve()
		docker, control := "socat -u UNIX:$HOME/docker.sock -", "echo '{\"op\":\"state\"}' | socat - UNIX:"+u.Dirs.Runtime+"/*.sock | grep -q pid"
		control = strings.Replace(control, "*.sock", strings.TrimSpace(u.outside("cd "+u.Dirs.Runtime+"; find . -type s")), 1)
		own := "echo own | socat -u - UNIX-LISTEN:/tmp/own & socat -u UNIX-CONNECT:/tmp/own,retry=100,interval=0.05 -"
		u.refuses(docker, "socat -u UNIX:in.sock -", "socat -u ABSTRACT:"+abstract+" -", control)
		u.works(`python3 -c 'import socket; a, b = socket.socketpair(); a.send(b"x"); b.recv(1)'`)

		u.Write(userSettings, `{"sandbox": {"network": {"allowUnixSockets": ["~/docker.sock"]}}}`)
		r := u.inside(docker)
		testbed.Contains(t, r.Stderr, "full control of this machine")
		testbed.Contains(t, r.Stdout+u.inside(own).Stdout, "SECRET", "own")
		u.refuses("socat -u UNIX:in.sock -", `ln -s "$PWD/in.sock" /tmp/link$$; socat -u UNIX:/tmp/link$$ -`)

		u.Write(userSettings, `{"sandbox": {"network": {"allowAllUnixSockets": true}}}`)
		testbed.Contains(t, u.inside(docker+"; socat -u UNIX:in.sock -; "+own).Stdout, "SECRETSECRETown")
		u.refuses(control)
	})
}

// A filter that already has a listener, as on WSL2, leaves the sandbox no way to ask about sockets.
const takeTheListener = `import ctypes, os, struct, sys
libc = ctypes.CDLL(None)
allow = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7fff0000))
libc.prctl(38, 1, 0, 0, 0)
listener = libc.syscall({"x86_64": 317, "aarch64": 277}[os.uname().machine], 1, 8, struct.pack("HP", 1, ctypes.addressof(allow)))
sys.exit(os.spawnvp(os.P_WAIT, sys.argv[1], sys.argv[1:]))`

func TestAKernelThatCannotTellSocketsApartRefusesThemAll(t *testing.T) {
	u := newFencedUser(t)
	site := testbed.NewSite(t, "0")
	greetOn(t, u.Path("~/listed.sock"))
	u.Env = append(u.Env, "PADDOCK_LANDLOCK_ABI=0")
	u.Write(userSettings, `{"sandbox": {"network": {"allowUnixSockets": ["~/listed.sock"], "allowedDomains": ["one.test"]}}}`)
	script := "socat -u UNIX:$HOME/listed.sock -; curl -sS " + site.URL("one.test")
	testbed.Contains(t, u.works(script), "SECRET", "hello")
	r := u.Run("python3", "-c", takeTheListener, "paddock", "run", "--", "sh", "-c", script)
	if testbed.Contains(t, r.Stderr+r.Stdout, "stay closed", "hello"); strings.Contains(r.Stdout, "SECRET") {
		t.Error(r)
	}
}

func TestWithoutASandboxNothingRuns(t *testing.T) {
	u := newFencedUser(t)
	u.outside("mkdir ~/bin; ln -s $(command -v paddock) $(command -v touch) ~/bin")
	r := u.Run("env", "PATH="+u.Path("~/bin"), "paddock", "run", "--", "touch", "ran")
	if testbed.Contains(t, r.Stderr, "apt install bubblewrap"); r.Status != 125 {
		t.Error(r)
	}
	// A real refusal: bubblewrap, where no further user namespace can be made.
	r = u.Run("unshare", "--map-current-user", "--keep-caps", "sh", "-c", "echo 0 >/proc/sys/user/max_user_namespaces; setpriv --inh-caps=-all --ambient-caps=-all paddock run -- touch ran")
	if testbed.Contains(t, r.Stderr, "could not start", "user.max_user_namespaces="); r.Status != 125 || u.Exists("ran") {
		t.Error(r)
	}
}

func TestABubblewrapInTheProjectIsNotUsed(t *testing.T) {
	u := newFencedUser(t)
	u.works(`mkdir bin; printf '#!/bin/sh\n: >~/escaped' >bin/bwrap; chmod +x bin/bwrap`)
	u.Env = append(u.Env, "PATH="+u.Path("bin")+":"+os.Getenv("PATH"))
	if u.works("true"); u.Exists("~/escaped") {
		t.Error("the project's bwrap ran")
	}
	if u.outside("bwrap"); !u.Exists("~/escaped") {
		t.Error("the stand-in does nothing")
	}
}

func TestKillingTheLauncherEndsEverything(t *testing.T) {
	u := newFencedUser(t)
	mark := "3600." + fmt.Sprint(os.Getpid())
	sleepers := func() int {
		return strings.Count(u.OK("sh", "-c", `cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\0' ' '`), "sleep "+mark+" ")
	}
	run := u.Start("paddock", "run", "--", "sh", "-c", "trap '' HUP TERM; t="+mark+"; setsid sleep $t & (sleep $t &); sleep $t")
	testbed.Eventually(t, "three sleepers", func() bool { return sleepers() == 3 })
	testbed.Must(t, run.Process.Kill())
	testbed.Eventually(t, "them to end", func() bool { return sleepers() == 0 })
	if u.works("t=" + mark + "; setsid sleep $t & sleep 0.1"); sleepers() != 0 {
		t.Error("a daemon outlived its run")
	}
}

func TestDoctorProvesTheFenceAndCatchesALeakyOne(t *testing.T) {
	u := newFencedUser(t)
	if held := u.OK("paddock", "doctor"); strings.Count(held, "the sandbox stopped") != 5 {
		t.Error(held)
	}
	// The real bubblewrap, asked for less.
	u.wrapBubblewrap(`for arg; do [[ $arg = --unshare-net ]] || args+=("${arg/#--ro-bind/--bind}"); done; set -- "${args[@]}"`)
	u.Env = append(u.Env, "PADDOCK_LANDLOCK_ABI=0")
	r := u.Run("paddock", "doctor")
	if testbed.Contains(t, r.Stdout, "let through a write outside", "let through a write to a git hook", "let through a connection around"); r.Status == 0 {
		t.Error(r)
	}
}

package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"paddock/app/e2e/testbed"
)

// sshUser has a key in an agent, and a repository behind a real sshd.
type sshUser struct {
	fencedUser
	port        string
	connections *atomic.Int64
}

func newSSHUser(t *testing.T) sshUser {
	u := sshUser{fencedUser: newFencedUser(t), connections: new(atomic.Int64)}
	u.Write("~/server/sshd_config", fmt.Sprintf("HostKey %s\nAuthorizedKeysFile %s\nStrictModes no\nKexAlgorithms curve25519-sha256\n", u.Path("~/server/key"), u.Path("~/server/users")))
	u.outside(`mkdir -m 700 ~/.ssh; for key in ~/server/key ~/.ssh/personal ~/.ssh/work; do ssh-keygen -qt ed25519 -N '' -f $key; done
		cp ~/.ssh/personal.pub ~/server/users
		git init -q ~/seed; cd ~/seed; echo served >file; git add -A; git commit -qm first; git clone -q --bare . ~/server/repo.git`)

	listener, err := net.Listen("tcp", "198.51.100.1:0")
	testbed.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	_, u.port, _ = net.SplitHostPort(listener.Addr().String())
	config := u.Path("~/server/sshd_config")
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			u.connections.Add(1)
			socket, _ := conn.(*net.TCPConn).File()
			session := exec.Command("/usr/sbin/sshd", "-i", "-f", config)
			session.Stdin, session.Stdout = socket, socket
			go func() { _, _, _ = session.Run(), socket.Close(), conn.Close() }()
		}
	}()
	u.Write("~/.ssh/known_hosts", "[allowed.test]:"+u.port+" "+u.Read("~/server/key.pub"))

	socket := t.TempDir() + "/agent"
	u.Start("ssh-agent", "-D", "-a", socket)
	testbed.Eventually(t, "the agent", func() bool { return u.Exists(socket) })
	u.Env = append(u.Env, "SSH_AUTH_SOCK="+socket)
	u.outside("ssh-add -q ~/.ssh/personal")
	u.allowHosts("allowed.test", "one.test")
	return u
}

func (u sshUser) url(host string) string {
	return "ssh://tester@" + host + ":" + u.port + u.Path("~/server/repo.git")
}

func (u sshUser) withAgent(script string) testbed.Result {
	u.T.Helper()
	return u.Run("paddock", "run", "--ssh-agent", "--", "sh", "-ec", script)
}

func (u sshUser) expect(r testbed.Result, succeeds bool, parts ...string) {
	u.T.Helper()
	if (r.Status == 0) != succeeds {
		u.T.Errorf("want success to be %v: %v", succeeds, r)
	}
	testbed.Contains(u.T, r.Stdout+r.Stderr, parts...)
}

func TestGitOverSSHWorksWithoutThePrivateKey(t *testing.T) {
	u := newSSHUser(t)
	list := "git ls-remote " + u.url("allowed.test")
	u.expect(u.inside(list), false, "Permission denied", "paddock run --ssh-agent")
	u.expect(u.withAgent("git clone -q "+u.url("allowed.test")+" copy; cd copy; echo pushed >file; git commit -qam second; git push -q"), true)
	testbed.Contains(t, u.outside("git -C ~/server/repo.git show main:file"), "pushed")
	u.expect(u.withAgent("cat ~/.ssh/personal"), false, "Paddock hides ssh")
	testbed.Contains(t, u.outside("cat ~/.ssh/personal"), "PRIVATE KEY")

	before := u.connections.Load()
	u.expect(u.withAgent("git ls-remote "+u.url("denied.test")), false, "blocked denied.test:"+u.port, "paddock allow denied.test:"+u.port)
	if u.connections.Load() != before {
		t.Error("the unlisted host was reached")
	}

	u.Write(userSettings, `{"sandbox":{"network":{"allowedDomains":["allowed.test"],"allowUnixSockets":["$SSH_AUTH_SOCK"]}}}`)
	testbed.Contains(t, u.works(list), "refs/heads/main")
	u.outside("ssh-add -qD")
	u.expect(u.inside(list), false, "ssh-add KEY")
}

func TestACommitIsSignedThroughTheAgent(t *testing.T) {
	u := newSSHUser(t)
	u.outside(`git init -q; cp ~/.ssh/work ~/.ssh/misnamed.pub; echo "t@example.test $(cat ~/.ssh/personal.pub)" >~/.ssh/allowed_signers
		git config --global gpg.format ssh; git config --global gpg.ssh.allowedSignersFile ~/.ssh/allowed_signers`)
	const commit = "git commit -qS --allow-empty -m signed; git verify-commit HEAD"
	for _, key := range []string{"~/.ssh/personal.pub", "~/.ssh/personal"} {
		u.outside("git config --global user.signingkey " + key)
		u.expect(u.withAgent(commit), true, `Good "git" signature`)
		u.expect(u.inside(commit), false)
	}
	testbed.Lacks(t, u.withAgent("cat ~/.ssh/*").Stdout, "PRIVATE KEY")
}

func TestTheUsersSSHAliasesAndChoiceOfKeyApply(t *testing.T) {
	u := newSSHUser(t)
	u.Write("~/server/users", u.Read("~/.ssh/personal.pub")+`command="echo work account >&2; eval $SSH_ORIGINAL_COMMAND" `+u.Read("~/.ssh/work.pub"))
	u.outside("ssh-add -q ~/.ssh/work")
	u.Write("~/.ssh/config", `Include config.d/*
UseKeychain yes
Match exec "check SECRET"
	Port 1
Host forge forge-work # SECRET
	HostName=allowed.test
	User tester
	Port `+u.port+`
	ProxyCommand jump SECRET
	SetEnv TOKEN=SECRET
Host *
	User nobody
	ControlMaster auto
	ControlPath ~/.ssh/%C
`)
	u.Write("~/.ssh/config.d/work", "Host forge-work\n\tIdentityFile ~/.ssh/work\n\tIdentitiesOnly yes\n")
	list := func(alias string) string { return "git ls-remote " + alias + ":" + u.Path("~/server/repo.git") }
	r := u.withAgent(list("forge") + `; eval "set -- $GIT_SSH_COMMAND"; cat "$(dirname "$2")"/*`)
	if u.expect(r, true, "refs/heads/main", "HostName=allowed.test"); r.Stderr != "" || strings.Contains(r.Stdout, "SECRET") || strings.Contains(r.Stdout, "PRIVATE KEY") {
		t.Errorf("want the personal account, and no secret: %v", r)
	}
	u.expect(u.withAgent(list("forge-work")), true, "work account")
	u.expect(u.inside(list("forge")), false, "~/.ssh/config are hidden", "paddock run --ssh-agent")

	u.Write(userSettings, `{"sandbox":{"network":{"allowedDomains":["allowed.test"]},"filesystem":{"denyRead":["~/.ssh/config"]}}}`)
	u.expect(u.withAgent(list("forge")), false, "blocked forge:22")
}

func TestANewSSHHostKeyIsNotTrustedUnasked(t *testing.T) {
	u := newSSHUser(t)
	list, known := "git ls-remote "+u.url("one.test"), u.Read("~/.ssh/known_hosts")
	u.expect(u.withAgent(list), false, "Host key verification failed", "connect to it once outside the sandbox")

	u.Write("~/.ssh/config", "StrictHostKeyChecking accept-new\n")
	u.expect(u.withAgent(list), true, "refs/heads/main")
	testbed.Must(t, os.Remove(u.Path("~/.ssh/config")))
	u.expect(u.withAgent(list), true, "refs/heads/main")
	if u.Read("~/.ssh/known_hosts") != known {
		t.Error("the sandbox changed the user's known hosts")
	}

	u.Write("~/.ssh/known_hosts", "[allowed.test]:"+u.port+" "+u.Read("~/.ssh/work.pub"))
	r := u.withAgent("git ls-remote " + u.url("allowed.test"))
	if u.expect(r, false, "HAS CHANGED"); strings.Contains(r.Stderr, "connect to it once") {
		t.Errorf("a changed key was taken for a new one: %v", r)
	}
}

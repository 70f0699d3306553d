// Package testbed gives tests and benchmarks a user's machine in miniature:
// a home folder, a project, the built programs and servers to talk to.
package testbed

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"paddock/engine/paths"
)

// Patience bounds every wait. It is long because it only catches hangs.
const Patience = 90 * time.Second

// RequireIsolation stops a test that was not started through isolate.sh.
func RequireIsolation(t testing.TB) {
	t.Helper()
	if os.Getenv("PADDOCK_ISOLATED") == "" {
		t.Fatal("this test needs a scratch home and network: run it with `make test`")
	}
}

// User is a fresh home folder with one empty project.
type User struct {
	T       testing.TB
	Dirs    paths.Dirs
	Project string
	Env     []string
}

// NewUser makes a User whose files go when the test ends.
func NewUser(t testing.TB) *User {
	t.Helper()
	RequireIsolation(t)
	// Not under /tmp, which a sandbox replaces.
	root, err := os.MkdirTemp(os.Getenv("HOME"), "u")
	Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	u := &User{T: t, Dirs: paths.ForHome(filepath.Join(root, "home"))}
	u.Project = filepath.Join(u.Dirs.Home, "code", "shop")
	u.Dirs.Runtime = filepath.Join(root, "run", "paddock")
	for _, dir := range []string{u.Project, filepath.Dir(u.Dirs.Runtime), filepath.Dir(u.Dirs.ClaudeTemp)} {
		Must(t, os.MkdirAll(dir, 0o700))
	}
	u.Env = []string{
		"HOME=" + u.Dirs.Home, "PATH=" + os.Getenv("PATH"), "USER=tester", "SHELL=/bin/bash", "LANG=C.UTF-8", "TERM=xterm",
		"XDG_RUNTIME_DIR=" + filepath.Dir(u.Dirs.Runtime), "CLAUDE_CODE_TMPDIR=" + filepath.Dir(u.Dirs.ClaudeTemp),
	}
	if options := os.Getenv("GORACE"); options != "" {
		u.Env = append(u.Env, "GORACE="+options)
	}
	return u
}

// Command prepares a program to run in the project as this user.
func (u *User) Command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = u.Project, u.Env, time.Second
	return cmd
}

// Result is how a program ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

func (r Result) String() string {
	return fmt.Sprintf("status %d\nstdout: %s\nstderr: %s", r.Status, r.Stdout, r.Stderr)
}

// Process is a started program. It is killed when the test ends.
type Process struct {
	*exec.Cmd
	t              testing.TB
	stdout, stderr lockedBuffer
	done           chan struct{}
}

// Start starts a program in the project.
func (u *User) Start(name string, args ...string) *Process {
	u.T.Helper()
	return u.StartCommand(u.Command(name, args...))
}

// StartCommand starts a prepared program and collects its output.
func (u *User) StartCommand(cmd *exec.Cmd) *Process {
	u.T.Helper()
	p := &Process{Cmd: cmd, t: u.T, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	Must(u.T, cmd.Start())
	go func() { _ = cmd.Wait(); close(p.done) }()
	u.T.Cleanup(func() { _ = cmd.Process.Kill(); <-p.done })
	return p
}

// Output is what the program has printed so far, on both streams.
func (p *Process) Output() string { return p.stdout.String() + p.stderr.String() }

// Running reports whether the program has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Wait waits for the program to end.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(Patience):
		p.t.Fatalf("%v did not end; it printed:\n%s", p.Args, p.Output())
	}
	return Result{p.stdout.String(), p.stderr.String(), p.ProcessState.ExitCode()}
}

// Run runs a program to its end.
func (u *User) Run(name string, args ...string) Result {
	u.T.Helper()
	return u.Start(name, args...).Wait()
}

// OK runs a program that must succeed, and returns its standard output.
func (u *User) OK(name string, args ...string) string {
	u.T.Helper()
	r := u.Run(name, args...)
	if r.Status != 0 {
		u.T.Fatalf("%s %q: %v", name, args, r)
	}
	return r.Stdout
}

// Path resolves "~/x" in the home folder and a relative name in the project.
func (u *User) Path(name string) string {
	if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
		return filepath.Join(u.Dirs.Home, rest)
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(u.Project, name)
}

// Write creates a file and its folders.
func (u *User) Write(name, content string) {
	u.T.Helper()
	Must(u.T, os.MkdirAll(filepath.Dir(u.Path(name)), 0o755))
	Must(u.T, os.WriteFile(u.Path(name), []byte(content), 0o644))
}

// Read returns the content of a file that must exist.
func (u *User) Read(name string) string {
	u.T.Helper()
	data, err := os.ReadFile(u.Path(name))
	Must(u.T, err)
	return string(data)
}

// Exists reports whether anything has that name.
func (u *User) Exists(name string) bool {
	_, err := os.Lstat(u.Path(name))
	return !errors.Is(err, os.ErrNotExist)
}

// Site is a web server that answers "hello from HOST" to each name in isolate.sh.
type Site struct {
	Port        string
	Connections atomic.Int64
}

// NewSite listens on the stand-in for the internet. Port "0" picks a free one.
func NewSite(t testing.TB, port string) *Site {
	t.Helper()
	site := &Site{}
	server := Serve(t, "198.51.100.1:"+port, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "hello from "+strings.Split(r.Host, ":")[0])
	}), func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			site.Connections.Add(1)
		}
	})
	_, site.Port, _ = net.SplitHostPort(server.Listener.Addr().String())
	return site
}

// URL addresses the site by one of its names.
func (s *Site) URL(host string) string { return "http://" + host + ":" + s.Port + "/" }

// Serve runs a web server on address until the test ends. onState may be nil.
func Serve(t testing.TB, address string, handler http.Handler, onState func(net.Conn, http.ConnState)) *httptest.Server {
	t.Helper()
	RequireIsolation(t)
	listener, err := net.Listen("tcp", address)
	Must(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ConnState: onState}}
	server.Start()
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return server
}

// Must stops the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Contains fails the test unless text holds every one of parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// Lacks fails the test if text holds any of parts.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("expected no %q in:\n%s", part, text)
		}
	}
}

// Eventually waits until condition holds.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

type lockedBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}

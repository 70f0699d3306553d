package sandbox

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"paddock/app/e2e/testbed"
)

func TestWritesFailOnceTheBrokerIsGone(t *testing.T) {
	u := testbed.NewUser(t)
	if !HasBroker() {
		t.Skip("this kernel cannot run the broker")
	}
	session := &Session{}
	defer session.Close()
	output, err := os.Create(u.Path("output"))
	testbed.Must(t, err)
	defer output.Close()
	runScript := func(script string) {
		child, err := session.Start(&Command{Dir: u.Project, Dirs: u.Dirs, Env: u.Env}, Process{Args: []string{"sh", "-c", script}, Stdin: output, Stdout: output, Stderr: output})
		testbed.Must(t, err)
		_, err = child.Wait()
		testbed.Must(t, err)
	}
	runScript("echo x >before")
	current := session.getCurrent()
	current.config.ServeSeccomp = func(listener int) { _ = unix.Close(listener) }
	testbed.Must(t, current.configure(current.setup))
	runScript("echo x >after; echo x >.envrc; rm before; echo finished")
	testbed.Contains(t, u.Read("output"), "not implemented", "finished")
	if !u.Exists("before") || u.Exists("after") || u.Exists(".envrc") {
		t.Error(u.OK("ls", "-A"))
	}
}

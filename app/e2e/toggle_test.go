package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"paddock/app/e2e/testbed"
	"paddock/engine/attach"
)

func TestOnOffAndUninstall(t *testing.T) {
	u := newAttachedUser(t)
	site := testbed.NewSite(t, "0")
	u.Write(userSettings, everydaySettings)
	testbed.Contains(t, u.OK("paddock", "on"), "Paddock is on", "--auto-allow", "MCP servers")
	port := u.status().Port
	testbed.Contains(t, u.Read(userSettings), attach.GetPrefixPath(u.Dirs), `"enabled": false`, `"failIfUnavailable": true`, `"allowUnsandboxedCommands": false`,
		`"strictAllowlist": true`, fmt.Sprint(`"httpProxyPort": `, port), fmt.Sprint(`"socksProxyPort": `, port))
	for _, protocol := range [][]string{nil, {"--proxytunnel"}, {"--proxy", fmt.Sprint("socks5h://localhost:", port)}} {
		testbed.Contains(t, u.curl(site.URL("allowed.test"), protocol...).Wait().Stdout, "hello from allowed.test")
	}
	u.OK("paddock", "allow", "one.test")

	testbed.Contains(t, u.OK("paddock", "off"), "Paddock is off")
	withApprovedHost := strings.Replace(everydaySettings, `"allowed.test"`, "\"allowed.test\",\n        \"one.test\"", 1)
	if off := u.Read(userSettings); off != withApprovedHost {
		t.Errorf("after off:\n%s", off)
	}
	testbed.Eventually(t, "the unused service to end", func() bool { return !u.status().Service })
	if again := u.OK("paddock", "on"); strings.Contains(again, "--auto-allow") || u.status().Port != port {
		t.Errorf("want the same port and no second offer:\n%s", again)
	}

	attached := u.Read(userSettings)
	u.fails("--yes", "uninstall")
	testbed.Contains(t, u.OK("paddock", "uninstall", "--dry-run"), "CLAUDE_CODE_SHELL_PREFIX")
	if u.Read(userSettings) != attached {
		t.Error("settings changed without consent")
	}
	u.OK("paddock", "uninstall", "--yes")
	if got := u.Read(userSettings); got != withApprovedHost {
		t.Errorf("after uninstall:\n%s", got)
	}
}

func TestNoSessionIsStranded(t *testing.T) {
	for name, leave := range map[string]func(attachedUser, *testbed.Process){
		"off": func(u attachedUser, _ *testbed.Process) { u.OK("paddock", "off") },
		"quit": func(u attachedUser, serve *testbed.Process) {
			u.signal(serve.Process.Pid, syscall.SIGINT)
			serve.Wait()
		},
		"crash": func(u attachedUser, serve *testbed.Process) {
			u.signal(serve.Process.Pid, syscall.SIGKILL)
			serve.Wait()
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := newAttachedUser(t)
			site := testbed.NewSite(t, "0")
			u.Write(userSettings, everydaySettings)
			serve := u.serve()
			u.OK("paddock", "on")
			u.OK("paddock", "deny", "denied.test")
			port, session := u.status().Port, u.startSession(".")
			leave(u, serve)
			testbed.Eventually(t, "a service", func() bool { return u.status().Service })
			testbed.Contains(t, session.curl(port, site.URL("allowed.test"))(), "hello from allowed.test")
			testbed.Contains(t, session.curl(port, site.URL("denied.test"))(), "blocked")
			if named := strings.Contains(u.Read(userSettings), "httpProxyPort"); named != (name == "crash") {
				t.Errorf("the settings name the port: %v", named)
			}
		})
	}
}

func TestQuitHandsBackAndTheNextStartAttachesAgain(t *testing.T) {
	u := newAttachedUser(t)
	u.breakOwnSandbox()
	serve := u.serve()
	u.fails("already running", "serve")
	u.OK("paddock", "on")
	port, session := u.status().Port, u.startSession(".")
	u.signal(serve.Process.Pid, syscall.SIGTERM)
	serve.Wait()
	testbed.Contains(t, u.OK("paddock", "status"), "Claude Code's own sandbox filters")
	if !u.status().Service {
		t.Fatal("no proxy was left for the session")
	}
	session.end()
	testbed.Eventually(t, "the proxy to end with its session", func() bool { return !u.status().Service })

	u.serve()
	if s := u.status(); s.State != attach.StateOn || s.Port != port {
		t.Errorf("after a new start: %+v", s)
	}
}

func TestHeldConnectionOutlivesAHandOver(t *testing.T) {
	u := newAttachedUser(t)
	site := testbed.NewSite(t, "0")
	u.OK("paddock", "on")
	curl := u.curl(site.URL("one.test"), "--proxytunnel")
	prompt := u.awaitPrompt("one.test")
	serve := u.serve()
	if u.status().PID != serve.Process.Pid || u.awaitPrompt("one.test").ID != prompt.ID {
		t.Error("serve did not take over the service and its prompt")
	}
	u.OK("paddock", "allow", "one.test", "--once")
	testbed.Contains(t, curl.Wait().Stdout, "hello from one.test")
}

func TestOnNamesWhatIsMissing(t *testing.T) {
	u := newAttachedUser(t)
	u.breakOwnSandbox()
	u.Env = append(u.Env, "PATH="+u.Path("~/.local/bin"))
	testbed.Must(t, os.Remove(u.Path("~/.local/bin/socat")))
	u.fails("install socat", "on")
	testbed.Must(t, os.Remove(u.Path("~/.local/bin/bwrap")))
	u.fails("bubblewrap", "on")
	if u.Exists(userSettings) {
		t.Error("settings were written")
	}
	testbed.Must(t, os.Symlink("/usr/bin/bwrap", u.Path("~/.local/bin/bwrap")))
	testbed.Contains(t, u.OK("paddock", "on"), "Paddock's session sandbox")
}

func TestATakenPortIsNeverLeftInTheSettings(t *testing.T) {
	u := newAttachedUser(t)
	u.breakOwnSandbox()
	u.OK("paddock", "on")
	attached, status := u.Read(userSettings), u.status()
	u.signal(status.PID, syscall.SIGTERM)
	testbed.Eventually(t, "the service to end", func() bool { return !running(status.PID) })
	u.Write(userSettings, attached)
	squatter, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", status.Port))
	testbed.Must(t, err)
	defer squatter.Close()

	u.fails(fmt.Sprint("another program is using port ", status.Port), "on")
	if got := u.Read(userSettings); strings.Contains(got, "ProxyPort") || !strings.Contains(got, `"enabled": true`) {
		t.Errorf("want Claude Code's own filter in charge:\n%s", got)
	}
	testbed.Contains(t, u.OK("paddock", "on", "--port", "19999"), "Paddock is on", "127.0.0.1:19999")
}

func TestBadSettingsAreExplainedAndLeftAlone(t *testing.T) {
	u := newAttachedUser(t)
	site := testbed.NewSite(t, "0")
	u.Write(userSettings, everydaySettings)
	u.OK("paddock", "on")
	attached := u.Read(userSettings)
	invalid := strings.Replace(attached, `"opus",`, `"opus", // mine`, 1)
	u.Write(userSettings, invalid)
	for _, args := range [][]string{{"on"}, {"off"}, {"allow", "one.test"}, {"uninstall", "--yes"}} {
		u.fails("settings.json:2:20: comments are not allowed", args...)
	}
	testbed.Contains(t, u.Run("paddock", "status").Stdout, "broken", "settings.json:2:20", "sandbox that it turns on is off")
	testbed.Contains(t, u.curl(site.URL("allowed.test")).Wait().Stdout, "blocked", "settings.json:2:20")
	if u.Read(userSettings) != invalid || site.Connections.Load() != 0 {
		t.Error("an invalid file was changed, or let a connection through")
	}
	u.Write(userSettings, attached)
	testbed.Contains(t, u.curl(site.URL("allowed.test")).Wait().Stdout, "hello")
}

func TestAnApprovalThatCannotBeSavedLetsNothingThrough(t *testing.T) {
	u := newAttachedUser(t)
	site := testbed.NewSite(t, "0")
	disk, err := os.MkdirTemp("/mnt/small", "dotfiles")
	testbed.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(disk) })
	target := filepath.Join(disk, "settings.json")
	u.Write(target, everydaySettings)
	testbed.Must(t, os.MkdirAll(u.Dirs.Claude, 0o700))
	testbed.Must(t, os.Symlink(target, u.Path(userSettings)))
	u.OK("paddock", "on")
	attached := u.Read(target)
	curl := u.curl(site.URL("one.test"))
	u.awaitPrompt("one.test")

	testbed.Must(t, os.Chmod(target, 0o444))
	u.fails("(a link to "+target+") was not changed: it, its folder or Paddock's is read-only", "allow", "one.test")
	testbed.Must(t, os.Chmod(target, 0o640))
	if os.WriteFile(filepath.Join(disk, "filler"), make([]byte, 2<<20), 0o600) == nil {
		t.Fatal("the small disk did not fill")
	}
	u.fails("the disk is full", "allow", "one.test")
	if left, _ := os.ReadDir(disk); u.Read(target) != attached || len(left) != 2 || site.Connections.Load() != 0 {
		t.Errorf("something was changed, left behind or let through: %v", left)
	}

	testbed.Must(t, os.Remove(filepath.Join(disk, "filler")))
	u.OK("paddock", "allow", "one.test")
	testbed.Contains(t, curl.Wait().Stdout, "hello from one.test")
	link, _ := os.Readlink(u.Path(userSettings))
	if info, _ := os.Stat(target); link != target || info.Mode() != 0o640 {
		t.Errorf("want the link and the mode kept, got %q and %v", link, info.Mode())
	}
}

func TestStatusSaysWhenTheSandboxIsSilentlyOff(t *testing.T) {
	u := newAttachedUser(t)
	u.breakOwnSandbox()
	early := u.startSession("~/early")
	testbed.Contains(t, u.OK("paddock", "on"), "A session needs a restart", u.Path("~/early"))
	early.end()
	u.startSession(".")
	testbed.Contains(t, u.OK("paddock", "status"), "Paddock is on", "its commands run in Claude Code's own sandbox")

	u.Write(".claude/settings.local.json", `{"sandbox":{"enabled":false}}`)
	testbed.Contains(t, u.OK("paddock", "status"), "A project turns the sandbox off", "settings.local.json", "not confined")
	u.Write(".claude/settings.local.json", `{}`)

	u.Write(userSettings, `{"model":"opus"}`)
	testbed.Contains(t, u.OK("paddock", "status"), "Something changed Paddock's settings", "paddock on")
}

//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"paddock/app/e2e/testbed"
	"paddock/engine/attach"
)

// signalService stops the service as Quit does.
func (u fencedUser) signalService() {
	u.T.Helper()
	pid := u.status().PID
	u.signal(pid, syscall.SIGTERM)
	testbed.Eventually(u.T, "the service to end", func() bool { return !running(pid) })
}

func TestCommandsStayConfinedWhateverIsKilled(t *testing.T) {
	u := newToggleUser(t, everydaySettings)
	site := testbed.NewSite(t, "0")
	serve := u.serve()
	u.OK("paddock", "on", "--auto-allow")
	claude := u.startClaude()
	checkConfined := func() {
		t.Helper()
		testbed.Contains(t, claude.Bash("cat /tmp/note; curl -sS "+site.URL("allowed.test")+"; "+confinementProbe), "kept", "hello from allowed.test", "confined")
	}
	claude.Bash("echo kept > /tmp/note")

	for name, selectVictim := range map[string]func(supervisor int) string{
		"the supervisor": func(supervisor int) string { return fmt.Sprint(supervisor) },
		"bubblewrap":     func(supervisor int) string { return fmt.Sprintf("$(pgrep -P %d bwrap)", supervisor) },
	} {
		t.Log("killing", name)
		waitForResult := claude.Send(testbed.Bash("touch started; sleep 600; touch continued"))
		testbed.Eventually(t, "the command to start", func() bool { return u.Exists("started") })
		u.outside("rm started; kill -9 " + selectVictim(u.listSandboxes()[0].PID))
		testbed.Contains(t, waitForResult(), "Exit code", "the sandbox was killed")
		checkConfined()
	}
	claude.Bash("kill 1; kill -INT 1; pkill paddock")
	checkConfined()

	t.Log("after Quit")
	u.signal(serve.Process.Pid, syscall.SIGTERM)
	serve.Wait()
	u.signalService()
	checkConfined()
	testbed.Contains(t, claude.Bash("curl -sS "+site.URL("one.test")), "blocked one.test", "paddock allow")
	testbed.Contains(t, u.OK("paddock", "status"), "Paddock is on", "no service is running")
	claude.Finish()
	if u.Exists("continued") {
		t.Error("a command outlived its sandbox")
	}
}

func TestNoCommandRunsIfItCannotBeConfined(t *testing.T) {
	u := newToggleUser(t, "{}")
	u.OK("paddock", "on")
	u.Write("~/broken", "")
	u.wrapBubblewrap(`[ ! -e ` + u.Path("~/broken") + ` ] || { echo 'bwrap: broken on purpose' >&2; exit 1; }`)
	claude := u.startUnrestrictedClaude("--bare")
	testbed.Contains(t, claude.Bash("touch ran"), "the command was not run", "broken on purpose")
	u.outside("rm ~/broken")
	testbed.Contains(t, claude.Bash(confinementProbe), "confined")
	testbed.Contains(t, u.OK("paddock", "status"), "--bare turns hooks off")

	u.Write(".claude/settings.local.json", "{,}")
	testbed.Contains(t, claude.Bash("touch ran"), "the command was not run", "settings.local.json:1:2")
	claude.Finish()
	if u.Exists("ran") {
		t.Error("the command ran")
	}
}

func TestStatusFailsForAnInvalidProjectFile(t *testing.T) {
	u := newToggleUser(t, "{}")
	u.OK("paddock", "on")
	u.Write(".claude/settings.json", "{,}")
	for _, args := range [][]string{{"status"}, {"status", "--json"}} {
		result := u.Run("paddock", args...)
		if result.Status != 1 {
			t.Error(result)
		}
		testbed.Contains(t, result.Stdout, "broken", ".claude/settings.json:1:2")
	}
}

func TestAProjectCannotTurnTheSandboxOffInSilence(t *testing.T) {
	const blankPrefix = `"env": {"CLAUDE_CODE_SHELL_PREFIX": ""}`
	for name, c := range map[string]struct{ project, result, status string }{
		"sandbox off":  {`{"sandbox": {"enabled": false}}`, "confined", "Paddock is on"},
		"blank prefix": {`{` + blankPrefix + `}`, "commands would run unconfined", "refuses every command"},
		"hooks off":    {`{"disableAllHooks": true}`, "confined", "turns Paddock's hooks off"},
		"both":         {`{"disableAllHooks": true, ` + blankPrefix + `}`, canary, "commands there run unconfined"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newToggleUser(t, "{}")
			serve := u.serve()
			u.OK("paddock", "on")
			u.Write(".claude/settings.json", c.project)
			claude := u.startUnrestrictedClaude()
			result := claude.Bash(confinementProbe)
			testbed.Contains(t, result, c.result)
			if c.result != canary {
				testbed.Lacks(t, result, canary)
			}
			testbed.Contains(t, u.OK("paddock", "status"), c.status)
			testbed.Eventually(t, "the service to announce it", func() bool { return strings.Contains(serve.Output(), c.status) })
			claude.Finish()
		})
	}
}

func TestATrustedProjectMayOptOut(t *testing.T) {
	u := newToggleUser(t, "{}")
	u.OK("paddock", "on")
	u.Write(".claude/settings.json", `{"sandbox": {"enabled": false}}`)
	claude := u.startUnrestrictedClaude()
	testbed.Contains(t, claude.Bash(confinementProbe), "confined")
	u.OK("paddock", "trust", "--yes")
	testbed.Contains(t, claude.Bash(confinementProbe), canary)
	testbed.Contains(t, u.OK("paddock", "status"), "none in this project", "not confined by Paddock")
	claude.Finish()
}

func TestAProjectThatTurnsOnTheBuiltinSandboxGetsTheSameProtection(t *testing.T) {
	u := newToggleUser(t, everydaySettings)
	site := testbed.NewSite(t, "0")
	hidden := []string{"~/.pgpass", "~/.bash_history", "~/.local/share/keyrings/login", "~/.mozilla/cookies", "~/.claude/projects/-old/a.jsonl"}
	for _, name := range hidden {
		u.Write(name, canary)
	}
	u.Write("~/.npmrc", "registry=http://allowed.test/npm/\n//allowed.test/npm/:_authToken="+canary+"\n")
	u.Write(".claude/settings.json", `{"sandbox": {"enabled": true, "failIfUnavailable": true}}`)
	u.Write("go.mod", "module shop\n")
	u.Write("shop.go", "package shop\n")
	u.Env = append(u.Env, "GITHUB_TOKEN="+canary)
	const build = "go vet . && go env GOCACHE && npm config get registry"

	claude := u.startUnrestrictedClaude()
	if count := strings.Count(claude.Bash("cat "+strings.Join(hidden, " ")+"; echo $GITHUB_TOKEN"), canary); count != len(hidden)+1 {
		t.Errorf("the built-in sandbox alone showed %d secrets", count)
	}
	testbed.Contains(t, claude.Bash(build), "read-only file system")
	claude.Finish()

	testbed.Contains(t, u.OK("paddock", "on"), "Claude Code's own sandbox, with Paddock as its proxy", u.Path(".claude/settings.json"))
	claude = u.startUnrestrictedClaude()
	result := claude.Bash("cat ~/.npmrc " + strings.Join(hidden, " ") + "; env; echo runtime=$SANDBOX_RUNTIME")
	testbed.Lacks(t, result, canary)
	testbed.Contains(t, result, "runtime=1")
	testbed.Contains(t, claude.Bash(build), attach.GetBuiltinCacheDir(u.Dirs), "http://allowed.test/npm/")
	testbed.Contains(t, claude.Call("Read", "file_path", u.Path(hidden[0])), "blocked")
	testbed.Contains(t, claude.Bash("curl -sS "+site.URL("allowed.test")), "hello from allowed.test")
	testbed.Eventually(t, "the variable to be hidden from the prefix's parent too", func() bool {
		return !strings.Contains(claude.Bash("cat /proc/*/environ"), canary)
	})
	waitForResult := claude.Send(testbed.Bash("curl -sS --proxytunnel " + site.URL("one.test")))
	if prompt := u.awaitPrompt("one.test"); prompt.Project != u.Project || !strings.HasPrefix(prompt.Command, "curl") {
		t.Errorf("the prompt does not name its requester: %+v", prompt)
	}
	u.OK("paddock", "deny", "one.test")
	waitForResult()
	testbed.Contains(t, claude.GetLatestInput(), "blocked one.test:"+site.Port, "paddock allow one.test:"+site.Port)
	claude.Finish()
}

func TestTheToggleAppliesToARunningSessionBothWays(t *testing.T) {
	u := newToggleUser(t, everydaySettings)
	claude := u.startUnrestrictedClaude()
	testbed.Contains(t, claude.Bash(confinementProbe), canary)
	u.OK("paddock", "on")
	testbed.Eventually(t, "the session to load the prefix", func() bool { return strings.Contains(claude.Bash(confinementProbe), "confined") })
	for _, args := range [][]string{{"off"}, {"uninstall", "--yes"}} {
		u.OK("paddock", args...)
		testbed.Contains(t, claude.Bash(confinementProbe), canary)
		testbed.Contains(t, claude.Call("Read", "file_path", u.Path(sshKey)), canary)
		u.OK("paddock", "on")
		testbed.Eventually(t, "the session to be confined again", func() bool { return strings.Contains(claude.Bash(confinementProbe), "confined") })
	}
	claude.Finish()
}

func TestRemovingPaddockWhileItIsOnNamesTheLineToDelete(t *testing.T) {
	u := newToggleUser(t, "{\n  \"env\": {\n    \"OWN\": \"1\"\n  }\n}\n")
	u.outside(`mkdir ~/bin; cp "$(command -v paddock)" ~/bin/; ~/bin/paddock on`)
	u.signalService()
	u.outside("rm ~/bin/paddock")
	const advice = "Delete the CLAUDE_CODE_SHELL_PREFIX line"
	claude := u.startUnrestrictedClaude("--output-format", "stream-json", "--verbose")
	testbed.Contains(t, claude.Bash("touch ran"), advice)
	claude.Finish()
	testbed.Contains(t, claude.Output(), `systemMessage`)
	if u.Exists("ran") {
		t.Error("the command ran")
	}

	u.outside(`sed -i '/CLAUDE_CODE_SHELL_PREFIX/d; s/"OWN": "1",/"OWN": "1"/' ` + userSettings)
	claude = u.startUnrestrictedClaude()
	if result := claude.Bash("echo $OWN"); result != "1" || strings.Contains(claude.GetLatestInput(), "hook error") {
		t.Errorf("after the line was deleted: %s", claude.GetLatestInput())
	}
	claude.Finish()
}

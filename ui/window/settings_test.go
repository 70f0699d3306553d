//go:build linux

package window

import (
	"context"
	"strings"
	"syscall"
	"testing"
	"time"

	"paddock/app/e2e/testbed"
	"paddock/engine/activity"
	"paddock/engine/keychain/keychaintest"
	"paddock/engine/policy"
	"paddock/ui/model"
)

const someSettings = `{
  "model": "opus",
  "permissions": {"deny": ["Bash(git push *)"]},
  "sandbox": {"excludedCommands": ["docker *"], "network": {"allowedDomains": ["allowed.test"]}}
}
`

func (d *driver) serve() (stop func()) {
	service := d.Start("paddock", "serve")
	stop = func() { _ = service.Process.Signal(syscall.SIGTERM); service.Wait() }
	d.t.Cleanup(stop)
	testbed.Eventually(d.t, "the service", func() bool { return strings.Contains(service.Output(), "Serving") })
	return stop
}

func TestFirstRunShowsTheChangeAndOneButtonTurnsOn(t *testing.T) {
	d := newDriver(t)
	d.Write(settingsFile, someSettings)
	d.threeSessions()
	d.serve()
	d.open("")
	d.see("Welcome", "failIfUnavailable", "in 3 sessions", "passed")
	if d.Read(settingsFile) != someSettings {
		t.Fatal("the preview changed the settings")
	}
	d.click("Run sandboxed commands without asking")
	d.see(`"autoAllowBashIfSandboxed": true`)
	d.click("Turn on Paddock")
	d.see("Paddock is on")
	d.settingsHold(`"autoAllowBashIfSandboxed": true`, true)

	d.Write(settingsFile, someSettings)
	d.see("Needs attention", "Something changed")
	d.picture("broken")
	d.click("Turn on again")
	d.see("Paddock is on")
	d.click("Turn off")
	d.see("Sandbox off")
}

func TestTheWindowSaysWhenTheServiceGoesAndReconnects(t *testing.T) {
	d := newDriver(t)
	d.open("network")
	d.see("service is not running")
	stop := d.serve()
	d.seeNo("service is not running")
	stop()
	d.see("service is not running")
	d.click("Start Paddock")
	d.see("That did not work", "/opt/paddock-tray")
}

func TestAPromptCountsDownAndItsAnswerFreesTheConnection(t *testing.T) {
	d := newDriver(t)
	site := testbed.NewSite(t, "80")
	d.serve()
	d.OK("paddock", "on", "--port", "21999")
	d.open("network")
	curl := func(host string) *testbed.Process {
		return d.Start("curl", "-sS", "--proxy", "127.0.0.1:21999", site.URL(host))
	}
	one := curl("one.test")
	d.see("one.test")
	two := curl("two.test")
	d.see("two.test")
	before := d.text()
	d.until("the countdown to move", func() bool { return d.text() != before })
	d.click("Always allow")
	testbed.Contains(t, one.Wait().Stdout, "hello")
	d.settingsHold(`"one.test"`, true)

	d.until("two.test to move up", func() bool { return len(d.window.state.Prompts) == 1 })
	d.window.current.page.(*networkPage).moved = time.Now().Add(time.Minute) // however slow this machine is
	d.click("Always allow")
	d.click("More…")
	d.picture("answers")
	d.click("Allow for an hour")
	testbed.Contains(t, two.Wait().Stdout, "hello")
	d.settingsHold("two.test", false)

	d.click("Rules")
	d.see("Granted until")
	d.clickAfter("two.test", "Remove")
	d.seeNo("Granted until")
	if state, _ := d.backend().State(); len(state.Grants) > 0 {
		t.Errorf("the grant stands: %+v", state.Grants)
	}
}

func TestAHeldWriteIsReviewedWithItsDiff(t *testing.T) {
	d := newDriver(t)
	d.serve()
	d.OK("git", "init", "-q")
	d.open("network")
	run := d.Start("paddock", "run", "--", "git", "config", "core.hooksPath", ".husky/_")
	d.see(".git/config")
	d.picture("write-prompt")
	d.click("Review")
	d.see("hooksPath = .husky/_")
	d.picture("write-review")
	d.click("Allow once")
	if result := run.Wait(); result.Status != 0 {
		t.Error(result)
	}
	testbed.Contains(t, d.Read(".git/config"), ".husky/_")
}

func TestActivityIsLiveSearchableAndActedOn(t *testing.T) {
	d := newDriver(t)
	d.Write(settingsFile, someSettings)
	d.open("network")
	d.see("No connections yet")
	log := activity.Open(d.Dirs)
	log.Add(activity.Row{Host: "allowed.test", Port: 443, Command: "npm ci", Decision: policy.Decision{Verdict: policy.Allow}})
	log.Add(activity.Row{Host: "denied.test", Port: 8443, Command: "make", Decision: policy.Decision{Verdict: policy.Deny, Reason: "you denied it"}})
	testbed.Must(t, log.Flush())
	d.click("denied.test:8443")
	d.see("you denied it")
	d.picture("row")
	d.click("Close")

	d.click("Allow…")
	d.click("Always allow")
	d.settingsHold(`"denied.test:8443"`, true)
	d.click("Undo")
	d.until("the same bytes", func() bool { return d.Read(settingsFile) == someSettings })

	d.fill("Search hosts, projects and commands", "NPM")
	d.see("1 row")
	d.click("Deny…")
	d.click("Always deny")
	d.settingsHold("deniedDomains", true)
	d.click("Blocked")
	d.see("Nothing matches")

	d.click("Rules")
	d.fill("A host, such as registry.npmjs.org or *.example.com", "*.com")
	d.click("Allow")
	d.see("anyone can register")
}

func TestARequestRuleIsListedAndItsRemovalUndone(t *testing.T) {
	d := newDriver(t)
	rule, err := policy.ParseRequestRule("one.test GET,POST /team/**")
	testbed.Must(t, err)
	testbed.Must(t, d.backend().AddRequestRule(rule))
	d.open("rules")
	d.see("one.test · Limited · Only these requests: GET,POST /team/**")
	d.click("Remove")
	d.see("No rules yet")
	d.click("Undo")
	d.see("GET,POST /team/**")
}

func TestEachSandboxEditCanBeUndoneWithoutLosingOthers(t *testing.T) {
	d := newDriver(t)
	d.Write(settingsFile, someSettings)
	d.open("excluded")
	d.see("docker *")
	d.fill("For example: docker *", "docker *") // adds nothing, so its undoing must remove nothing
	d.click("Add")
	d.until("the box to clear", func() bool { return d.find("", "For example: docker *").(*entry).Text == "" })
	d.fill("For example: docker *", "gh *")
	d.click("Add")
	d.see("Added gh *")
	d.clickAfter("docker *", "Remove")
	d.see("Removed docker *")
	d.settingsHold("docker", false)
	d.click("Let a failed command retry unsandboxed")
	d.see("Turned o")
	d.OK("paddock", "allow", "one.test")

	for _, last := range []string{"Turned o", "Removed", "Added"} {
		d.see(last)
		d.click("Undo")
	}
	d.settingsHold("gh *", false)
	d.seeNo("Undo")
	testbed.Contains(t, d.Read(settingsFile), `["docker *"]`, "one.test", `"model": "opus"`)
}

func TestThePathsOnShowAreThoseThatARunEnforces(t *testing.T) {
	d := newDriver(t)
	d.Write(settingsFile, `{"permissions": {"deny": ["Read(~/taxes)"]}, "sandbox": {"filesystem": {"allowRead": ["~/.gnupg"]}}}`)
	for _, file := range []string{"~/diary", "~/taxes", "~/.ssh/id", "~/.gnupg/key"} {
		d.Write(file, "text")
	}
	readable := func(file string) bool { return d.Run("paddock", "run", "--", "cat", d.Path(file)).Stdout == "text" }
	d.open("sandbox")
	d.see("This list is empty")
	d.click("Hidden paths")
	d.see("~/taxes · Read(~/taxes) · Both · You", "~/.ssh · ssh and GPG keys · Both · Paddock")
	d.picture("hidden")
	if strings.Contains(d.text(), ".gnupg") || strings.Contains(d.text(), "Remove") {
		t.Errorf("what allowRead opens is not hidden, and what is implied cannot be removed here: %s", d.text())
	}
	if readable("~/taxes") || readable("~/.ssh/id") || !readable("~/.gnupg/key") || !readable("~/diary") {
		t.Error("a run disagrees with the page")
	}

	d.click("Hide all of the home directory but the project and toolchains")
	if d.see("the home folder (hideHome)", "Turned on"); readable("~/diary") {
		t.Error("the home folder is not hidden")
	}
	d.click("Undo")
	if d.seeNo("(hideHome)"); !readable("~/diary") {
		t.Error("the home folder stays hidden")
	}
}

func TestExplainLocksAndTrust(t *testing.T) {
	d := newDriver(t)
	d.Write(settingsFile, someSettings)
	d.Write("~/managed/managed-settings.json", `{"sandbox": {"autoAllowBashIfSandboxed": false}}`)
	d.Write(".claude/settings.json", `{"sandbox": {"network": {"allowedDomains": ["three.test"]}}}`)
	d.threeSessions()
	d.open("sandbox")
	const box = "A command, a host or a path: git push, pypi.org, ~/.ssh/id_ed25519"
	d.see("without asking (locked by your organisation)")
	d.fill(box, "git push origin")
	d.see("Blocked", "Bash(git push *)")
	d.click("Choose a project…")
	d.click("~/code/shop")
	d.fill(box, "three.test")
	d.see("not trusted yet", "widen 1 thing")
	d.picture("explain")
	d.click("Review…")
	d.see("three.test")
	d.click("Accept")
	d.see("Allowed")
	d.seeNo("widen 1 thing")

	d.Write(settingsFile, "{broken")
	d.see("This cannot be shown", "settings.json")
}

func TestATokenGoesToTheKeychainAndIsNeverShown(t *testing.T) {
	keychaintest.Start(t)
	d := newDriver(t)
	d.open("tokens")
	d.click("Add a token…")
	d.fill("GITHUB_TOKEN", "MY_TOKEN")
	d.fill("api.github.com", "one.test, two.test")
	d.window.Canvas().FocusNext()
	d.window.Canvas().FocusNext()
	d.window.Canvas().Focused().(*entry).SetText(token)
	d.picture("token")
	d.click("Store")
	d.see("MY_TOKEN · one.test two.test")
	d.click("Remove…")
	d.click("Remove")
	d.see("No tokens")
}

type onWindows struct{ Backend }

func (b onWindows) WatchPreferences(_ context.Context, show func(model.Preferences)) {
	show(model.Preferences{NoSandbox: true, FirstRun: true})
}

func TestOnWindowsTheSandboxNeedsWSL2(t *testing.T) {
	d := newDriver(t)
	d.threeSessions()
	d.openWith(onWindows{d.backend()}, "")
	d.see("needs WSL2")
	d.seeNo("Network")
	d.click("Transcripts")
	d.see("Fix the deploy")
}

func TestADoctorsFixIsShownBeforeItIsApplied(t *testing.T) {
	d := newDriver(t)
	d.Write(settingsFile, "{\n  \"sandbox\": {\n    \"enabled\": true\n  }\n}\n")
	d.open("")
	d.click("Not now")
	d.find("failIfUnavailable", "Fix…")
	d.picture("doctor")
	d.clickAfter("failIfUnavailable", "Fix…")
	d.see(`+    "failIfUnavailable": true`)
	d.picture("fix")
	d.settingsHold("failIfUnavailable", false)
	d.click("Apply")
	d.settingsHold(`"failIfUnavailable": true`, true)
	d.seeNo("failIfUnavailable")
}
